package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"errand/internal/storage/backup"
	"errand/internal/storage/store"
)

func registerBackup(api huma.API, ledger *store.DB, data string) {
	route(api, "getBackup", http.MethodGet, "/api/backup", "Download the database and the files, as they are at one moment",
		func(ctx context.Context, _ *struct{}) (*huma.StreamResponse, error) {
			taken, err := backup.Take(context.WithoutCancel(ctx), ledger, data)
			return &huma.StreamResponse{Body: func(ctx huma.Context) {
				defer taken.Close()
				_, w := humago.Unwrap(ctx)
				w.Header().Set("Content-Type", "application/zip")
				if taken.Write(w) != nil {
					panic(http.ErrAbortHandler) // a clean end would pass for a whole archive
				}
			}}, err
		}, func(o *huma.Operation) {
			o.Responses = map[string]*huma.Response{"200": {Description: "A zip archive.", Content: map[string]*huma.MediaType{"application/zip": {}}}}
		})
}
