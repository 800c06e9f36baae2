package reconnect

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"

	"errand/internal/client"
	"errand/internal/core/trace"
)

// PostMessage uploads the files at the given paths and posts a message with them. Retries use the same
// idempotency key, so the message starts only one run.
func (c *Conn) PostMessage(ctx context.Context, conversation string, message client.Message, paths []string) (client.Outcome, error) {
	for _, path := range paths {
		file, err := Do(ctx, c, func(api *client.Client) (client.File, error) { return api.UploadFile(ctx, path) })
		if err != nil {
			return client.Outcome{}, fmt.Errorf("attach %s: %w", filepath.Base(path), err)
		}
		message.Files = append(message.Files, file.ID)
	}
	key := rand.Text()
	return Do(ctx, c, func(api *client.Client) (client.Outcome, error) {
		return api.WithIdempotencyKey(key).PostMessage(ctx, conversation, message)
	})
}

// Follow passes each event after the given sequence number to handle, exactly once and in order. It returns
// the run when it has ended or is interrupted.
func (c *Conn) Follow(ctx context.Context, id string, after int64, handle func(trace.Event)) (client.Run, error) {
	for {
		r, err := Do(ctx, c, func(api *client.Client) (client.Run, error) {
			for event, err := range api.Follow(ctx, id, after) {
				if err != nil {
					return client.Run{}, err
				}
				if event.Seq > after {
					after = event.Seq
					handle(event)
				}
			}
			return api.Run(ctx, id)
		})
		if ctx.Err() != nil || err != nil && !isConnectionError(err) || err == nil && r.Settled() {
			return r, err
		}
	}
}
