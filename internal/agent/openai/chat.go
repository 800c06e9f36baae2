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
func (c *Client) Chat(ctx context.Context, req Request, host agent.Host) error {
	request := chatRequest{req.Model, chatMessages(req), true, streamOptions{!c.noStreamOptions.Load()}}
	r, err := c.open(ctx, call{route: chatRoute, body: request, host: host})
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
