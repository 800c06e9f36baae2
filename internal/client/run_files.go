package client

import (
	"context"
	"io"
	"net/http"
	"strconv"
)

// A KeptFile is a file that a step of a flow has kept or sent.
type KeptFile struct {
	Number    int    `json:"number" doc:"GET /api/runs/{id}/files/{number} downloads it."`
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Size      int64  `json:"size"`
	Step      string `json:"step,omitempty" doc:"The step that kept it. Absent if it came with the run."`
	Sent      bool   `json:"sent,omitempty" doc:"Whether a send step has attached it."`
}

// Download writes one of a run's files to w.
func (c *Client) Download(ctx context.Context, id string, number int, w io.Writer) error {
	body, err := c.do(ctx, http.MethodGet, runPath(id, "/files/"+strconv.Itoa(number)), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(w, body)
	return err
}
