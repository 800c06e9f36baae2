package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"errand/internal/agent"
	"errand/internal/agent/tokens"
)

const responsesRoute = "/responses"

type responsesRequest struct {
	Model        string           `json:"model"`
	Instructions string           `json:"instructions,omitempty"`
	Input        []inputMessage   `json:"input"`
	Previous     string           `json:"previous_response_id,omitempty"`
	Store        bool             `json:"store"`
	Stream       bool             `json:"stream"`
	Reasoning    reasoningOptions `json:"reasoning,omitzero"`
}

type reasoningOptions struct {
	Effort string `json:"effort"`
}

type inputMessage struct {
	Message
	// Type is optional for OpenAI, but llama.cpp needs it in an assistant's message.
	Type  string `json:"type"`
	Phase string `json:"phase,omitempty"`
}

type inputPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
}

// Respond sends a request in the Responses dialect, reports the answer to host, and returns the response's
// id. It returns the same errors as agent.Agent.Run.
func (c *Client) Respond(ctx context.Context, req Request, host agent.Host) (id string, err error) {
	request := responsesRequest{req.Model, req.System, nil, req.Previous, req.Store, true, reasoningOptions{req.Effort}}
	// A model that labels its messages expects the labels back. A history holds only final answers.
	sentPhase := false
	for _, message := range responsesInput(req) {
		item := inputMessage{Message: message, Type: "message"}
		if message.Role == "assistant" && !c.noPhase.Load() {
			item.Phase, sentPhase = "final_answer", true
		}
		request.Input = append(request.Input, item)
	}
	r, err := c.open(ctx, call{route: responsesRoute, body: request, host: host, repeatable: req.repeatable})
	if status := Status(err); sentPhase && !isOverflow(err) && (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity) {
		c.noPhase.Store(true)
		return c.Respond(ctx, req, host)
	}
	if err != nil {
		return "", err
	}
	defer r.close()
	answer := responsesReader{client: c, onEvent: req.OnEvent, output: newOutput(host)}
	err = c.readAnswer(r, answer.handleDocument, answer.readStream)
	answer.output.endCommentary(false)
	if err == nil {
		c.noPhase.Store(!answer.output.hasPhase)
	}
	return answer.id, err
}

func responsesInput(req Request) []Message {
	if req.Previous != "" {
		req.History = nil
	}
	if len(req.images) == 0 {
		return append(Messages(req.History), Message{"user", req.Prompt})
	}
	var parts []inputPart
	if req.Prompt != "" {
		parts = append(parts, inputPart{Type: "input_text", Text: req.Prompt})
	}
	for _, image := range req.images {
		parts = append(parts, inputPart{Type: "input_image", ImageURL: image})
	}
	return append(Messages(req.History), Message{"user", parts})
}

// A responsesEvent is one event of a stream.
type responsesEvent struct {
	Type     string          `json:"type"`
	ItemID   string          `json:"item_id"`
	Index    *int            `json:"output_index"`
	Delta    string          `json:"delta"`
	Item     item            `json:"item"`
	Response finalResponse   `json:"response"`
	Error    json.RawMessage `json:"error"`
}

// A finalResponse is a response that has ended.
type finalResponse struct {
	ID         string                  `json:"id"`
	Status     string                  `json:"status"`
	Output     []item                  `json:"output"`
	Usage      usage                   `json:"usage"`
	Error      json.RawMessage         `json:"error"`
	Incomplete struct{ Reason string } `json:"incomplete_details"`
}

// A responsesReader converts one response into events.
type responsesReader struct {
	client  *Client
	onEvent func(name string, data []byte)
	output  *output
	id      string
}

func (a *responsesReader) handleDocument(document []byte) error {
	var whole finalResponse
	if err := a.decode(document, &whole); err != nil {
		return err
	}
	if whole.Status == "" && whole.Output == nil && !isSet(whole.Error) {
		return errors.New("read the model's answer: the server sent none; check that this agent's url is a Responses API")
	}
	return a.end(whole)
}

func (a *responsesReader) readStream(r *response, events *eventReader) error {
	for {
		event, err := events.next()
		name, data := string(event.name), bytes.TrimSpace(event.data)
		switch {
		case err != nil:
			return a.client.cutOffError(err)
		case name == "error":
			return a.client.serverError(data)
		case string(data) == "[DONE]":
			return a.client.cutOffError(io.EOF)
		case len(data) == 0:
		case name == "", name == "message", strings.HasPrefix(name, "response."):
			if ended, err := a.handle(name, data); ended {
				r.drain()
				return err
			}
		case a.onEvent != nil:
			a.onEvent(name, data)
		}
	}
}

func (a *responsesReader) handle(name string, data []byte) (ended bool, err error) {
	var event responsesEvent
	if err := a.decode(data, &event); err != nil {
		return true, err
	}
	at := itemRef{event.ItemID, event.Index}
	switch kind := strings.TrimPrefix(cmp.Or(event.Type, name), "response."); kind {
	case "output_text.delta", "refusal.delta":
		a.output.emitTextDelta(at, event.Delta)
	case "reasoning_summary_text.delta", "reasoning_text.delta", "reasoning.delta":
		a.output.emitThoughtDelta(at, event.Delta)
	case "output_item.added":
		a.output.handleItemAdded(event.Item)
	case "output_item.done":
		a.output.handleItemDone(event.Item, event.Index)
	case "completed", "incomplete", "failed", "cancelled":
		if kind != "completed" {
			event.Response.Status = kind
		}
		return true, a.end(event.Response)
	case "error":
		return true, a.client.serverError(data)
	case "":
		if isSet(event.Error) {
			return true, a.client.serverError(event.Error)
		}
	}
	return false, nil
}

// decode ignores fields of an unexpected type, because unknown events and items reuse known field names.
func (a *responsesReader) decode(data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil && !errors.As(err, new(*json.UnmarshalTypeError)) {
		return a.client.cutOffError(fmt.Errorf("the server sent something that is not a response: %s", data))
	}
	return nil
}

func (a *responsesReader) end(o finalResponse) error {
	a.id = o.ID
	failed := o.Status == "failed" || isSet(o.Error)
	if !failed { // A failed response may repeat its error as a message.
		a.output.emitRemaining(o.Output)
	}
	a.output.endCommentary(false)
	new(tokens.Counter).Total(a.output.host, o.Usage.convert())
	switch {
	case isSet(o.Error):
		return a.client.serverError(o.Error)
	case failed:
		return a.client.serverError([]byte("the response failed, and no reason is given"))
	case o.Status != "" && o.Status != "completed":
		return a.client.incompleteError(cmp.Or(o.Incomplete.Reason, o.Status))
	case a.output.awaitsTool():
		return a.client.incompleteError("tool_calls")
	}
	return nil
}
