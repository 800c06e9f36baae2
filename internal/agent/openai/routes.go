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
const postGrace = 2 * time.Second

// Get requests a route under the base URL, and decodes the JSON response into reply.
func (e *Endpoint) Get(ctx context.Context, route string, reply any) error {
	return e.document(ctx, call{route: route}, reply)
}

// Post sends JSON to a route under the base URL, and decodes the JSON response into reply. If host is not
// nil, Post retries while the server is busy. If ctx ends after the request was sent, Post still waits
// briefly for the response, so that the caller learns what the request started.
func (e *Endpoint) Post(ctx context.Context, route string, body, reply any, host agent.Host) error {
	flight, land := context.WithCancel(context.WithoutCancel(ctx))
	defer land()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(postGrace, land) })()
	return e.document(ctx, call{route, body, host, flight}, reply)
}

func (e *Endpoint) document(ctx context.Context, c call, reply any) error {
	r, err := e.open(ctx, c)
	if err != nil {
		return err
	}
	defer r.close()
	document, err := readDocument(r)
	if err != nil {
		return e.cutOff(err)
	}
	if json.Unmarshal(document, reply) != nil {
		return fmt.Errorf("read %s: the server sent something else: %s; check this agent's url", c.route, e.quote(string(document)))
	}
	return nil
}

// Stream reads server-sent events from a route under the base URL, and calls handle with the data of each
// event until handle returns true. It returns an error if the stream ends before that.
func (e *Endpoint) Follow(ctx context.Context, route string, take func(data []byte) (done bool)) error {
	r, err := e.open(ctx, call{route: route})
	if err != nil {
		return err
	}
	defer r.close()
	for events := (eventReader{source: bufio.NewReader(r)}); ; {
		event, err := events.next()
		if err != nil {
			return e.cutOff(err)
		}
		if take(event.data) {
			r.drain()
			return nil
		}
	}
}

// Models returns the names of the models that the server lists.
func (e *Endpoint) Models(ctx context.Context) (names []string, err error) {
	var list struct{ Data []struct{ ID string } }
	err = e.Get(ctx, "/models", &list)
	for _, model := range list.Data {
		names = append(names, e.quote(model.ID))
	}
	return names, err
}
