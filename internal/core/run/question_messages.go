package run

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"errand/internal/core/identity"
	"errand/internal/core/message"
	"errand/internal/core/trace"
	"errand/internal/text/markdown"
	"errand/internal/text/redact"
)

// This file shows questions in chats.

// ReplacementSuffix makes the id of the message that replaces a question's footer, from the id of the
// question's message.
const ReplacementSuffix = "e"

// A Post is a message that shows a question.
type Post struct {
	ID string      `json:"id"`
	To Destination `json:"to"`
}

// postQuestion sends a question, and the file with its whole Detail if there is one. It offers the answers both
// as buttons and as commands to type.
func (s *State) postQuestion(q *Question, agent string, whole *message.File) {
	if q.To == nil {
		return
	}
	phrases := s.Env.Phrases
	text, howTo, buttons := joinParagraphs(q.Text, listChoices(q.Choices)), s.howToAnswer(q), s.buttons(q)
	if q.Kind == Permission {
		text = s.describeRequest(q, agent, whole)
	}
	asked := questionText{text, howTo, buttons, whole}
	if q.Kind == Permission && s.Env.IsPublic(q.To) {
		s.postPublicPermission(q, agent, asked)
		return
	}
	here, isOwnChat := asked, q.To == s.Run.Origin.ReplyTo
	switch {
	case len(q.By) == 0 && (q.Asker == "" || !isOwnChat):
		here.footer, here.buttons = fmt.Sprintf(phrases.AnswerOutside, q.ID), nil
	case q.Forwarded && isOwnChat && !q.To.Group:
		here.footer, here.buttons = phrases.AdminsAsked, nil
	case q.Forwarded: // an admin may be in the group, and some bots cannot start a direct chat
		here.footer = phrases.AdminsAsked + " " + howTo
	case q.Kind == Permission && q.Asker != "" && q.To.Group: // everyone there sees the buttons
		here.footer = fmt.Sprintf(phrases.AskerAnswers, markdown.InlineCode(q.For)) + " " + howTo
	}
	s.showQuestion(q, q.To, here)
	if !q.Forwarded {
		return
	}
	person := q.For
	if s.Run.Origin.Person().Owner && isOwnChat {
		person = q.To.Chat
	}
	onBehalf := fmt.Sprintf(phrases.OnBehalf, markdown.InlineCode(person), markdown.InlineCode(escapeInvisible(q.Prompt)))
	if q.Project != "" {
		onBehalf = joinParagraphs(fmt.Sprintf(phrases.Checkout.OnProject, markdown.InlineCode(q.Project)), onBehalf)
	}
	asked.body = joinParagraphs(onBehalf, text)
	for _, admin := range q.By {
		direct := Destination{Channel: q.To.Channel, Account: q.To.Account, Address: message.Address{Chat: admin}}
		s.showQuestion(q, &direct, asked)
	}
}

// A questionText is a question as one chat gets it.
type questionText struct {
	body, footer string
	buttons      []message.Button
	whole        *message.File
}

func (s *State) showQuestion(q *Question, to *Destination, text questionText) {
	extras := Extras{Footer: text.footer}
	if text.buttons != nil {
		extras.Buttons, extras.Caption = text.buttons, fmt.Sprintf(s.Env.Phrases.QuestionCaption, q.ID)
	}
	s.post(to, joinParagraphs(text.body, text.footer), extras)
	q.Posts = append(q.Posts, Post{s.change.Messages[len(s.change.Messages)-1].ID, *to})
	if text.whole != nil {
		s.post(to, formatDetail(q.Format, q.Detail), Extras{File: text.whole, OrText: true})
	}
}

func (s *State) howToAnswer(q *Question) string {
	phrases := s.Env.Phrases
	format := phrases.HowToAnswer
	switch {
	case q.Kind == Approval || q.Format == trace.MarkdownFormat:
		format = phrases.HowToAllow
	case q.Kind == Permission:
		format = phrases.HowToPermit
	case q.Multiple:
		format = phrases.HowToPickSeveral
	case len(q.Choices) > 0:
		format = phrases.HowToPick
	}
	if q.FreeText && len(q.Choices) > 0 {
		format += phrases.OrOwnWords
	}
	return fmt.Sprintf(format, q.ID)
}

