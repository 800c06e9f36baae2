package run

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/trace"
)

// NoText stands in for the text of a message that has only files or a quote.
const NoText = "(This came with no text of its own.)"

// A Join records that a later message was added to a run's text, at a byte offset.
type Join struct {
	Key string `json:"key"`
	At  int    `json:"at"`
}

// Text returns the message that started the run: a turn's prompt, or a flow's input "text". It may be empty.
func (r *Run) Text() string {
	if r.Flow == "" {
		return r.Prompt
	}
	var input struct{ Text string }
	_ = json.Unmarshal(r.Input, &input) // An input of another shape has no text.
	return input.Text
}

// TextOf returns the part of Text that came from the message with this key.
func (r *Run) TextOf(key string) string {
	text := r.Text()
	_, start, end := r.span(text, key)
	return text[start:end]
}

// span returns where a message is in text, and the index of the first Join after it. A key that has no Join is
// that of the first message.
func (r *Run) span(text, key string) (next, start, end int) {
	joins := r.Metadata.Joins
	next, end = slices.IndexFunc(joins, func(j Join) bool { return j.Key == key })+1, len(text)
	if next < len(joins) {
		end = min(end, joins[next].At)
	}
	if next > 0 {
		start = min(end, joins[next-1].At)
		start = end - len(strings.TrimLeft(text[start:end], "\n"))
	}
	return next, start, end
}

// setText replaces the run's Text. No step may have read it yet.
func (s *State) setText(text string) error {
	frame := s.root.frame
	if s.Run.Flow == "" {
		s.Run.Prompt = text
		frame.flow.Steps[len(frame.flow.Steps)-1].Action.(*flow.Agent).Prompt = flow.Literal(text) // A turn's flow is not shared.
	} else {
		old, _ := frame.input.(map[string]any)
		input := map[string]any{}
		maps.Copy(input, old)
		input["text"] = text
		encoded, err := CheckInput(frame.flow, input)
		if err != nil {
			return err
		}
		s.Run.Input, frame.input = encoded, input
	}
	s.change.Amended, s.runChanged = true, true
	return nil
}

func (s *State) checkAmendable() error {
	origin := s.Run.Origin
	if s.Run.Status != Queued || s.root.Progress.PendingOutcome != nil || origin.Conversation == "" || origin.LateOutput != "" || origin.Git != "" {
		return errs.Refuse(errs.ErrConflict, "run %s is not a message that waits in line", s.Run.ID)
	}
	return nil
}

// Amend adds a later message to a run that has not started.
type Amend struct {
	Key, Text string
	// Continues means that Text is the next part of one long text, and not a new paragraph.
	Continues bool
	// Hold is how long the run then waits for a further part.
	Hold time.Duration
}

func (a Amend) apply(s *State) error {
	if err := s.checkAmendable(); err != nil {
		return err
	}
	before, meta := s.Run.Text(), &s.Run.Metadata
	text := joinParagraphs(before, a.Text)
	if a.Continues {
		text = before + a.Text
	}
	if err := s.setText(text); err != nil {
		return err
	}
	meta.Joins, meta.NotBefore = append(slices.Clip(meta.Joins), Join{a.Key, len(before)}), s.now.Add(a.Hold)
	s.record(trace.Note, "", trace.Detail{Text: "a later message was added to the prompt"})
	return nil
}

// Edit replaces the text of one of the messages of a run that has not started.
type Edit struct{ Key, Text string }

func (e Edit) apply(s *State) error {
	if err := s.checkAmendable(); err != nil {
		return err
	}
	text := s.Run.Text()
	next, start, end := s.Run.span(text, e.Key)
	if err := s.setText(text[:start] + e.Text + text[end:]); err != nil {
		return err
	}
	joins := slices.Clone(s.Run.Metadata.Joins) // An earlier Change may still refer to the old list.
	for i := next; i < len(joins); i++ {
		joins[i].At += len(e.Text) - (end - start)
	}
	s.Run.Metadata.Joins = joins
	s.record(trace.Note, "", trace.Detail{Text: "the message was edited while it waited"})
	return nil
}
