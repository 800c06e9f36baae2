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
func (e *Client) Get(ctx context.Context, route string, reply any) error {
	return e.fetchJSON(ctx, call{route: route}, reply)
}

// Post sends JSON to a route under the base URL, and decodes the JSON response into reply. If host is not
// nil, Post retries while the server is busy. If ctx ends after the request was sent, Post still waits
// briefly for the response, so that the caller learns what the request started.
func (e *Client) Post(ctx context.Context, route string, body, reply any, host agent.Host) error {
	sendCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(postGracePeriod, cancel) })()
	return e.fetchJSON(ctx, call{route, body, host, sendCtx}, reply)
}

func (e *Client) fetchJSON(ctx context.Context, c call, reply any) error {
	r, err := e.open(ctx, c)
	if err != nil {
		return err
	}
	defer r.close()
	document, err := readDocument(r)
	if err != nil {
		return e.cutOffError(err)
	}
	if json.Unmarshal(document, reply) != nil {
		return fmt.Errorf("read %s: the server sent something else: %s; check this agent's url", c.route, e.quote(string(document)))
	}
	return nil
}

// Stream reads server-sent events from a route under the base URL, and calls handle with the data of each
// event until handle returns true. It returns an error if the stream ends before that.
func (e *Client) Stream(ctx context.Context, route string, handle func(data []byte) (done bool)) error {
	r, err := e.open(ctx, call{route: route})
	if err != nil {
		return err
	}
	defer r.close()
	for events := (eventReader{source: bufio.NewReader(r)}); ; {
		event, err := events.next()
		if err != nil {
			return e.cutOffError(err)
		}
		if handle(event.data) {
			r.drain()
			return nil
		}
	}
}

// Models returns the names of the models that the server lists.
func (e *Client) Models(ctx context.Context) (names []string, err error) {
	var list struct{ Data []struct{ ID string } }
	err = e.Get(ctx, "/models", &list)
	for _, model := range list.Data {
		names = append(names, e.quote(model.ID))
	}
	return names, err
}
