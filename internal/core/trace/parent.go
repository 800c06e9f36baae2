package trace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"strings"
)

// A Parent is a position in a distributed trace, as the W3C's traceparent header gives it. The zero value is none.
type Parent struct {
	TraceID [16]byte
	SpanID  [8]byte
	Sampled bool
}

// ParseParent reads a traceparent header. It returns the zero value for an invalid one, as the standard asks.
func ParseParent(header string) (p Parent) {
	const length = len("00-") + 32 + len("-") + 16 + len("-00")
	if len(header) > length && header[length] == '-' && !strings.HasPrefix(header, "00") { // A later version may add fields.
		header = header[:length]
	}
	if len(header) != length || header[2] != '-' || header[35] != '-' || header[52] != '-' || header != strings.ToLower(header) {
		return Parent{}
	}
	data, err := hex.DecodeString(header[:2] + header[3:35] + header[36:52] + header[53:])
	if err != nil || data[0] == 0xff {
		return Parent{}
	}
	p = Parent{[16]byte(data[1:17]), [8]byte(data[17:25]), data[25]&1 == 1}
	if p.TraceID == [16]byte{} || p.SpanID == [8]byte{} {
		return Parent{}
	}
	return p
}

// String returns the header's value, or "" for the zero value.
func (p Parent) String() string {
	if p == (Parent{}) {
		return ""
	}
	flags := 0
	if p.Sampled {
		flags = 1
	}
	return fmt.Sprintf("00-%x-%x-%02x", p.TraceID, p.SpanID, flags)
}

// Span returns the position of a part of a run that was started under p. The part is a step's path, or "" for the
// whole run. The ids are computed, so every node gets the same ones, also after a restart.
func (p Parent) Span(runID, part string) Parent {
	if p == (Parent{}) {
		sum := sha256.Sum256([]byte(runID))
		p = Parent{TraceID: [16]byte(sum[:16]), Sampled: true}
	}
	sum := sha256.Sum256([]byte(runID + "/" + part))
	p.SpanID = [8]byte(sum[:8])
	return p
}

type parentKey struct{}

// WithParent returns a context that carries the valid part of a traceparent header.
func WithParent(ctx context.Context, header string) context.Context {
	return context.WithValue(ctx, parentKey{}, ParseParent(header).String())
}

// ParentIn returns the header that WithParent has stored, or "".
func ParentIn(ctx context.Context) string {
	header, _ := ctx.Value(parentKey{}).(string)
	return header
}

// AddParent returns a child's environment with the variable TRACEPARENT, unless header is empty or env sets it.
func AddParent(env map[string]string, header string) map[string]string {
	if header == "" {
		return env
	}
	with := map[string]string{"TRACEPARENT": header}
	maps.Copy(with, env)
	return with
}
