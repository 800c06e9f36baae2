// Package relay sends HTTP requests from inside a keeper, which holds their responses while Errand restarts.
//
// Errand writes each request to that keeper as a line of JSON and
// the body, and reads a line for each part of a response. The next release attaches to this one's relay, so add only fields and
// kinds that the other side can ignore.
package relay

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"strconv"
)

// Name is the name of a relay's keeper.
const Name = "errand-relay"

// A request starts an exchange. One with no URL cancels it.
type request struct {
	ID     int64       `json:"id"`
	Method string      `json:"method,omitempty"`
	URL    string      `json:"url,omitempty"`
	Header http.Header `json:"header,omitempty"`
	// Size is the length of the body.
	Size int `json:"size,omitempty"`
	body []byte
}

// The kinds of part in a response. The payload of a head and of an end is JSON.
const (
	// partTaken says that the relay has read a request of more than largeBody bytes.
	partTaken = 't'
	partHead  = 'h'
	partData  = 'd'
	partEnd   = 'e'
)

const largeBody = 16 << 10

type head struct {
	Status int         `json:"status"`
	Header http.Header `json:"header"`
}

// An end closes an exchange. Its Error is empty if the response is complete.
type end struct {
	Error string `json:"error,omitempty"`
	// Cause tells apart the errors that callers look for.
	Cause     string `json:"cause,omitempty"`
	Connected bool   `json:"connected,omitempty"`
}

const causeEOF, causeCertificate = "eof", "certificate"

func newEnd(err error, connected bool) end {
	switch certificate, isCertificate := errors.AsType[*tls.CertificateVerificationError](err); {
	case err == nil:
		return end{}
	case isCertificate:
		return end{certificate.Err.Error(), causeCertificate, connected}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return end{err.Error(), causeEOF, connected}
	}
	return end{err.Error(), "", connected}
}

// err returns io.EOF for a complete response.
func (e end) err() error {
	switch {
	case e.Error == "":
		return io.EOF
	case e.Cause == causeEOF:
		return io.ErrUnexpectedEOF
	case e.Cause == causeCertificate:
		return &tls.CertificateVerificationError{Err: errors.New(e.Error)}
	}
	return errors.New(e.Error)
}

// appendPart appends the line "#KID BASE64", where K is the kind. What a keeper sends again may start inside a line,
// and only a whole line starts with the "#".
func appendPart(line []byte, kind byte, id int64, payload []byte) []byte {
	line = strconv.AppendInt(append(line, '#', kind), id, 10)
	return append(base64.StdEncoding.AppendEncode(append(line, ' '), payload), '\n')
}

// parsePart reads a line, and appends its payload to buf. kind is zero for a broken line.
func parsePart(buf, line []byte) (kind byte, id int64, payload []byte) {
	prefix, encoded, _ := bytes.Cut(line, []byte{' '})
	if len(prefix) < 3 || prefix[0] != '#' {
		return 0, 0, buf
	}
	id, idErr := strconv.ParseInt(string(prefix[2:]), 10, 64)
	payload, err := base64.StdEncoding.AppendDecode(buf, encoded)
	if idErr != nil || err != nil {
		return 0, 0, buf
	}
	return prefix[1], id, payload
}
