package api

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"mime"
	"os"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/storage/blob"
)

// getFile sends a file as a download. A browser must never show it, because it could be a page with scripts.
func (h runHandler) getFile(_ context.Context, in *struct {
	IDParam
	Number int `path:"number" minimum:"1"`
},
) (*huma.StreamResponse, error) {
	r, err := h.Runs.Get(in.ID)
	if err != nil {
		return nil, err
	}
	if in.Number > len(r.Metadata.Files) {
		return nil, errs.Refuse(errs.ErrNotFound, "run %s has %d files", r.ID, len(r.Metadata.Files))
	}
	file, err := h.Files.Fetch(r.Metadata.Files[in.Number-1].File)
	var content *os.File
	if err == nil {
		content, err = os.Open(file.Path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errs.Refuse(errs.ErrNotFound, "the file has expired; files are kept for %d days", int(blob.Retention.Hours()/24))
	} else if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		defer content.Close()
		ctx.SetHeader("Content-Type", "application/octet-stream")
		ctx.SetHeader("Content-Length", strconv.FormatInt(file.Size, 10))
		ctx.SetHeader("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
		_, _ = io.Copy(ctx.BodyWriter(), content) // The client may be gone.
	}}, nil
}

// toKeptFiles lists the files that a run's steps have kept or sent.
func toKeptFiles(files []run.File) (kept []client.KeptFile) {
	for i, file := range files {
		if file.IsResult() {
			kept = append(kept, client.KeptFile{Number: i + 1, Name: file.Name, MediaType: file.MediaType, Size: file.Size, Step: file.Step, Sent: file.Sent})
		}
	}
	return kept
}
