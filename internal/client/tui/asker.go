package tui

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/transcript"
)

// answerDelay is how long a question must be on the screen before a key can answer it. The delay keeps a key
// that was meant for the draft from answering by accident.
const readingTime = 400 * time.Millisecond

// A questionPrompt asks the user one question at a time.
type asker struct {
	*session
	question *transcript.Question
	// generation increases whenever the question changes. ready means that keys can answer the current
	// question.
	posed int
	armed bool
	// schema is the JSON Schema that the answer must match.
	takes string
}

// show displays a question. If q is nil, it hides the prompt.
func (a *asker) pose(q *transcript.Question) {
	if q == a.question {
		return
	}
	a.question, a.armed, a.takes, a.posed = q, false, "", a.posed+1
	if q == nil {
		return
	}
	posed := a.posed
	a.after(readingTime, func() { a.armed = a.armed || a.posed == posed })
	if a.wantsText() {
		request(a.ctx, a.session, func(api *client.Client) (client.Question, error) { return api.Question(a.ctx, q.ID) }, func(stored client.Question) {
			if a.posed == posed {
				a.takes = string(stored.Schema)
			}
		})
	}
}

func (a *asker) wantsText() bool { return a.question != nil && a.question.Kind == "ask" }

// handleKey reports whether the key answered the question. While there is a draft, the key needs Alt.
func (a *asker) press(key string, drafting bool) bool {
	key, alt := strings.CutPrefix(key, "alt+")
	if !a.armed || a.wantsText() || drafting && !alt {
		return false
	}
	switch {
	case key == "y":
		a.answer("allow", nil)
	case key == "n":
		a.answer("deny", nil)
	case key == "r" && a.question.Kind == "permission":
		a.answer("allow_run", nil)
	default:
		return false
	}
	return true
}

// answer sends an answer. If the server refuses it, answer calls onError, which may be nil.
func (a *asker) answer(text string, refused func()) {
	id, posed := a.question.ID, a.posed
	a.armed = false
	attempt(a.ctx, a.session, func(api *client.Client) (client.Question, error) { return api.Answer(a.ctx, id, text) }, func(_ client.Question, err error) {
		if err == nil {
			return
		}
		a.complain(err)
		a.armed = a.armed || a.posed == posed
		if refused != nil {
			refused()
		}
	})
}

func isConflict(err error) bool {
	problem, answered := errors.AsType[*client.Problem](err)
	return answered && problem.Status == http.StatusConflict
}

// view returns up to height lines of the question, followed by the possible answers.
func (a *asker) view(ruler cells.Ruler, height int, drafting bool) []cells.Line {
	q := a.question
	if q == nil {
		return nil
	}
	ruler = ruler.Less(2)
	var lines []cells.Line
	for i := 0; i < q.Text.Len() && len(lines) <= height; i++ {
		lines = append(lines, q.Text.Row(i, ruler)...)
	}
	if len(lines) > height {
		lines = append(lines[:height-1], cells.Warn.Line("… there is more: ctrl+o shows it above"))
	}
	lines = append(lines, ruler.Wrap(a.choices(drafting))...)
	return cells.Hang((cells.Warn | cells.Bold).Line("? "), cells.Line{cells.Spaces(2)}, lines)
}

func (a *asker) choices(drafting bool) (line cells.Line) {
	if a.question.Step != "" {
		line = cells.Muted.Line(a.question.Step + ": ")
	}
	switch {
	case !a.armed:
		return append(line, cells.Muted.Span("…"))
	case a.wantsText() && a.takes != "":
		return append(line, cells.Muted.Span("type an answer that fits "+cells.Gist(a.takes)))
	case a.wantsText():
		return append(line, cells.Muted.Span("type your answer"))
	}
	for _, choice := range [][2]string{{"y", "yes"}, {"r", "for this run"}, {"n", "no"}} {
		key, meaning := choice[0], choice[1]
		if key == "r" && a.question.Kind != "permission" {
			continue
		}
		if drafting {
			key = "alt+" + key
		}
		line = append(line, (cells.Warn | cells.Bold).Span("["+key+"]"), cells.Plain.Span(" "+meaning+"  "))
	}
	return line
}
