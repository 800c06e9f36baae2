package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// A Delivery is an outgoing message to a chat, with its delivery status.
type Delivery struct {
	ID      string    `json:"id"`
	Run     string    `json:"run,omitempty"`
	To      string    `json:"to" doc:"CHANNEL/CHAT."`
	Status  string    `json:"status" enum:"live,due,accepted,unknown,held,dead"`
	Text    string    `json:"text" doc:"For a file, its name."`
	File    bool      `json:"file,omitempty"`
	Error   string    `json:"error,omitempty"`
	Created time.Time `json:"created"`
	Ended   time.Time `json:"ended,omitzero"`
}

// A File is an uploaded file that can be attached to a message.
type File struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Size      int64  `json:"size"`
}

// A SendRequest asks the server to send a message to a chat.
type SendRequest struct {
	To    string   `json:"to" doc:"CHANNEL/CHAT."`
	Text  string   `json:"text,omitempty" doc:"Markdown."`
	Files []string `json:"files,omitempty" doc:"The ids of uploads."`
}

// Upload stores a file for a week.
func (c *Client) Upload(ctx context.Context, name string, content io.Reader) (File, error) {
	return call[File](ctx, c, http.MethodPost, "/api/files?name="+url.QueryEscape(name), content)
}

// UploadFile uploads a local file under its base name.
func (c *Client) UploadFile(ctx context.Context, path string) (File, error) {
	content, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer content.Close()
	return c.Upload(ctx, filepath.Base(path), content)
}

// Send sends a message to a chat, and waits a limited time for its deliveries to finish.
func (c *Client) Send(ctx context.Context, request SendRequest) (Page[Delivery], error) {
	return call[Page[Delivery]](ctx, c, http.MethodPost, "/api/messages?wait=true", request)
}

// FailedDeliveries returns a page of the deliveries that are dead, held or unknown. A non-empty status
// selects the deliveries with that status instead.
func (c *Client) FailedDeliveries(ctx context.Context, status, cursor string, limit int) (Page[Delivery], error) {
	return getPage[Delivery](ctx, c, "/api/deliveries", url.Values{"status": {status}}, cursor, limit)
}

// Resend retries a delivery that is dead, held or unknown. If wait is set, it waits a limited time for the
// result.
func (c *Client) Resend(ctx context.Context, id string, wait bool) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodPost, "/api/deliveries/"+url.PathEscape(id)+"/resend?wait="+strconv.FormatBool(wait), nil)
}
