package openaiapi

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/access"
	"errand/internal/server/httplimit"
	"errand/internal/storage/store"
)

const (
	// maxBody is the size limit of a request in bytes, including its files in base64.
	maxBody = 32 << 20
	maxKey  = 255
	// maxValues is how many JSON values a request may have.
	maxValues = 200_000
)

// An apiRequest is the decoded request of one endpoint. It also builds that endpoint's responses.
type apiRequest interface {
	toCall() (call, error)
	// response returns the response body for a request without streaming.
	response(r run.Run, answer string) any
	// startStream starts the response to a streaming request.
	startStream(to *sseWriter, r run.Run) streamWriter
}

// A call is the content of a request, independent of its endpoint.
type call struct {
	by       access.Rights
	model    string
	messages []message
	// schema is nil unless the answer must be JSON.
	schema      *flow.Schema
	stream      bool
	traceParent string

	// previous is the id of the run to continue from, and conversation is a conversation's name.
	previous, conversation string
	// continuable means that a later call may continue from this call.
	continuable bool
}

// commonParams are the parameters of both endpoints. Unknown parameters, such as temperature, are ignored.
type commonParams struct {
	Model      string            `json:"model"`
	Stream     bool              `json:"stream"`
	Tools      []json.RawMessage `json:"tools"`
	ToolChoice json.RawMessage   `json:"tool_choice"`
}

func (s commonParams) newCall(param string, items []inputItem, answerFormat responseFormat) (c call, err error) {
	switch {
	case s.Model == "":
		return c, invalidParam("model", "model must name an agent or a published flow; GET /v1/models lists them")
	case len(s.Tools) > 0 && string(s.ToolChoice) != `"none"`:
		return c, unsupportedParam("tools", noClientToolsReason)
	}
	c.model, c.stream = s.Model, s.Stream
	if c.schema, err = answerFormat.compile(); err == nil {
		c.messages, err = parseMessages(param, items)
	}
	if _, latest := splitLatest(c.messages); err == nil && latest.isEmpty() {
		err = invalidParam(param, "%s must end with a message from the user that is not empty", param)
	}
	return c, err
}

// A responseFormat has its schema under json_schema in Chat Completions, and at the top level in Responses.
type responseFormat struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
	Named  struct {
		Schema json.RawMessage `json:"schema"`
	} `json:"json_schema"`
}

// maxSchema is the size limit of a response format's schema, in bytes.
const maxSchema = 256 << 10

func (f responseFormat) compile() (*flow.Schema, error) {
	if f.Schema == nil {
		f.Schema = f.Named.Schema
	}
	switch {
	case f.Type == "" || f.Type == "text":
		return nil, nil
	case f.Type == "json_object":
		f.Schema = json.RawMessage(`{"type":"object"}`)
	case f.Type != "json_schema" || f.Schema == nil:
		return nil, invalidParam("", "the answer's format must be text, json_object, or json_schema with a schema")
	case len(f.Schema) > maxSchema:
		return nil, errs.Refuse(errs.ErrTooLarge, "the schema of the answer's format is over the limit of %d KiB", maxSchema>>10)
	}
	schema, err := flow.NewSchema(f.Schema)
	if err != nil {
		return nil, invalidParam("", "the schema of the answer's format is not valid: %v", err)
	}
	return schema, nil
}

// handleCall starts a run and writes its answer. It returns an error only if it has written nothing.
func (h *handler) handleCall(w http.ResponseWriter, r *http.Request, req apiRequest) error {
	body, err := readBody(r, req)
	if err != nil {
		return err
	}
	c, err := req.toCall()
	if err != nil {
		return err
	}
	if c.by, err = h.rightsOf(r); err != nil {
		return err
	}
	c.traceParent = trace.ParentIn(r.Context())
	key := r.Header.Get("Idempotency-Key")
	id, err := h.startOnce(c, key, body)
	if err != nil {
		return err
	}
	w.Header().Set("X-Request-Id", id)
	w.Header().Set("X-Should-Retry", "false")
	// Without a key the client cannot repeat the request to get the answer, so the run is cancelled.
	if settled := h.writeAnswer(r.Context(), w, req, c, id); !settled && key == "" {
		_ = h.Runner.Cancel(id, run.Cancel{By: "a client that went away"}) // The run may have just ended.
	}
	return nil
}

func readBody(r *http.Request, into apiRequest) ([]byte, error) {
	body, _, err := httplimit.ReadJSON(r, maxBody, maxValues)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(body, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return nil, invalidParam(jsonPath(mismatch.Field), "%s cannot be a JSON %s", jsonPath(mismatch.Field), mismatch.Value)
	} else if ok {
		return nil, invalidParam("", "the request must be a JSON object")
	} else if err != nil {
		return nil, invalidParam("", "the request cannot be read as JSON: %v", err)
	}
	return body, nil
}

// jsonPath removes the names of embedded structs from a field path that encoding/json reports.
var jsonPath = strings.NewReplacer("commonParams.", "", "fileFields.", "").Replace

// startOnce returns the run that the request's key has started, or else starts one.
func (h *handler) startOnce(c call, key string, body []byte) (id string, err error) {
	if key == "" {
		return h.startRun(c, "")
	}
	if len(key) > maxKey {
		return "", invalidParam("", "an Idempotency-Key has at most %d characters", maxKey)
	}
	// A second key includes the body's hash, to tell a repeat from another request with the same key.
	bodyKey := c.by.KeyPrefix() + run.Key("models", key, fmt.Sprintf("%x", sha256.Sum256(body)))
	key = c.by.KeyPrefix() + run.Key("models", key)
	id, known, err := h.Inbox.Lookup(key)
	if err == nil && !known {
		id, err = h.startRun(c, key, store.RecordKey(bodyKey))
	}
	if err == nil {
		_, known, err = h.Inbox.Lookup(bodyKey)
	}
	if err == nil && !known {
		err = invalidParam("", "this Idempotency-Key was used for another request, which started run %s", id)
	}
	return id, err
}
