package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"errand/internal/storage/backup"
)

func registerBackup(api huma.API, take func(context.Context) (*backup.Backup, error)) {
	route(api, "getBackup", http.MethodGet, "/api/backup", "Download the database and the files, as they are at one moment",
		func(ctx context.Context, _ *struct{}) (*huma.StreamResponse, error) {
			archive, err := take(context.WithoutCancel(ctx))
			return &huma.StreamResponse{Body: func(ctx huma.Context) {
				defer archive.Close()
				_, w := humago.Unwrap(ctx)
				w.Header().Set("Content-Type", "application/zip")
				if archive.Write(w) != nil {
					panic(http.ErrAbortHandler) // After a clean end, the client would take the archive as complete.
				}
			}}, err
		}, func(o *huma.Operation) {
			o.Responses = map[string]*huma.Response{"200": {Description: "A zip archive.", Content: map[string]*huma.MediaType{"application/zip": {}}}}
		})
}
