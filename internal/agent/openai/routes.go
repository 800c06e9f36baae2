package openai

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"errand/internal/agent"
)

// postGracePeriod is how long a Post that was already sent may continue after its context ends.
const postGracePeriod = 2 * time.Second

// Get requests a route under the base URL, and decodes the JSON response into reply.
func (c *Client) Get(ctx context.Context, route string, reply any) error {
	return c.fetchJSON(ctx, call{route: route}, reply)
}

// Post sends JSON to a route under the base URL, and decodes the JSON response into reply. If host is not
// nil, Post retries while the server is busy. If ctx ends after the request was sent, Post still waits
// briefly for the response, so that the caller learns what the request started.
func (c *Client) Post(ctx context.Context, route string, body, reply any, host agent.Host) error {
	sendCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(postGracePeriod, cancel) })()
	return c.fetchJSON(ctx, call{route, body, host, sendCtx}, reply)
}

func (c *Client) fetchJSON(ctx context.Context, spec call, reply any) error {
	r, err := c.open(ctx, spec)
	if err != nil {
		return err
	}
	defer r.close()
	document, err := readDocument(r)
	if err != nil {
		return c.cutOffError(err)
	}
	if json.Unmarshal(document, reply) != nil {
		return fmt.Errorf("read %s: the server sent something else: %s; check this agent's url", spec.route, c.quote(string(document)))
	}
	return nil
}

// Stream reads server-sent events from a route under the base URL, and calls handle with the data of each
// event until handle returns true. It returns an error if the stream ends before that.
func (c *Client) Stream(ctx context.Context, route string, handle func(data []byte) (done bool)) error {
	r, err := c.open(ctx, call{route: route})
	if err != nil {
		return err
	}
	defer r.close()
	for events := (eventReader{source: bufio.NewReader(r)}); ; {
		event, err := events.next()
		if err != nil {
			return c.cutOffError(err)
		}
		if handle(event.data) {
			r.drain()
			return nil
		}
	}
}

// Models returns the names of the models that the server lists.
func (c *Client) Models(ctx context.Context) (names []string, err error) {
	var list struct{ Data []struct{ ID string } }
	err = c.Get(ctx, "/models", &list)
	for _, model := range list.Data {
		names = append(names, c.quote(model.ID))
	}
	return names, err
}
