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

var (
	questionIDPattern = regexp.MustCompile(`\b[0-9a-z]{16}-[0-9]+\b`)
	mistypedID        = regexp.MustCompile(`^[0-9][0-9A-Za-z]{11,}(-[0-9]*)?(\s|$)`)
)

// A response is what a person has said to a question.
type response struct {
	// decision is "allow", "allow_run" or "deny". It is empty for an answer to an input request.
	decision string
	// text is that answer, or the reason for a denial.
	text string
	// mayBeClick means that a button sends the same text.
	mayBeClick bool
}

// fits reports whether a response is of the kind that a question takes.
func (r response) fits(q run.Question) bool {
	return (r.decision == "") == (q.Kind == run.InputRequest) || r.decision == "deny" && q.FromAgent
}

// cutQuestionID splits a leading question id from args. If there is none, id is empty and rest is args.
func cutQuestionID(args string) (id, rest string) {
	word, rest := cutWord(args)
	id = strings.ToLower(word)
	if id != "" && questionIDPattern.FindString(id) == id {
		return id, rest
	}
	return "", args
}

// quotedQuestion returns the id of the question that the message quotes, or "". It takes the last id in the
// quote, because the agent's text comes before Errand's and may contain any id.
func (req *request) quotedQuestion() string {
	if ids := questionIDPattern.FindAllString(req.quote, -1); len(ids) > 0 {
		return ids[len(ids)-1]
	}
	return ""
}

// handleAllow implements /allow. It rejects any unknown argument, which may be a mistyped id.
func (req *request) handleAllow(args string) (Result, error) {
	id, rest := cutQuestionID(args)
	switch strings.ToLower(rest) {
	case "":
		return req.findAndAnswer(id, response{decision: "allow"})
	case "run":
		return req.findAndAnswer(id, response{decision: "allow_run"})
	}
	return reply(req.phrases.NoQuestion)
}

// handleDeny implements /deny. A first word that looks like a mistyped id is not taken as a reason.
func (req *request) handleDeny(args string) (Result, error) {
	id, reason := cutQuestionID(args)
	if id == "" && mistypedID.MatchString(reason) {
		return reply(req.phrases.NoQuestion)
	}
	return req.findAndAnswer(id, response{decision: "deny", text: reason})
}

func (req *request) handleAnswer(args string) (Result, error) {
	id, text := cutQuestionID(args)
	return req.findAndAnswer(id, response{text: text})
}

// findAndAnswer answers the question with the given id, or else the quoted question, or else the only open question
// of the right kind in this chat.
func (req *request) findAndAnswer(id string, r response) (Result, error) {
	named := id != ""
	if id = cmp.Or(id, req.quotedQuestion()); id != "" {
		q, err := req.Runs.Question(id)
		if errors.Is(err, errs.ErrNotFound) {
			return reply(req.phrases.NoQuestion)
		} else if err != nil {
			return Result{}, err
		}
		r.mayBeClick = named && (r.text == "" || r.decision == "" && q.Choices.Find(r.text) >= 0)
		return req.answerQuestion(q, r)
	}
	asked, err := req.openQuestions()
	asked = slices.DeleteFunc(asked, func(q run.Question) bool { return !r.fits(q) })
	switch {
	case err != nil || len(asked) == 0:
		return Result{Reply: req.phrases.NoQuestion}, err
	case len(asked) > 1:
		return reply(req.phrases.WhichQuestion)
	}
	if strings.HasPrefix(r.decision, "allow") {
		if late, err := req.followsExpired(asked[0]); late || err != nil {
			return Result{Reply: req.phrases.NeedQuestionID}, err
		}
	}
	return req.answerQuestion(asked[0], r)
}

// seesEdit reports whether the sender will see their response in the question's message, so that a reply would only
// repeat it. They look at that message if they have clicked on it, or if it is the latest word of their agent.
func (req *request) seesEdit(q run.Question, r response) bool {
	isLatest := (q.Kind == run.Permission || q.FromAgent) && !q.Forwarded
	return (r.mayBeClick || isLatest) && req.bot != nil && req.bot.channel.Limits().EditsSent &&
		slices.ContainsFunc(q.Posts, func(post run.Post) bool { return req.origin.ReplyTo.SameThread(&post.To) })
}

// followsExpired reports whether the run's previous question has expired. If so, an /allow without an id may have
// been meant for that question.
func (req *request) followsExpired(q run.Question) (bool, error) {
	number, _ := strconv.Atoi(strings.TrimPrefix(q.ID, q.Run+"-"))
	if number <= 1 {
		return false, nil
	}
	before, err := req.Runs.Question(fmt.Sprintf("%s-%d", q.Run, number-1))
	return before.Status == run.Expired, err
}

