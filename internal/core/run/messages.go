package run

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"errand/internal/core/flow"
	"errand/internal/core/message"
	"errand/internal/core/trace"
	"errand/internal/text/markdown"
)

// SilentAnswer is what a scheduled run answers when it has nothing to report.
const SilentAnswer = "[SILENT]"

// isSilent reports whether an answer is SilentAnswer as models write it: in any letter case, in emphasis, code or
// quotes, or as the last line after a short remark.
func isSilent(answer string) bool {
	const decoration, maxRemark = " \t\r\n*_`\"'“”.。", 200
	answer = strings.Trim(answer, decoration)
	start := strings.LastIndexByte(answer, '\n') + 1
	marker := strings.ToUpper(strings.Trim(answer[start:], decoration))
	return start <= maxRemark && (marker == SilentAnswer || marker == "【SILENT】") || answer == "SILENT"
}

// A Message is what a run sends to a chat. A live message has no text yet: it shows the run's progress until
// a later Message with the same ID closes it.
type Message struct {
	ID   string
	Run  string
	To   Destination
	Live bool
	// Text is the file's name if File is set, unless OrText is set too.
	Text string
	Extras
}

// Extras are the optional parts of a Message.
type Extras struct {
	Buttons []message.Button `json:"buttons,omitempty"`
	// Caption is the line of text that goes with the buttons if they must be sent separately.
	Caption string        `json:"caption,omitempty"`
	File    *message.File `json:"file,omitempty"`
	// OrText means that the message's text is sent if the platform does not take the File, or cannot do the
	// edit of Replaces.
	OrText bool `json:"or_text,omitempty"`
	// Folded is the length of the start of the text that a platform may fold away.
	Folded int `json:"folded,omitempty"`
	// Footer is the end of a question's text, which says how to answer.
	Footer string `json:"footer,omitempty"`
	// Replaces is the id of a message with a Footer. This message's text takes the place of that Footer and of the
	// buttons.
	Replaces string `json:"replaces,omitempty"`
	// Asks means that the run waits for the answer to a question.
	Asks bool `json:"asks,omitempty"`
}

// A Reply is a turn's answer as it is sent to the chat, if that differs from the turn's output.
type Reply struct {
	Text  string
	Files []message.File
	// Folded is as in Extras. It covers what the agent said before its last tool call.
	Folded int
}

// MessageID returns the id of a run's nth message. The ids sort in the order of n.
func MessageID(runID string, n int) string {
	digits := strconv.Itoa(n)
	return fmt.Sprintf("%s-%c%s", runID, 'l'+len(digits), digits) // m1 to m9, n10 to n99, and so on
}

func (s *State) nextMessageID() string {
	s.Run.Metadata.Messages++
	return MessageID(s.Run.ID, s.Run.Metadata.Messages)
}

// openReply opens a live message in the run's chat, unless one is already open.
func (s *State) openReply() {
	if to := s.Run.Origin.ReplyTo; to != nil && s.Run.Metadata.Reply == "" && s.Run.Origin.Schedule == nil && s.Run.Origin.LateOutput == "" {
		s.Run.Metadata.Reply = s.nextMessageID()
		s.change.Messages = append(s.change.Messages, Message{ID: s.Run.Metadata.Reply, Run: s.Run.ID, To: *to, Live: true})
	}
}

// post sends text to a chat, unless to is nil. In the run's own chat it closes the live message, so that
// messages stay in order and no stream stays open while the run waits for a person.
func (s *State) post(to *Destination, text string, extras Extras) {
	if to == nil {
		return
	}
	extras.Asks = len(s.questions) > 0
	msg := Message{Run: s.Run.ID, To: *to, Text: text, Extras: extras}
	if to == s.Run.Origin.ReplyTo {
		msg.ID, s.Run.Metadata.Reply = s.Run.Metadata.Reply, ""
	}
	if msg.ID == "" {
		msg.ID = s.nextMessageID()
	}
	s.change.Messages = append(s.change.Messages, msg)
}

