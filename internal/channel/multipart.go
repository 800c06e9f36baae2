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

// OpenFile opens the file. Its error is a Refusal.
func OpenFile(f *File) (*os.File, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, Refuse(Rejected, fmt.Errorf("the file %s is no longer there to send: %w", f.Name, err))
	}
	return file, nil
}

// NewUploadRequest returns a POST of a multipart form with some fields, and the file under the name field. The
// file is read from disk as the request is written. Any error is a Refusal.
func NewUploadRequest(ctx context.Context, f *File, url string, fields map[string]string, field string) (*http.Request, error) {
	var around bytes.Buffer // writing to it cannot fail
	form := multipart.NewWriter(&around)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		_ = form.WriteField(name, fields[name])
	}
	_, _ = form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition(field, f.Name)},
		"Content-Type":        {cmp.Or(f.MediaType, "application/octet-stream")},
	})
	head := around.Len()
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
	}{io.MultiReader(bytes.NewReader(around.Bytes()[:head]), io.LimitReader(file, f.Size), bytes.NewReader(around.Bytes()[head:])), file}
	request.ContentLength = int64(around.Len()) + f.Size
	request.Header.Set("Content-Type", form.FormDataContentType())
	return request, nil
}
