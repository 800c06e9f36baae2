package channel

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

// TransferTimeout limits an upload or a download. defaultTimeout limits any other request.
const (
	TransferTimeout = 5 * time.Minute
	defaultTimeout  = 30 * time.Second
)

// A Request is a call to a platform's HTTP API. Only URL is required. At most one of JSON, Body and Form is set.
type Request struct {
	Method        string // POST by default
	URL           string
	Authorization string
	Header        http.Header
	Timeout       time.Duration

	// JSON is a value to encode. Body is JSON that is already encoded, and has Length bytes.
	JSON   any
	Body   io.Reader
	Length int64
	// Form is sent URL-encoded, without its empty values. With a File it is sent as a multipart form, which has the
	// file under the name FileField.
	Form      map[string]string
	File      *File
	FileField string
}

// build returns the HTTP request. Any error is a Refusal.
func (r Request) build(ctx context.Context) (*http.Request, error) {
	contentType := "application/json"
	switch {
	case r.JSON != nil:
		text, err := encodeJSON(r.JSON)
		if err != nil {
			return nil, Refuse(Rejected, err)
		}
		r.Body = strings.NewReader(text)
	case r.Form != nil && r.File == nil:
		form := url.Values{}
		for name, value := range r.Form {
			if value != "" {
				form.Set(name, value)
			}
		}
		r.Body, contentType = strings.NewReader(form.Encode()), "application/x-www-form-urlencoded"
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(r.Method, http.MethodPost), r.URL, r.Body)
	if err != nil {
		return nil, Refuse(Unavailable, errors.New("the request's address is not a URL; check url"))
	}
	if r.Body != nil {
		request.Header.Set("Content-Type", contentType)
		request.ContentLength = cmp.Or(r.Length, request.ContentLength)
	}
	if r.Authorization != "" {
		request.Header.Set("Authorization", r.Authorization)
	}
	maps.Copy(request.Header, r.Header)
	if r.File != nil {
		err = r.attachFile(request)
	}
	return request, err
}

// attachFile gives request a multipart body that streams the file from disk.
func (r Request) attachFile(request *http.Request) error {
	file, err := OpenFile(r.File)
	if err != nil {
		return err
	}
	var envelope bytes.Buffer // Writing to a Buffer cannot fail.
	form := multipart.NewWriter(&envelope)
	for _, name := range slices.Sorted(maps.Keys(r.Form)) {
		_ = form.WriteField(name, r.Form[name])
	}
	_, _ = form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition(r.FileField, r.File.Name)},
		"Content-Type":        {cmp.Or(r.File.MediaType, "application/octet-stream")},
	})
	headerLen := envelope.Len()
	_ = form.Close()
	request.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(envelope.Bytes()[:headerLen]), io.LimitReader(file, r.File.Size), bytes.NewReader(envelope.Bytes()[headerLen:])), file}
	request.ContentLength = int64(envelope.Len()) + r.File.Size
	request.Header.Set("Content-Type", form.FormDataContentType())
	return nil
}

// OpenFile opens a file for sending. Its error is a Refusal.
func OpenFile(f *File) (*os.File, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, Refuse(Rejected, fmt.Errorf("the file %s is no longer there to send: %w", f.Name, err))
	}
	return file, nil
}

// EncodeJSON encodes one of an adapter's own types, which cannot fail. It does not escape HTML, because some
// platforms limit the size of a request.
func EncodeJSON(value any) string {
	text, _ := encodeJSON(value)
	return text
}

func encodeJSON(value any) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n"), err
}
