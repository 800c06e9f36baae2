package channel

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"os"
	"slices"
)

// OpenFile opens a file for sending. Its error is a Refusal.
func OpenFile(f *File) (*os.File, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, Refuse(Rejected, fmt.Errorf("the file %s is no longer there to send: %w", f.Name, err))
	}
	return file, nil
}

// NewUploadRequest returns a POST request with a multipart form that has the fields and, under the name
// fileField, the file. The file is streamed from disk. Any error is a Refusal.
func NewUploadRequest(ctx context.Context, f *File, url string, fields map[string]string, fileField string) (*http.Request, error) {
	var envelope bytes.Buffer // Writing to a Buffer cannot fail.
	form := multipart.NewWriter(&envelope)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		_ = form.WriteField(name, fields[name])
	}
	_, _ = form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition(fileField, f.Name)},
		"Content-Type":        {cmp.Or(f.MediaType, "application/octet-stream")},
	})
	headerLen := envelope.Len()
	_ = form.Close()

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return nil, Refuse(Rejected, fmt.Errorf("the address to send %s to is not a URL", f.Name))
	}
	file, err := OpenFile(f)
	if err != nil {
		return nil, err
	}
	request.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(envelope.Bytes()[:headerLen]), io.LimitReader(file, f.Size), bytes.NewReader(envelope.Bytes()[headerLen:])), file}
	request.ContentLength = int64(envelope.Len()) + f.Size
	request.Header.Set("Content-Type", form.FormDataContentType())
	return request, nil
}
