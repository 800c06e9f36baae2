package openaitest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// A Reply tells the server how to answer one request.
type Reply struct {
	// Reasoning and then Chunks are streamed, with one event for each element.
	Reasoning, Chunks []string
	// Tools are sent between Reasoning and Chunks, in the Responses dialect only.
	Tools []Tool
	// Gate blocks the reply after Chunks until it is closed or receives a value. Rest is sent after that.
	Gate <-chan struct{}
	Rest []string

	// Finish is the finish_reason, by default "stop".
	Finish string
	// Error ends the stream with an error object instead of Finish.
	Error string
	// Cut drops the connection instead of sending Finish.
	Cut bool

	InputTokens, OutputTokens int64

	// Status refuses the request, after Gate, with Error as the message.
	Status     int
	RetryAfter string
	// Unstreamed answers with one JSON document, after Gate, even if the client requested a stream.
	Unstreamed bool
}

// A Tool is a tool call that the server runs itself.
type Tool struct {
	ID, Title, Result string
	Failed            bool
}

// Say returns a reply that streams these chunks and finishes.
func Say(chunks ...string) Reply { return Reply{Chunks: chunks} }

type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage"`
}

type choice struct {
	Index        int      `json:"index"`
	Delta        *content `json:"delta,omitempty"`
	Message      *content `json:"message,omitempty"`
	FinishReason *string  `json:"finish_reason"`
}

type content struct {
	Role      string `json:"role,omitempty"`
	Content   string `json:"content,omitempty"`
	Reasoning string `json:"reasoning_content,omitempty"`
}

type usage struct {
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
}

type errorBody struct {
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}

// write writes the reply. waitGate returns when the gate opens, or aborts the handler.
func (r Reply) write(w http.ResponseWriter, request Request, waitGate func(<-chan struct{})) {
	wait := func() {
		if r.Gate != nil {
			waitGate(r.Gate)
		}
	}
	r.Finish = cmp.Or(r.Finish, "stop")
	switch {
	case r.Status != 0:
		wait()
		if r.RetryAfter != "" {
			w.Header().Set("Retry-After", r.RetryAfter)
		}
		writeError(w, r.Status, r.Error)
	case request.Responses:
		r.writeResponse(w, request, wait)
	case r.Unstreamed || !request.Stream:
		wait()
		message := content{"assistant", strings.Join(r.Chunks, "") + strings.Join(r.Rest, ""), strings.Join(r.Reasoning, "")}
		choices := []choice{{Message: &message, FinishReason: &r.Finish}}
		writeJSON(w, http.StatusOK, completion{"chatcmpl-1", "chat.completion", Model, choices, r.usage()})
	default:
		r.stream(w, request, wait)
	}
}

func (r Reply) stream(w http.ResponseWriter, request Request, wait func()) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event any) {
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush() // The client may have disconnected.
	}
	chunk := func(counts *usage, choices ...choice) {
		send(completion{"chatcmpl-1", "chat.completion.chunk", Model, append([]choice{}, choices...), counts})
	}
	say := func(chunks []string) {
		for _, piece := range chunks {
			chunk(nil, choice{Delta: &content{Content: piece}})
		}
	}

	chunk(nil, choice{Delta: &content{Role: "assistant"}})
	for _, piece := range r.Reasoning {
		chunk(nil, choice{Delta: &content{Reasoning: piece}})
	}
	say(r.Chunks)
	wait()
	say(r.Rest)
	switch {
	case r.Cut:
		panic(http.ErrAbortHandler)
	case r.Error != "":
		send(newErrorBody(r.Error))
	default:
		chunk(nil, choice{Delta: &content{}, FinishReason: &r.Finish})
		if request.WantsUsage {
			chunk(r.usage())
		}
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func (r Reply) usage() *usage { return &usage{r.InputTokens, r.OutputTokens} }

func newErrorBody(message string) (f errorBody) {
	f.Error.Message = message
	return f
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, newErrorBody(message))
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have disconnected.
}
