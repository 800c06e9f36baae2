package openaiapi

import (
	"encoding/json"
	"slices"

	"errand/internal/core/run"
)

// A chatRequest is a request to Chat Completions.
type chatRequest struct {
	commonParams
	Messages      []inputItem    `json:"messages"`
	Format        responseFormat `json:"response_format"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	N          int               `json:"n"`
	Logprobs   bool              `json:"logprobs"`
	Modalities []string          `json:"modalities"`
	Functions  []json.RawMessage `json:"functions"`
}

func (c *chatRequest) toCall() (call, error) {
	switch {
	case c.N > 1:
		return call{}, unsupportedParam("n", "a call is one run, and has one answer; make a call for each")
	case c.Logprobs:
		return call{}, unsupportedParam("logprobs", "agents do not report them")
	case slices.ContainsFunc(c.Modalities, func(m string) bool { return m != "text" }):
		return call{}, unsupportedParam("modalities", "an answer is text")
	case len(c.Functions) > 0:
		return call{}, unsupportedParam("functions", noClientToolsReason)
	}
	return c.newCall("messages", c.Messages, c.Format)
}

// A completion is a whole answer, or one chunk of it.
type completion struct {
	ID      string     `json:"id"`
	Object  string     `json:"object"`
	Created int64      `json:"created"`
	Model   string     `json:"model"`
	Choices []choice   `json:"choices"`
	Usage   *chatUsage `json:"usage,omitempty"`
}

type choice struct {
	Index        int          `json:"index"`
	Message      *chatMessage `json:"message,omitempty"`
	Delta        *chatMessage `json:"delta,omitempty"`
	FinishReason *string      `json:"finish_reason"`
}

type chatMessage struct {
	Role    string  `json:"role,omitempty"`
	Content *string `json:"content,omitempty"`
}

type chatUsage struct {
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
	Total      int64 `json:"total_tokens"`
}

func chatUsageOf(r run.Run) *chatUsage {
	sum := totalUsage(r)
	return &chatUsage{sum.InputTokens, sum.OutputTokens, sum.InputTokens + sum.OutputTokens}
}

func (c *chatRequest) completion(object string, r run.Run) completion {
	return completion{ID: "chatcmpl-" + r.ID, Object: object, Created: r.Created.Unix(), Model: c.Model}
}

func (c *chatRequest) response(r run.Run, answer string) any {
	whole := c.completion("chat.completion", r)
	whole.Choices, whole.Usage = []choice{{Message: &chatMessage{roleAssistant, &answer}, FinishReason: new("stop")}}, chatUsageOf(r)
	return whole
}

func (c *chatRequest) startStream(to *sseWriter, r run.Run) streamWriter {
	s := &chatStream{to, c.completion("chat.completion.chunk", r), c.StreamOptions.IncludeUsage}
	s.send(choice{Delta: &chatMessage{roleAssistant, new("")}})
	return s
}

type chatStream struct {
	out        *sseWriter
	chunk      completion
	wantsUsage bool
}

func (s *chatStream) send(choices ...choice) {
	s.chunk.Choices = append([]choice{}, choices...)
	s.out.send("", s.chunk)
}

func (s *chatStream) writeText(piece string) { s.send(choice{Delta: &chatMessage{Content: &piece}}) }

// endCommentary does nothing, because a chat completion is one message, and sent text cannot be withdrawn.
func (*chatStream) endCommentary() {}

func (s *chatStream) complete(r run.Run, _ string) {
	s.send(choice{Delta: &chatMessage{}, FinishReason: new("stop")})
	if s.wantsUsage {
		s.chunk.Usage = chatUsageOf(r)
		s.send()
	}
	s.out.write("data: [DONE]\n\n")
}

func (s *chatStream) fail(p *apiError) { s.out.send("", p.body()) }