// destination returns the chat that value names. The default is the run's own chat, which may be nil.
func (s *State) destination(exprScope scope, value *flow.Value) (*Destination, error) {
	own := s.Run.Origin.ReplyTo
	if value == nil {
		return own, nil
	}
	name, err := exprScope.evalText(value)
	if err != nil {
		return nil, err
	}
	if own != nil && name == own.String() {
		return own, nil
	}
	return s.Env.Destination(name)
}

func (s *State) send(n *node, action *flow.Send) error {
	exprScope := scope{s, n}
	text, err := exprScope.evalText(action.Text)
	if err != nil {
		return err
	}
	to, err := s.destination(exprScope, action.To)
	if err != nil {
		return err
	}
	files, err := exprScope.attached(n.def.Attach)
	if err != nil {
		return err
	}
	detail, hasText := trace.Detail{Text: text}, strings.TrimSpace(text) != ""
	if hasText {
		s.post(to, text, Extras{})
	}
	if detail.Paths = s.sendFiles(to, files); to != nil && (hasText || len(files) > 0) {
		detail.To = to.String()
	}
	s.record(trace.Message, n.Path, detail)
	s.end(n, Outcome{Status: Succeeded})
	return nil
}

// withScheduleName puts the schedule's name above a notice, if a schedule started the run.
func (s *State) withScheduleName(notice string) string {
	if schedule := s.Run.Origin.Schedule; schedule != nil {
		return joinParagraphs(fmt.Sprintf(s.Env.Phrases.FromSchedule, markdown.InlineCode(schedule.Name)), notice)
	}
	return notice
}

// postOutcome sends the run's last message. A flow without output only closes its live message, if any.
func (s *State) postOutcome() {
	meta, to := &s.Run.Metadata, s.Run.Origin.ReplyTo
	if s.Run.Origin.Schedule != nil && s.Run.Status == Succeeded {
		meta.Silent = meta.Silent || isSilent(chatText(s.Run.Output))
	}
	if s.Run.Origin.LateOutput != "" && s.Run.Status == Succeeded {
		meta.Silent = chatText(s.Run.Output) == ""
	}
	if to == nil || meta.Silent {
		return
	}
	phrases, isTurn := s.Env.Phrases, s.Run.Flow == ""
	var reply Reply
	switch {
	case s.Run.Status == Cancelled:
		reply.Text = s.withScheduleName(phrases.Cancelled)
	case s.Run.Status == Failed && s.Env.IsPublic(to):
		reply.Text = s.withScheduleName(fmt.Sprintf(phrases.FailedInPublic, s.Run.ID))
	case s.Run.Status == Failed:
		reply.Text = s.withScheduleName(fmt.Sprintf(phrases.Failed, s.Run.ID)) + "\n" + markdown.CodeBlock(phrases.Translate(s.Run.Error))
		if last := s.root.lastChild(); isTurn && last != nil && last.agent() != "" {
			reply.Text = joinParagraphs(chatText(last.Output), reply.Text)
		}
	case s.reply != nil:
		reply = *s.reply
	case isTurn && s.root.lastChild().Status == Succeeded:
		reply.Text = cmp.Or(chatText(s.Run.Output), s.withScheduleName(phrases.NoAnswer))
	default:
		reply.Text = chatText(s.Run.Output)
	}
	if meta.Reply != "" {
		reply.Text = cmp.Or(reply.Text, phrases.Done)
	}
	if s.footer != "" {
		reply.Text = joinParagraphs(reply.Text, s.footer)
	}
	s.postReply(reply)
}

// postReply sends a reply to the run's own chat. If a live message is open, the reply must have text, because
// a file cannot close a live message.
func (s *State) postReply(reply Reply) {
	to := s.Run.Origin.ReplyTo
	if reply.Text != "" {
		s.post(to, reply.Text, Extras{Folded: reply.Folded})
	}
	for _, file := range reply.Files {
		s.post(to, file.Name, Extras{File: &file})
	}
}

func chatText(output []byte) string {
	data := new(lazyJSON).decode(output)
	if text, ok := data.(string); ok || data == nil {
		if strings.TrimSpace(text) == "" {
			return ""
		}
		return text
	}
	return markdown.CodeBlock(string(output))
}

func joinParagraphs(first, second string) string {
	if first == "" {
		return second
	}
	return first + "\n\n" + second
}
