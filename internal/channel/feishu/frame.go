package feishu

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A frame is one protobuf message on the long connection, in either direction.
type frame struct {
	seqID, logID, service, method          uint64
	headers                                []header
	payloadEncoding, payloadType, logIDNew string
	payload                                []byte
}

type header struct{ key, value string }

const (
	methodControl = 0
	methodData    = 1

	maxHeaders = 64
)

// The field numbers of a frame, and of a header.
const (
	fieldSeqID           = 1
	fieldLogID           = 2
	fieldService         = 3
	fieldMethod          = 4
	fieldHeader          = 5
	fieldPayloadEncoding = 6
	fieldPayloadType     = 7
	fieldPayload         = 8
	fieldLogIDNew        = 9

	fieldKey   = 1
	fieldValue = 2
)

var errMalformed = errors.New("it is not a well-formed frame")

func (f frame) header(key string) string {
	if i := slices.IndexFunc(f.headers, func(h header) bool { return h.key == key }); i >= 0 {
		return f.headers[i].value
	}
	return ""
}

// marshal encodes the frame. It writes the four numbers even when they are zero, because the schema requires them.
func (f frame) marshal() (out []byte) {
	out = appendVarint(out, fieldSeqID, f.seqID)
	out = appendVarint(out, fieldLogID, f.logID)
	out = appendVarint(out, fieldService, f.service)
	out = appendVarint(out, fieldMethod, f.method)
	for _, h := range f.headers {
		out = appendBytes(out, fieldHeader, appendBytes(appendBytes(nil, fieldKey, h.key), fieldValue, h.value))
	}
	out = appendBytes(out, fieldPayloadEncoding, f.payloadEncoding)
	out = appendBytes(out, fieldPayloadType, f.payloadType)
	out = appendBytes(out, fieldPayload, f.payload)
	return appendBytes(out, fieldLogIDNew, f.logIDNew)
}

func appendVarint(out []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(out, field, protowire.VarintType), value)
}

func appendBytes[T string | []byte](out []byte, field protowire.Number, value T) []byte {
	return protowire.AppendBytes(protowire.AppendTag(out, field, protowire.BytesType), []byte(value))
}

// parseFrame decodes a frame and skips unknown fields. The frame's payload points into data.
func parseFrame(data []byte) (f frame, err error) {
	ok := forEachField(data, func(field protowire.Number, number uint64, value []byte) bool {
		switch field {
		case fieldSeqID:
			f.seqID = number
		case fieldLogID:
			f.logID = number
		case fieldService:
			f.service = number
		case fieldMethod:
			f.method = number
		case fieldHeader:
			h, ok := parseHeader(value)
			f.headers = append(f.headers, h)
			return ok && len(f.headers) <= maxHeaders
		case fieldPayloadEncoding:
			f.payloadEncoding = string(value)
		case fieldPayloadType:
			f.payloadType = string(value)
		case fieldPayload:
			f.payload = value
		case fieldLogIDNew:
			f.logIDNew = string(value)
		}
		return true
	})
	if !ok {
		return frame{}, errMalformed
	}
	return f, nil
}

func parseHeader(data []byte) (h header, ok bool) {
	ok = forEachField(data, func(field protowire.Number, _ uint64, value []byte) bool {
		switch field {
		case fieldKey:
			h.key = string(value)
		case fieldValue:
			h.value = string(value)
		}
		return true
	})
	return h, ok
}

// forEachField calls visit for each field in a protobuf message, with the field's number or bytes. It returns
// false if the message is malformed or visit returns false.
func forEachField(data []byte, visit func(field protowire.Number, number uint64, value []byte) bool) bool {
	for len(data) > 0 {
		field, wireType, length := protowire.ConsumeField(data)
		if length < 0 {
			return false
		}
		_, _, tagLength := protowire.ConsumeTag(data)
		var number uint64
		var value []byte
		switch wireType {
		case protowire.VarintType:
			number, _ = protowire.ConsumeVarint(data[tagLength:])
		case protowire.BytesType:
			value, _ = protowire.ConsumeBytes(data[tagLength:])
		}
		if !visit(field, number, value) {
			return false
		}
		data = data[length:]
	}
	return true
}
