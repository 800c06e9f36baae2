package chat

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/text/markdown"
)

var questionID = regexp.MustCompile(`\b[0-9a-z]{16}-[0-9]+\b`)

// cutQuestionID returns the question's id that args begin with, if they do, and the rest.
func cutQuestionID(args string) (id, rest string) {
	word, rest := cutWord(args)
	if id = strings.ToLower(word); id != "" && questionID.FindString(id) == id {
		return id, rest
	}
	return "", args
}

// quotedQuestion returns the id of the question that the message quotes, if any. That is the last id in
// the quote, since an agent's words come before Errand's own and may hold any.
func (v *request) quotedQuestion() string {
	if ids := questionID.FindAllString(v.quote, -1); len(ids) > 0 {
		return ids[len(ids)-1]
	}
	return ""
}

// allow is /allow. Any other word makes it count for nothing, since that may be a mistyped id.
func (v *request) allow(args string) (Result, error) {
	switch id, rest := cutQuestionID(args); strings.ToLower(rest) {
	case "":
		return v.respond(id, "allow", false)
	case "run":
		return v.respond(id, "allow_run", false)
	}
	return reply(v.phrases.NoQuestion)
}

// deny is /deny.
func (v *request) deny(args string) (Result, error) {
	if id, rest := cutQuestionID(args); id != "" || rest == "" {
		return v.respond(id, "deny", false)
	}
	return reply(v.phrases.NoQuestion)
}

// answer is /answer.
func (v *request) answer(args string) (Result, error) {
	id, text := cutQuestionID(args)
	return v.respond(id, text, true)
}

// respond answers the question with an id, or else the one that is quoted, or else the only one of its
// kind that the person was asked here.
func (v *request) respond(id, value string, inWords bool) (Result, error) {
	if id = cmp.Or(id, v.quotedQuestion()); id != "" {
		q, err := v.Runs.Question(id)
		if errors.Is(err, errs.ErrNotFound) {
			return reply(v.phrases.NoQuestion)
		} else if err != nil {
			return Result{}, err
		}
		return v.settle(q, value, inWords)
	}
	asked, err := v.askedHere()
	switch asked = slices.DeleteFunc(asked, func(q run.Question) bool { return inWords != (q.Kind == run.InputRequest) }); {
	case err != nil || len(asked) == 0:
		return Result{Reply: v.phrases.NoQuestion}, err
	case len(asked) > 1:
		return reply(v.phrases.WhichQuestion)
	}
	if !inWords && value != "deny" {
		if late, err := v.followsAnExpired(asked[0]); late || err != nil {
			return Result{Reply: v.phrases.NeedQuestionID}, err
		}
	}
	return v.settle(asked[0], value, inWords)
}

// followsAnExpired reports whether the run's question before q went unanswered, in which case a yes
// that names neither may be a late one for that.
func (v *request) followsAnExpired(q run.Question) (bool, error) {
	number, _ := strconv.Atoi(strings.TrimPrefix(q.ID, q.Run+"-"))
	if number <= 1 {
		return false, nil
	}
	before, err := v.Runs.Question(fmt.Sprintf("%s-%d", q.Run, number-1))
	return before.Status == run.Expired, err
}

// askedHere lists the open questions that were shown here, and that the person may answer.
func (v *request) askedHere() (asked []run.Question, err error) {
	if v.bot == nil {
		runs, err := v.unfinishedHere()
		for i := 0; err == nil && i < len(runs); i++ {
			var open []run.Question
			open, err = v.Runs.OpenQuestionsOf(runs[i].ID)
			asked = append(asked, open...)
		}
		return asked, err
	}
	const page = 500
	here := v.origin.ReplyTo
	for after := ""; ; {
		open, err := v.Runs.OpenQuestions(after, page)
		for _, q := range open {
			if after = q.ID; v.rights.CanAnswer(q.Audience()) && (here.SameThread(q.To) || q.Forwarded && !here.Group) {
				asked = append(asked, q)
			}
		}
		if err != nil || len(open) < page {
			return asked, err
		}
	}
}

// awaitedBy returns the request for input that a plain message answers: the one that it quotes, or the
// one that holds up its conversation's line.
func (v *request) awaitedBy(text string, line []string) (*run.Question, error) {
	quoted := v.quotedQuestion()
	runID, _, _ := strings.Cut(quoted, "-")
	if quoted == "" && len(line) > 0 {
		runID = line[0]
	}
	if runID == "" || strings.TrimSpace(text) == "" || len(v.origin.Attachments) > 0 {
		return nil, nil
	}
	open, err := v.Runs.OpenQuestionsOf(runID)
	open = slices.DeleteFunc(open, func(q run.Question) bool {
		meant := q.ID == quoted || quoted == "" && (v.bot == nil || v.origin.ReplyTo.SameThread(q.To))
		return !meant || q.Kind != run.InputRequest || !v.rights.CanAnswer(q.Audience())
	})
	if len(open) != 1 {
		return nil, err
	}
	return &open[0], err
}

// settle gives a question the person's answer, or tells them why it does not count.
func (v *request) settle(q run.Question, value string, inWords bool) (Result, error) {
	switch wantsWords := q.Kind == run.InputRequest; {
	case !v.rights.CanAnswer(q.Audience()):
		return reply(v.phrases.NotYours)
	case q.Status != run.Open:
	case wantsWords && (!inWords || value == ""):
		return replyf(v.phrases.HowToAnswer, q.ID)
	case !wantsWords && inWords:
		return replyf(v.phrases.HowToAllow, q.ID)
	}
	err := v.Runner.Answer(run.Answer{Question: q.ID, Value: value, By: v.rights.Principal}, v.key)
	switch {
	case errors.Is(err, errs.ErrConflict):
		if q, err = v.Runs.Question(q.ID); err == nil && q.AnsweredBy != "" {
			return replyf(v.phrases.AlreadyAnswered, markdown.InlineCode(q.AnsweredBy))
		}
		return Result{Reply: v.phrases.Expired}, err
	case errs.IsRefusal(err):
		return reply(v.phrases.NotAnswered + "\n" + markdown.CodeBlock(err.Error()))
	case q.Kind == run.InputRequest:
		return Result{Reply: v.phrases.Answered, keyUsed: true}, err
	case value == "deny":
		return Result{Reply: v.phrases.Denied, keyUsed: true}, err
	}
	return Result{Reply: v.phrases.Allowed, keyUsed: true}, err
}
