package openai

import (
	"context"
	"errors"
	"strings"

	"errand/internal/agent"
)

const chatRoute = "/chat/completions"

type chatRequest struct {
	Model         string        `json:"model"`
	Messages      []Message     `json:"messages"`
	Stream        bool          `json:"stream"`
	StreamOptions streamOptions `json:"stream_options,omitzero"`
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

// Chat sends a request as a chat completion, and reports the answer to host. It returns the same errors as
// agent.Agent.Run.
func (e *Client) Chat(ctx context.Context, q Request, host agent.Host) error {
	request := chatRequest{q.Model, chatMessages(q), true, streamOptions{!e.noStreamOptions.Load()}}
	r, err := e.open(ctx, call{route: chatRoute, body: request, host: host})
	if request.StreamOptions.IncludeUsage && refusesStreamOptions(err) {
		e.noStreamOptions.Store(true)
		host.Observe(agent.Note("the server refuses stream_options; asking without, so tokens may go uncounted"))
		return e.Chat(ctx, q, host)
	}
	if err != nil {
		return err
	}
	defer r.close()
	answer := chatReader{client: e, host: host, onEvent: q.OnEvent}
	return answer.read(r)
}

func refusesStreamOptions(err error) bool {
	refused, ok := errors.AsType[*statusError](err)
	return ok && errors.Is(err, agent.ErrNotStarted) && strings.Contains(refused.message, "stream_options")
}

func chatMessages(q Request) []Message {
	var messages []Message
	if q.System != "" {
		messages = append(messages, Message{"system", q.System})
	}
	messages = append(messages, Messages(q.History)...)
	if len(q.images) == 0 {
		return append(messages, Message{"user", q.Prompt})
	}
	var parts []chatPart
	if q.Prompt != "" {
		parts = append(parts, chatPart{Type: "text", Text: q.Prompt})
	}
	for _, image := range q.images {
		part := chatPart{Type: "image_url"}
		part.ImageURL.URL = image
		parts = append(parts, part)
	}
	return append(messages, Message{"user", parts})
}
