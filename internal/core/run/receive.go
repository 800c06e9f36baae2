package run

import (
	"slices"
	"strings"

	"errand/internal/core/flow"
	"errand/internal/core/message"
	"errand/internal/core/trace"
	"errand/internal/text/markdown"
	"errand/internal/text/redact"
)

// A flow's expressions read the paths of its files, and a prompt holds the words of a voice message. So such a run
// gets a first step that downloads its attachments and transcribes them.
const (
	// receiveID is that step's id, which no flow file can use.
	receiveID   = "receive-files"
	receiveKind = "receive"
	// maxHeard is how many characters of a transcript are shown back to the speaker.
	maxHeard = 1000
)

// Receive is the action and the Task of that step.
type Receive struct {
	// Transcribe means that voice messages should become text. NeedsText means that the run cannot use them as files.
	Transcribe, NeedsText bool
}

// A Transcript is the text of a voice message.
type Transcript struct {
	Text string
	// Quoted means that the speaker is not the sender.
	Quoted bool
}

func isVoice(a message.Attachment) bool { return a.Voice }

// receiveStep returns the step that must come before those of f, or nil.
func (r *Run) receiveStep(f *flow.Flow) *flow.Step {
	attachments, isTurn := r.Origin.Attachments, r.Flow == ""
	if len(attachments) == 0 || isTurn && !slices.ContainsFunc(attachments, isVoice) {
		return nil
	}
	action := &Receive{Transcribe: r.Origin.Conversation != "", NeedsText: !isTurn && !f.TakesFiles}
	return &flow.Step{ID: receiveID, Kind: receiveKind, Action: action, Repeatable: new(true)}
}

// Attachments returns the run's attachments, except the voice messages that have become part of its text.
func (r *Run) Attachments() []message.Attachment {
	if !r.Metadata.Transcribed {
		return r.Origin.Attachments
	}
	return slices.DeleteFunc(slices.Clone(r.Origin.Attachments), isVoice)
}

// addTranscripts adds the words of voice messages to the run's text, and shows the chat what was heard.
func (s *State) addTranscripts(transcripts []Transcript) error {
	if len(transcripts) == 0 {
		return nil
	}
	var quoted, own, all string
	for _, t := range transcripts {
		if all = joinParagraphs(all, t.Text); t.Quoted {
			quoted += markdown.BlockQuote(t.Text) + "\n\n"
		} else {
			own = joinParagraphs(own, t.Text)
		}
	}
	text := s.Run.Text()
	if own != "" {
		text = joinParagraphs(strings.TrimSpace(strings.TrimSuffix(text, NoText)), own)
	}
	if heading, rest, found := strings.Cut(text, "\n\n"); found && quoted != "" && strings.HasPrefix(text, ">") {
		text, quoted = rest, heading+"\n"+quoted // The quotation continues the one that names its author.
	}
	if err := s.setText(quoted + text); err != nil {
		return err
	}
	s.Run.Metadata.Transcribed = true
	s.showHeard(all)
	return nil
}

// showHeard shows a transcript to the speaker, who can stop the run if it is wrong.
func (s *State) showHeard(text string) {
	if text != "" {
		s.record(trace.Note, "", trace.Detail{Text: "heard: " + text})
		s.post(s.Run.Origin.ReplyTo, "🎤 "+markdown.Escape(redact.Excerpt(text, maxHeard)), Extras{})
	}
}
