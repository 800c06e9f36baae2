package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/tokens"
	"errand/internal/core/trace"
)

const chatRoute = "/chat/completions"

type chatRequest struct {
	Model         string        `json:"model"`
	Messages      []Message     `json:"messages"`
	Stream        bool          `json:"stream"`
	StreamOptions streamOptions `json:"stream_options,omitzero"`
	Effort        string        `json:"reasoning_effort,omitempty"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

type chatPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

// Chat sends a request as a chat completion, and reports the answer to host. It fails like agent.Agent.Run.
func (c *Client) Chat(ctx context.Context, req Request, host agent.Host) error {
	request := chatRequest{req.Model, chatMessages(req), true, streamOptions{!c.noStreamOptions.Load()}, req.Effort}
	r, err := c.open(ctx, call{route: chatRoute, body: request, host: host, repeatable: req.repeatable})
	if request.StreamOptions.IncludeUsage && refusesStreamOptions(err) {
		c.noStreamOptions.Store(true)
		host.Observe(agent.Note("the server refuses stream_options; asking without, so tokens may go uncounted"))
		return c.Chat(ctx, req, host)
	}
	if err != nil {
		return err
	}
	defer r.close()
	answer := chatReader{client: c, host: host, onEvent: req.OnEvent}
	return answer.read(r)
}

func refusesStreamOptions(err error) bool {
	refused, ok := errors.AsType[*statusError](err)
	return ok && errors.Is(err, agent.ErrNotStarted) && strings.Contains(refused.message, "stream_options")
}

func chatMessages(req Request) []Message {
	var messages []Message
	if req.System != "" {
		messages = append(messages, Message{"system", req.System})
	}
	messages = append(messages, Messages(req.History)...)
	if len(req.images) == 0 {
		return append(messages, Message{"user", req.Prompt})
	}
	var parts []chatPart
	if req.Prompt != "" {
		parts = append(parts, chatPart{Type: "text", Text: req.Prompt})
	}
	for _, image := range req.images {
		part := chatPart{Type: "image_url"}
		part.ImageURL.URL = image
		parts = append(parts, part)
	}
	return append(messages, Message{"user", parts})
}

// trailerTimeout is how long to wait for the token counts and [DONE] after the finish reason.
const trailerTimeout = 2 * time.Second

// A chatChunk is one event of a stream, or a complete answer that was not streamed.
type chatChunk struct {
	Choices [1]struct {
		Delta        chatContent     `json:"delta"`
		Message      chatContent     `json:"message"`
		Text         string          `json:"text"` // from the older API for completions
		FinishReason string          `json:"finish_reason"`
		Error        json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage usage           `json:"usage"`
	Error json.RawMessage `json:"error"`
}

type chatContent struct {
	Content          content `json:"content"`
	Refusal          string  `json:"refusal"`
	ReasoningContent string  `json:"reasoning_content"`
	Reasoning        string  `json:"reasoning"`
}

// A chatReader converts the chunks of one chat completion into events.
type chatReader struct {
	client  *Client
	host    agent.Host
	onEvent func(name string, data []byte)

	chunk   chatChunk // reused
	hasText bool
	finish  string
	usage   trace.Usage // some servers repeat a running total, so only the last one counts
}

func (a *chatReader) read(r *response) error {
	err := a.client.readAnswer(r, a.handle, a.readStream)
	new(tokens.Counter).Total(a.host, a.usage)
	if err != nil {
		return err
	}
	return a.finishError()
}

func (a *chatReader) readStream(r *response, events *eventReader) error {
	for {
		event, err := events.next()
		name, data := string(event.name), bytes.TrimSpace(event.data)
		switch {
		case err != nil && a.finish != "":
			return nil // Not every server sends [DONE].
		case err != nil:
			return a.client.cutOffError(err)
		case name == "error":
			return a.client.serverError(data)
		case string(data) == "[DONE]":
			r.drain()
			return nil
		case len(data) > 0 && (name == "" || name == "message"):
			if err := a.handle(data); err != nil {
				return err
			}
		case a.onEvent != nil:
			a.onEvent(name, data)
		}
		if a.finish != "" {
			r.idleTimeout = min(r.idleTimeout, trailerTimeout)
		}
	}
}

func (a *chatReader) handle(data []byte) error {
	a.chunk = chatChunk{}
	// A field of an unexpected type is ignored, unless the answer may be in it.
	err := json.Unmarshal(data, &a.chunk)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" && wrong.Field != "choices" && !strings.HasSuffix(wrong.Field, ".content") {
		err = nil
	}
	if err != nil {
		return a.client.cutOffError(fmt.Errorf("the server sent something that is not a chat completion: %s", data))
	}
	choice := &a.chunk.Choices[0]
	if choice.FinishReason == "error" && choice.Message.Content.text != "" {
		return a.client.serverError([]byte(choice.Message.Content.text))
	}
	part := cmp.Or(choice.Delta, choice.Message)
	if thought := cmp.Or(part.ReasoningContent, part.Reasoning, part.Content.thought); thought != "" {
		a.host.Observe(agent.Thought(thought))
	}
	if text := cmp.Or(part.Content.text, part.Refusal, choice.Text); text != "" {
		a.hasText = true
		a.host.Observe(agent.Text(text))
	}
	if used := a.chunk.Usage.convert(); used != (trace.Usage{}) {
		a.usage = used
	}
	if reason := strings.ToLower(choice.FinishReason); reason != "null" && reason != "none" {
		a.finish = cmp.Or(a.finish, reason)
	}
	for _, reported := range []json.RawMessage{a.chunk.Error, choice.Error} {
		if isSet(reported) {
			return a.client.serverError(reported)
		}
	}
	return nil
}

// finishError returns an error if the server ended the answer for an abnormal reason.
func (a *chatReader) finishError() error {
	switch a.finish {
	case "stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "normal":
		return nil
	case "":
		if !a.hasText {
			return errors.New("read the model's answer: the server sent none; check that this agent's url is a chat completions API")
		}
		a.host.Observe(agent.Note("the server ended the answer without saying why"))
		return nil
	}
	return a.client.incompleteError(a.finish)
}
