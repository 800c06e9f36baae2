package api

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/storage/blob"
)

func registerFiles(api huma.API, files *blob.Store) {
	upload := func(_ context.Context, in *uploadInput) (*response[client.File], error) {
		id, file, err := files.Put(in.Name, in.content)
		if err != nil {
			return nil, fmt.Errorf("take the file %s: %w", in.Name, err)
		}
		return &response[client.File]{client.File{ID: id, Name: file.Name, MediaType: file.MediaType, Size: file.Size}}, nil
	}
	route(api, "uploadFile", http.MethodPost, "/api/files", "Upload a file to go with a message", upload, statusCreated, func(o *huma.Operation) {
		o.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"application/octet-stream": {}}}
	})
}

// An uploadInput gives the handler the request body as a stream, so that the file goes straight to disk.
type uploadInput struct {
	Name    string `query:"name" maxLength:"1024"`
	content io.Reader
}

// Resolve implements huma.Resolver.
func (u *uploadInput) Resolve(ctx huma.Context) []error {
	u.content = ctx.BodyReader()
	return nil
}