func (s *State) buttons(q *Question) (buttons []message.Button) {
	phrases := s.Env.Phrases
	allow := message.Button{Label: phrases.Allow, Value: "/allow " + q.ID}
	deny := message.Button{Label: phrases.Deny, Value: "/deny " + q.ID}
	switch {
	case q.Kind == Approval || q.Format == trace.MarkdownFormat:
		return []message.Button{allow, deny}
	case q.Kind == Permission:
		return []message.Button{allow, {Label: phrases.AllowForRun, Value: allow.Value + " run"}, deny}
	case len(q.Choices) > message.MaxButtons:
		return nil
	}
	for i, choice := range q.Choices {
		label, number := strings.Join(strings.Fields(escapeInvisible(choice.Label)), " "), q.Choices.Number(i)
		if label == "" || utf8.RuneCountInString(label) > message.MaxLabel { // the number tells similar labels apart
			label = fmt.Sprintf("%.*s…", message.MaxLabel-1, number+". "+label)
		}
		buttons = append(buttons, message.Button{Label: label, Value: "/answer " + q.ID + " " + number})
	}
	return buttons
}

func listChoices(choices trace.Choices) string {
	lines := choices.Lines()
	for i, line := range lines {
		if lines[i] = strings.Join(strings.Fields(line), " "); line[0] == '#' {
			lines[i] = "- " + lines[i]
		}
	}
	return strings.Join(lines, "\n")
}

// postClosed shows how a question has ended, in place of its buttons. A chat that waits for the admins is told
// even if its messages cannot be edited.
func (s *State) postClosed(q *Question, agentWaits bool) {
	own := s.Run.Origin.ReplyTo
	mustTell := q.Forwarded && agentWaits && own.SameThread(q.To)
	verdict := func(to *Destination) string {
		if q.Status == Expired && mustTell {
			return s.Env.Phrases.NobodyAnswered
		}
		return s.verdict(q, to)
	}
	told := false
	for _, post := range q.Posts {
		m := Message{ID: post.ID + ReplacementSuffix, Run: s.Run.ID, To: post.To, Text: verdict(&post.To), Extras: Extras{Replaces: post.ID}}
		if mustTell && own.SameThread(&post.To) {
			m.ID, m.OrText, told = s.nextMessageID(), true, true
		}
		s.change.Messages = append(s.change.Messages, m)
	}
	if mustTell && !told {
		s.post(own, verdict(own), Extras{})
	}
}

func (s *State) verdict(q *Question, to *Destination) string {
	const maxQuote = 80
	phrases, by := s.Env.Phrases, markdown.InlineCode(s.Env.nameOf(identity.ParsePerson(q.AnsweredBy)))
	switch {
	case q.Status == Expired:
		return phrases.NoLongerOpen
	case q.Status == Allowed && string(q.Answer) == `"allow_run"`:
		return fmt.Sprintf(phrases.AllowedForRunBy, by)
	case q.Status == Allowed:
		return fmt.Sprintf(phrases.AllowedBy, by)
	case q.Status == Denied && q.Reason != "" && !s.Env.IsPublic(to):
		return fmt.Sprintf(phrases.DeniedBecause, by, markdown.InlineCode(redact.Excerpt(q.Reason, maxQuote)))
	case q.Status == Denied && q.Kind == InputRequest:
		return fmt.Sprintf(phrases.SkippedBy, by)
	case q.Status == Denied:
		return fmt.Sprintf(phrases.DeniedBy, by)
	case q.Picked != nil:
		return fmt.Sprintf(phrases.PickedBy, by, markdown.InlineCode(redact.Excerpt(q.labels(q.Picked), maxQuote)))
	}
	return fmt.Sprintf(phrases.AnsweredBy, by) // words that were given elsewhere may be private
}
