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

// readingTime is how long a question is on the screen before a key can answer it, so that one which
// was meant for the draft cannot.
const readingTime = 400 * time.Millisecond

// An asker puts one question at a time to the person.
type asker struct {
	*session
	question *transcript.Question
	// posed counts the questions put, and armed means that a key answers this one.
	posed int
	armed bool
	// takes is the schema that the answer must fit.
	takes string
}

// pose puts a question, or none for nil.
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

// press reports whether a key has answered. While there is a draft, only one with Alt can.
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

// answer calls refused, if it is set, when the answer has not counted.
func (a *asker) answer(text string, refused func()) {
	id, posed := a.question.ID, a.posed
	a.armed = false
	attempt(a.ctx, a.session, func(api *client.Client) (client.Question, error) { return api.Answer(a.ctx, id, text) }, func(_ client.Question, err error) {
		if err == nil {
			return
		}
		a.complain(err)
		if a.armed = a.armed || a.posed == posed; refused != nil {
			refused()
		}
	})
}

func isConflict(err error) bool {
	problem, answered := errors.AsType[*client.Problem](err)
	return answered && problem.Status == http.StatusConflict
}

// view returns up to height lines of the question, and then how to answer it.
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
