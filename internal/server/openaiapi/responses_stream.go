package openaiapi

import (
	"strings"

	"errand/internal/core/run"
)

// A responseEvent is one event of a Responses stream. Its Type decides which fields are set.
type responseEvent struct {
	Type     string `json:"type"`
	Sequence int    `json:"sequence_number"`

	Response *response      `json:"response,omitempty"`
	Index    *int           `json:"output_index,omitempty"`
	Item     *outputMessage `json:"item,omitempty"`
	*partPosition
	Part     *outputPart `json:"part,omitempty"`
	Delta    string      `json:"delta,omitempty"`
	Text     *string     `json:"text,omitempty"`
	Logprobs []struct{}  `json:"logprobs,omitzero"`

	// Some clients look for an error in Error, and others in Code and Message.
	Error   *apiError `json:"error,omitempty"`
	Code    string    `json:"code,omitempty"`
	Message string    `json:"message,omitempty"`
}

type partPosition struct {
	ItemID    string `json:"item_id"`
	PartIndex int    `json:"content_index"`
}

// A responseStream sends each section of commentary as a message, and the answer as the last message.
type responseStream struct {
	out      *sseWriter
	request  *responsesRequest
	run      run.Run
	sequence int

	// index is the position of the current message. The message is open once it has text.
	index int
	open  bool
	text  strings.Builder
}

func (q *responsesRequest) startStream(to *sseWriter, r run.Run) streamWriter {
	s := &responseStream{out: to, request: q, run: r}
	s.send(responseEvent{Type: "response.created", Response: new(q.inProgress(r))})
	s.send(responseEvent{Type: "response.in_progress", Response: new(q.inProgress(r))})
	return s
}

func (s *responseStream) send(event responseEvent) {
	event.Sequence = s.sequence
	s.sequence++
	s.out.send(event.Type, event)
}

// sendPart sends an event about the text of the current message.
func (s *responseStream) sendPart(event responseEvent) {
	event.Index, event.partPosition = &s.index, &partPosition{ItemID: newMessage(s.run.ID, s.index).ID}
	s.send(event)
}

func (s *responseStream) openMessage() {
	if !s.open {
		s.open = true
		s.send(responseEvent{Type: "response.output_item.added", Index: &s.index, Item: new(newMessage(s.run.ID, s.index))})
		s.sendPart(responseEvent{Type: "response.content_part.added", Part: &outputPart{Type: "output_text"}})
	}
}

func (s *responseStream) closeMessage(phase, text string) {
	s.openMessage()
	message := newMessage(s.run.ID, s.index).done(phase, text)
	s.sendPart(responseEvent{Type: "response.output_text.done", Text: &text, Logprobs: []struct{}{}})
	s.sendPart(responseEvent{Type: "response.content_part.done", Part: &message.Content[0]})
	s.send(responseEvent{Type: "response.output_item.done", Index: &s.index, Item: &message})
}

func (s *responseStream) writeText(piece string) {
	s.openMessage()
	s.text.WriteString(piece)
	s.sendPart(responseEvent{Type: "response.output_text.delta", Delta: piece, Logprobs: []struct{}{}})
}

func (s *responseStream) endCommentary() {
	s.closeMessage("commentary", s.text.String())
	s.index, s.open = s.index+1, false
	s.text.Reset()
}

// complete omits the commentary from the final response, because clients join all its messages into one text.
func (s *responseStream) complete(r run.Run, answer string) {
	s.closeMessage("final_answer", answer)
	s.send(responseEvent{Type: "response.completed", Response: new(s.request.completed(r, s.index, answer))})
}

func (s *responseStream) fail(p *apiError) {
	failed := s.request.inProgress(s.run)
	failed.Status, failed.Error = "failed", &apiError{Type: p.Type, Code: "server_error", Message: p.Message} // The API allows only a fixed list of codes here.
	s.send(responseEvent{Type: "error", Error: p, Code: p.Code, Message: p.Message})
	s.send(responseEvent{Type: "response.failed", Response: &failed})
}
