package openaiapi

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/server/httplimit"
	"errand/internal/storage/store"
)

const (
	// maxBody is the largest request, in bytes, with its files in base64.
	maxBody = 32 << 20
	maxKey  = 255
	// maxValues is how many JSON values a request may have.
	maxValues = 200_000
)

// A dialect is one request, as JSON fills it in, and the way to answer it.
type dialect interface {
	call() (call, error)
	// whole returns the body that answers a request for no stream.
	whole(r run.Run, answer string) any
	// stream begins the answer to a request for one.
	stream(to *events, r run.Run) speaker
}

// A call is what a request asks for, whatever its dialect.
type call struct {
	model    string
	messages []message
	// schema is nil unless the answer must be JSON.
	schema *flow.Schema
	stream bool

	// previous is the id of a run to go on from, and conversation the name of one to be in.
	previous, conversation string
	// continuable means that a later call may well go on from this one.
	continuable bool
}

// shared are the parameters that both dialects have. Those that no struct lists, such as the ones
// for sampling, are ignored.
type shared struct {
	Model      string            `json:"model"`
	Stream     bool              `json:"stream"`
	Tools      []json.RawMessage `json:"tools"`
	ToolChoice json.RawMessage   `json:"tool_choice"`
}

func (s shared) call(param string, items []inputItem, wanted format) (c call, err error) {
	switch {
	case s.Model == "":
		return c, invalid("model", "model must name an agent or a published flow; GET /v1/models lists them")
	case len(s.Tools) > 0 && string(s.ToolChoice) != `"none"`:
		return c, unsupported("tools", ownTools)
	}
	c.model, c.stream = s.Model, s.Stream
	if c.schema, err = wanted.compile(); err == nil {
		c.messages, err = readMessages(param, items)
	}
	if _, latest := divide(c.messages); err == nil && latest.isEmpty() {
		err = invalid(param, "%s must end with a message from the user that is not empty", param)
	}
	return c, err
}

// A format has its schema under Named in one dialect, and among its own keys in the other.
type format struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
	Named  struct {
		Schema json.RawMessage `json:"schema"`
	} `json:"json_schema"`
}

// maxSchema bounds the schema of a format, in bytes.
const maxSchema = 256 << 10

func (f format) compile() (*flow.Schema, error) {
	if f.Schema == nil {
		f.Schema = f.Named.Schema
	}
	switch {
	case f.Type == "" || f.Type == "text":
		return nil, nil
	case f.Type == "json_object":
		f.Schema = json.RawMessage(`{"type":"object"}`)
	case f.Type != "json_schema" || f.Schema == nil:
		return nil, invalid("", "the answer's format must be text, json_object, or json_schema with a schema")
	case len(f.Schema) > maxSchema:
		return nil, run.Refuse(run.ErrTooLarge, "the schema of the answer's format is over the limit of %d KiB", maxSchema>>10)
	}
	schema, err := flow.NewSchema(f.Schema)
	if err != nil {
		return nil, invalid("", "the schema of the answer's format is not valid: %v", err)
	}
	return schema, nil
}

// serve returns an error only if it has written nothing.
func (h *handler) serve(w http.ResponseWriter, r *http.Request, d dialect) error {
	body, err := readBody(r, d)
	if err != nil {
		return err
	}
	c, err := d.call()
	if err != nil {
		return err
	}
	key := r.Header.Get("Idempotency-Key")
	id, err := h.startOnce(c, key, body)
	if err != nil {
		return err
	}
	w.Header().Set("X-Request-Id", id)
	w.Header().Set("X-Should-Retry", "false")
	// Whoever sends a key can come back for the answer. Otherwise nobody would get it.
	if settled := h.answer(r.Context(), w, d, c, id); !settled && key == "" {
		_ = h.Runner.Cancel(id, run.Cancel{By: "a client that went away"}) // it may have just ended
	}
	return nil
}

func readBody(r *http.Request, into dialect) ([]byte, error) {
	body, _, err := httplimit.ReadJSON(r, maxBody, maxValues)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(body, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return nil, invalid(jsonPath(mismatch.Field), "%s cannot be a JSON %s", jsonPath(mismatch.Field), mismatch.Value)
	} else if ok {
		return nil, invalid("", "the request must be a JSON object")
	} else if err != nil {
		return nil, invalid("", "the request cannot be read as JSON: %v", err)
	}
	return body, nil
}

// jsonPath leaves the embedded structs out of a path from encoding/json.
var jsonPath = strings.NewReplacer("shared.", "", "fileKeys.", "").Replace

// startOnce returns the run that the request's key has started, or else starts one.
func (h *handler) startOnce(c call, key string, body []byte) (id string, err error) {
	if key == "" {
		return h.start(c, "")
	}
	if len(key) > maxKey {
		return "", invalid("", "an Idempotency-Key has at most %d characters", maxKey)
	}
	// A second key, stored with the run, tells a repeat from another request under the same key.
	exact := run.Key("models", key, fmt.Sprintf("%x", sha256.Sum256(body)))
	key = run.Key("models", key)
	id, known, err := h.Store.Received(key)
	if err == nil && !known {
		id, err = h.start(c, key, store.Receipt(exact))
	}
	if err == nil {
		_, known, err = h.Store.Received(exact)
	}
	if err == nil && !known {
		err = invalid("", "this Idempotency-Key was used for another request, which started run %s", id)
	}
	return id, err
}
