package tui

import (
	"strings"
	"time"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/transcript"
)

// answerDelay is how long a question must be on the screen before a key can answer it. The delay keeps a key
// that was meant for the draft from answering by accident.
const answerDelay = 400 * time.Millisecond

// A questionPrompt asks the user one question at a time.
type questionPrompt struct {
	*session
	question *transcript.Question
	// generation increases whenever the question changes. ready means that keys can answer the current
	// question.
	generation int
	ready      bool
	// schema is the JSON Schema that the answer must match.
	schema string
}

// show displays a question. If q is nil, it hides the prompt.
func (p *questionPrompt) show(q *transcript.Question) {
	if q == p.question {
		return
	}
	p.question, p.ready, p.schema = q, false, ""
	p.generation++
	if q == nil {
		return
	}
	generation := p.generation
	p.after(answerDelay, func() { p.ready = p.ready || p.generation == generation })
	if p.wantsText() {
		request(p.ctx, p.session, func(api *client.Client) (client.Question, error) { return api.Question(p.ctx, q.ID) }, func(stored client.Question) {
			if p.generation == generation {
				p.schema = string(stored.Schema)
			}
		})
	}
}

func (p *questionPrompt) wantsText() bool { return p.question != nil && p.question.Kind == "ask" }

// handleKey reports whether the key answered the question. While there is a draft, the key needs Alt.
func (p *questionPrompt) handleKey(key string, hasDraft bool) bool {
	key, alt := strings.CutPrefix(key, "alt+")
	if !p.ready || p.wantsText() || hasDraft && !alt {
		return false
	}
	switch {
	case key == "y":
		p.answer("allow", nil)
	case key == "n":
		p.answer("deny", nil)
	case key == "r" && p.question.Kind == "permission":
		p.answer("allow_run", nil)
	default:
		return false
	}
	return true
}

// answer sends an answer. If the server refuses it, answer calls onError, which may be nil.
func (p *questionPrompt) answer(text string, onError func()) {
	id, generation := p.question.ID, p.generation
	p.ready = false
	requestWithError(p.ctx, p.session, func(api *client.Client) (client.Question, error) { return api.Answer(p.ctx, id, text) }, func(_ client.Question, err error) {
		if err == nil {
			return
		}
		p.showError(err)
		p.ready = p.ready || p.generation == generation
		if onError != nil {
			onError()
		}
	})
}

// view returns up to height lines of the question, followed by the possible answers.
func (p *questionPrompt) view(layout cells.Layout, height int, hasDraft bool) []cells.Line {
	q := p.question
	if q == nil {
		return nil
	}
	layout = layout.Narrow(2)
	var lines []cells.Line
	for i := 0; i < q.Text.Len() && len(lines) <= height; i++ {
		lines = append(lines, q.Text.Row(i, layout)...)
	}
	if len(lines) > height {
		lines = append(lines[:height-1], cells.Warning.Line("… there is more: ctrl+o shows it above"))
	}
	lines = append(lines, layout.Wrap(p.choices(hasDraft))...)
	return cells.Prefix((cells.Warning | cells.Bold).Line("? "), cells.Line{cells.Spaces(2)}, lines)
}

func (p *questionPrompt) choices(hasDraft bool) (line cells.Line) {
	if p.question.Step != "" {
		line = cells.Muted.Line(p.question.Step + ": ")
	}
	switch {
	case !p.ready:
		return append(line, cells.Muted.Span("…"))
	case p.question.Multiple:
		return append(line, cells.Muted.Span("type one or more numbers"))
	case p.question.HasChoices:
		return append(line, cells.Muted.Span("type a number, or your answer"))
	case p.wantsText() && p.schema != "":
		return append(line, cells.Muted.Span("type an answer that fits "+cells.Preview(p.schema)))
	case p.wantsText():
		return append(line, cells.Muted.Span("type your answer"))
	}
	for _, choice := range [][2]string{{"y", "yes"}, {"r", "for this run"}, {"n", "no"}} {
		key, meaning := choice[0], choice[1]
		if key == "r" && p.question.Kind != "permission" {
			continue
		}
		if hasDraft {
			key = "alt+" + key
		}
		line = append(line, (cells.Warning | cells.Bold).Span("["+key+"]"), cells.Plain.Span(" "+meaning+"  "))
	}
	if p.question.Kind == "permission" {
		line = append(line, cells.Muted.Span("/deny REASON"))
	}
	return line
}
