package openaiapi

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"errand/internal/core/run"
)

const (
	responsePrefix = "resp_"
	// maxConversation is the length limit of a conversation's name. It is the same as in /api.
	maxConversation = 200
)

// A responsesRequest is a request to the Responses endpoint.
type responsesRequest struct {
	commonParams
	Input        input     `json:"input"`
	Instructions string    `json:"instructions"`
	Previous     string    `json:"previous_response_id"`
	Conversation reference `json:"conversation"`
	Store        *bool     `json:"store"`
	Text         struct {
		Format responseFormat `json:"format"`
	} `json:"text"`

	Background bool             `json:"background"`
	Template   *json.RawMessage `json:"prompt"`
}

// An input is a list of items in JSON, or a string with the user's text.
type input []inputItem

func (in *input) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]inputItem)(in))
	}
	*in = input{{Role: roleUser}}
	return json.Unmarshal(data, &(*in)[0].Content)
}

func (q *responsesRequest) toCall() (call, error) {
	switch {
	case q.Background:
		return call{}, unsupportedParam("background", "POST /api/runs starts a run that nobody waits for")
	case q.Template != nil:
		return call{}, unsupportedParam("prompt", "Errand stores no prompts; publish a flow, and name it as the model")
	case q.Previous != "" && q.Conversation != "":
		return call{}, invalidParam("conversation", "give either previous_response_id or conversation")
	case utf8.RuneCountInString(string(q.Conversation)) > maxConversation:
		return call{}, invalidParam("conversation", "a conversation's name has at most %d characters", maxConversation)
	}
	c, err := q.newCall("input", q.Input, q.Text.Format)
	c.messages = append([]message{{role: roleSystem, text: q.Instructions}}, c.messages...)
	c.previous, c.conversation = strings.TrimPrefix(q.Previous, responsePrefix), string(q.Conversation)
	c.continuable = q.Store == nil || *q.Store
	return c, err
}

type response struct {
	ID       string          `json:"id"`
	Object   string          `json:"object"`
	Created  int64           `json:"created_at"`
	Status   string          `json:"status"`
	Model    string          `json:"model"`
	Output   []outputMessage `json:"output"`
	Error    *apiError       `json:"error"`
	Usage    *responseUsage  `json:"usage"`
	Previous string          `json:"previous_response_id,omitempty"`

	// Strict clients require these fields, although their values are constant here.
	Incomplete    *struct{}   `json:"incomplete_details"`
	Tools         [0]struct{} `json:"tools"`
	ToolChoice    string      `json:"tool_choice"`
	ParallelCalls bool        `json:"parallel_tool_calls"`
}

type outputMessage struct {
	ID      string       `json:"id"`
	Type    string       `json:"type"`
	Role    string       `json:"role"`
	Status  string       `json:"status"`
	Phase   string       `json:"phase,omitempty"`
	Content []outputPart `json:"content"`
}

type outputPart struct {
	Type        string      `json:"type"`
	Text        string      `json:"text"`
	Annotations [0]struct{} `json:"annotations"`
}

type responseUsage struct {
	Input        int64 `json:"input_tokens"`
	Output       int64 `json:"output_tokens"`
	Total        int64 `json:"total_tokens"`
	InputDetails struct {
		Cached     int64 `json:"cached_tokens"`
		CacheWrite int64 `json:"cache_write_tokens"`
	} `json:"input_tokens_details"`
	OutputDetails struct {
		Reasoning int64 `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
}

// inProgress returns the response of a run that has no answer yet.
func (q *responsesRequest) inProgress(r run.Run) response {
	return response{
		ID: responsePrefix + r.ID, Object: "response", Created: r.Created.Unix(), Status: "in_progress", Model: q.Model,
		Output: []outputMessage{}, Previous: q.Previous, ToolChoice: "none",
	}
}

// completed returns the final response. index is the position of the answer among the messages of the stream.
func (q *responsesRequest) completed(r run.Run, index int, answer string) response {
	whole, sum := q.inProgress(r), totalUsage(r)
	whole.Status, whole.Output = "completed", []outputMessage{newMessage(r.ID, index).done("final_answer", answer)}
	whole.Usage = &responseUsage{Input: sum.InputTokens, Output: sum.OutputTokens, Total: sum.InputTokens + sum.OutputTokens}
	whole.Usage.InputDetails.Cached, whole.Usage.InputDetails.CacheWrite = sum.CachedTokens, sum.CacheWriteTokens
	return whole
}

func (q *responsesRequest) response(r run.Run, answer string) any { return q.completed(r, 0, answer) }

func newMessage(runID string, index int) outputMessage {
	return outputMessage{ID: fmt.Sprintf("msg_%s_%d", runID, index), Type: "message", Role: roleAssistant, Status: "in_progress", Content: []outputPart{}}
}

func (m outputMessage) done(phase, text string) outputMessage {
	m.Status, m.Phase, m.Content = "completed", phase, []outputPart{{Type: "output_text", Text: text}}
	return m
}
