package feishutest

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"slices"
)

// A frame is the long connection's protobuf message. The fake has its own encoder, so that it checks the
// adapter's.
type frame struct {
	seqID, logID, service, method uint64
	headers                       map[string]string
	payload                       []byte
}

func (f frame) marshal() (out []byte) {
	for i, number := range []uint64{f.seqID, f.logID, f.service, f.method} {
		out = binary.AppendUvarint(append(out, byte(i+1)<<3), number)
	}
	for _, key := range slices.Sorted(maps.Keys(f.headers)) {
		out = append(out, bytesField(5, append(bytesField(1, []byte(key)), bytesField(2, []byte(f.headers[key]))...))...)
	}
	return append(out, bytesField(8, f.payload)...)
}

func bytesField(field byte, data []byte) []byte {
	return append(binary.AppendUvarint([]byte{field<<3 | 2}, uint64(len(data))), data...)
}

// unmarshal returns false if a required field is missing.
func unmarshal(data []byte) (f frame, ok bool) {
	numbers, blobs, ok := parseFields(data)
	f = frame{numbers[1], numbers[2], numbers[3], numbers[4], map[string]string{}, bytes.Join(blobs[8], nil)}
	for _, header := range blobs[5] {
		_, pair, wellFormed := parseFields(header)
		if !wellFormed || len(pair[1]) != 1 || len(pair[2]) != 1 {
			return f, false
		}
		f.headers[string(pair[1][0])] = string(pair[2][0])
	}
	return f, ok && slices.Equal(slices.Sorted(maps.Keys(numbers)), []byte{1, 2, 3, 4})
}

func parseFields(data []byte) (numbers map[byte]uint64, blobs map[byte][][]byte, ok bool) {
	numbers, blobs = map[byte]uint64{}, map[byte][][]byte{}
	for r := bytes.NewReader(data); r.Len() > 0; {
		tag, _ := r.ReadByte()
		n, err := binary.ReadUvarint(r)
		switch {
		case err == nil && tag&7 == 0:
			numbers[tag>>3] = n
		case err == nil && tag&7 == 2 && n <= uint64(r.Len()):
			blob := make([]byte, n)
			_, _ = io.ReadFull(r, blob)
			blobs[tag>>3] = append(blobs[tag>>3], blob)
		default:
			return nil, nil, false
		}
	}
	return numbers, blobs, true
}
