package feishu

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A frame is one protobuf message on the long connection, in either direction.
type frame struct {
	method  uint64
	headers []header
	payload []byte
	// otherFields holds the remaining fields, still encoded. An acknowledgement sends them back unchanged.
	otherFields []byte
}

type header struct{ key, value string }

const (
	methodControl = 0
	methodData    = 1

	maxHeaders = 64
)

// The field numbers of a frame, and of a header.
const (
	fieldSeqID   = 1
	fieldLogID   = 2
	fieldService = 3
	fieldMethod  = 4
	fieldHeader  = 5
	fieldPayload = 8

	fieldKey   = 1
	fieldValue = 2
)

var errMalformed = errors.New("it is not a well-formed frame")

// newPing returns a ping frame. The schema requires the two ids, even when they are zero.
func newPing(serviceID uint64) frame {
	ids := appendVarint(appendVarint(nil, fieldSeqID, 0), fieldLogID, 0)
	return frame{method: methodControl, headers: []header{{"type", "ping"}}, otherFields: appendVarint(ids, fieldService, serviceID)}
}

func (f frame) header(key string) string {
	if i := slices.IndexFunc(f.headers, func(h header) bool { return h.key == key }); i >= 0 {
		return f.headers[i].value
	}
	return ""
}

func (f frame) marshal() []byte {
	out := appendVarint(slices.Clip(f.otherFields), fieldMethod, f.method)
	for _, h := range f.headers {
		out = appendBytes(out, fieldHeader, appendBytes(appendBytes(nil, fieldKey, h.key), fieldValue, h.value))
	}
	return appendBytes(out, fieldPayload, f.payload)
}

func appendVarint(out []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(out, field, protowire.VarintType), value)
}

func appendBytes[T string | []byte](out []byte, field protowire.Number, value T) []byte {
	return protowire.AppendBytes(protowire.AppendTag(out, field, protowire.BytesType), []byte(value))
}

// parseFrame decodes a frame. The frame's payload points into data.
func parseFrame(data []byte) (f frame, err error) {
	for len(data) > 0 {
		field, value, length := consumeField(data)
		if length < 0 {
			return frame{}, errMalformed
		}
		switch field {
		case fieldMethod:
			f.method, _ = protowire.ConsumeVarint(value)
		case fieldHeader:
			h, ok := parseHeader(value)
			if !ok || len(f.headers) == maxHeaders {
				return frame{}, errMalformed
			}
			f.headers = append(f.headers, h)
		case fieldPayload:
			f.payload = value
		default:
			f.otherFields = append(f.otherFields, data[:length]...)
		}
		data = data[length:]
	}
	return f, nil
}

func parseHeader(data []byte) (h header, ok bool) {
	for len(data) > 0 {
		field, value, length := consumeField(data)
		switch {
		case length < 0:
			return header{}, false
		case field == fieldKey:
			h.key = string(value)
		case field == fieldValue:
			h.value = string(value)
		}
		data = data[length:]
	}
	return h, true
}

// consumeField returns the number, the value and the total length of the first field in data. The length is
// negative if the field is malformed. A varint's value is still encoded.
func consumeField(data []byte) (field protowire.Number, value []byte, length int) {
	field, wireType, length := protowire.ConsumeField(data)
	if length < 0 {
		return 0, nil, length
	}
	_, _, tagLength := protowire.ConsumeTag(data)
	value = data[tagLength:length]
	if wireType == protowire.BytesType {
		value, _ = protowire.ConsumeBytes(value)
	}
	return field, value, length
}