// openQuestions lists the open questions that were shown in this chat, and that the sender may answer.
func (req *request) openQuestions() (asked []run.Question, err error) {
	if req.bot == nil {
		runs, err := req.unfinishedRuns()
		for i := 0; err == nil && i < len(runs); i++ {
			var open []run.Question
			open, err = req.Runs.OpenQuestionsOf(runs[i].ID)
			asked = append(asked, open...)
		}
		return asked, err
	}
	const pageSize = 500
	here := req.origin.ReplyTo
	for after := ""; ; {
		open, err := req.Runs.OpenQuestions(after, pageSize)
		for _, q := range open {
			after = q.ID
			if req.rights.CanAnswer(q.Audience()) && (here.SameThread(q.To) || q.Forwarded && !here.Group) {
				asked = append(asked, q)
			}
		}
		if err != nil || len(open) < pageSize {
			return asked, err
		}
	}
}

// questionAnsweredBy returns the input request that a plain message answers, or nil. That is the quoted
// request, or else the request that blocks the conversation's queue.
func (req *request) questionAnsweredBy(text string, queue []string) (*run.Question, error) {
	quoted := req.quotedQuestion()
	runID, _, _ := strings.Cut(quoted, "-")
	if quoted == "" && len(queue) > 0 {
		runID = queue[0]
	}
	if runID == "" || strings.TrimSpace(text) == "" || len(req.origin.Attachments) > 0 {
		return nil, nil
	}
	open, err := req.Runs.OpenQuestionsOf(runID)
	open = slices.DeleteFunc(open, func(q run.Question) bool {
		matches := q.ID == quoted || quoted == "" && (req.bot == nil || req.origin.ReplyTo.SameThread(q.To))
		return !matches || q.Kind != run.InputRequest || !req.rights.CanAnswer(q.Audience())
	})
	if len(open) != 1 {
		return nil, err
	}
	return &open[0], err
}

// answerQuestion submits the sender's answer, or replies with the reason why it was not accepted.
func (req *request) answerQuestion(q run.Question, r response) (Result, error) {
	answer := run.Answer{Question: q.ID, By: req.rights.Principal}
	switch wantsText := q.Kind == run.InputRequest; {
	case !req.rights.CanAnswer(q.Audience()):
		return reply(req.phrases.NotYours)
	case q.Status != run.Open:
	case wantsText && (!r.fits(q) || r.decision+r.text == ""):
		return replyf(req.phrases.HowToAnswer, q.ID)
	case !r.fits(q):
		return replyf(req.phrases.HowToAllow, q.ID)
	case r.decision == "":
		answer.Value = r.text
	case wantsText:
		answer.Reason = r.text
	default:
		answer.Value, answer.Reason = r.decision, r.text
	}
	err := req.Runner.Answer(answer, req.key)
	switch {
	case errors.Is(err, errs.ErrConflict):
		if q, err = req.Runs.Question(q.ID); err == nil && q.AnsweredBy != "" {
			return replyf(req.phrases.AlreadyAnswered, markdown.InlineCode(q.AnsweredBy))
		}
		return Result{Reply: req.phrases.Expired}, err
	case errs.IsRefusal(err):
		return reply(req.withReason(req.phrases.NotAnswered, err))
	case req.seesEdit(q, r):
		return Result{keyUsed: true}, err
	case r.decision == "":
		return Result{Reply: req.phrases.Answered, keyUsed: true}, err
	case q.Kind == run.InputRequest:
		return Result{Reply: req.phrases.Skipped, keyUsed: true}, err
	case r.decision == "deny":
		return Result{Reply: req.phrases.Denied, keyUsed: true}, err
	}
	return Result{Reply: req.phrases.Allowed, keyUsed: true}, err
}

// noteOpenQuestion adds a notice to the result of a message that waits behind a question. Otherwise its sender
// may think that they have answered.
func (req *request) noteOpenQuestion(result Result, queue []string) Result {
	if len(queue) == 0 || result.Run == "" && !result.keyUsed {
		return result
	}
	open, _ := req.Runs.OpenQuestionsOf(queue[0]) // The message is stored, so an error only costs the notice.
	if len(open) == 0 {
		return result
	}
	notice := req.phrases.WaitsForAnswer
	if q := open[0]; req.rights.CanAnswer(q.Audience()) && q.Kind == run.InputRequest {
		notice += " " + fmt.Sprintf(req.phrases.HowToAnswer, q.ID)
	} else if req.rights.CanAnswer(q.Audience()) {
		notice += " " + fmt.Sprintf(req.phrases.HowToAllow, q.ID)
	}
	result.Reply, result.keyUsed = strings.TrimSpace(result.Reply+" "+notice), true
	return result
}
