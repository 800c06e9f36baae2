package delivery

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"errand/internal/channel"
	"errand/internal/text/markdown"
	"errand/internal/text/redact"
)

const (
	// repeatLabelSize is the space that each part keeps free for the label of a repeat. Progress is stored by
	// part number, so changing this value moves the splits of texts that are half delivered at an upgrade.
	repeatLabelSize = 128
	// MaxParts is the maximum number of messages that one text is split into.
	MaxParts = 64
)

// Fits reports whether a text fits in MaxParts messages.
func Fits(text string, limits channel.Limits) bool { return len(splitText(text, limits)) <= MaxParts }

func splitText(text string, limits channel.Limits) []string {
	return markdown.Split(markdown.FormulasAsCode(text), limits.MaxSize-repeatLabelSize, limits.Size)
}

// A part is one of the platform messages that a delivery is split into.
type part struct {
	text    string
	buttons []channel.Button
	file    *channel.File
	// standalone means that the part cannot be sent in a bubble.
	standalone bool
}

// split divides a due message into parts, unless that has been done.
func (m *pendingMessage) split() {
	if m.parts != nil || m.Live {
		return
	}
	if m.File != nil {
		if m.parts = []part{m.filePart()}; m.Progress.FileRefused == "" || !m.OrText {
			return
		}
	}
	r := m.queue.route
	text := m.foldedText()
	if r.Public {
		text = hideFolders(text, r.PrivateFolders)
	}
	texts := splitText(text, r.Limits)
	if len(texts) > MaxParts {
		texts = append(texts[:MaxParts-1], fmt.Sprintf(r.Phrases.TooManyParts, m.Run))
	}
	m.parts = make([]part, len(texts))
	for i, text := range texts {
		m.parts[i].text = text
	}
	switch {
	case m.Buttons == nil || len(texts) == 0:
	case r.Buttons == channel.ButtonsInline:
		m.parts[len(texts)-1].buttons = m.Buttons
	case r.Buttons == channel.ButtonsSeparate:
		m.parts = append(m.parts, part{text: m.Caption, buttons: m.Buttons, standalone: true})
	}
}

// foldedText makes a quotation of a long start that may be folded, if the platform folds long quotations.
func (m *pendingMessage) foldedText() string {
	if !m.queue.route.FoldsQuotes || m.Folded > len(m.Text) || utf8.RuneCountInString(m.Text[:m.Folded]) < channel.LongQuote {
		return m.Text
	}
	return "> " + strings.ReplaceAll(strings.TrimSpace(m.Text[:m.Folded]), "\n", "\n> ") + "\n\n" + m.Text[m.Folded:]
}

// filePart returns the part that sends the file, or a notice if the platform does not accept the file.
func (m *pendingMessage) filePart() part {
	p, r := &m.Progress, m.queue.route
	switch {
	case p.FileRefused != "":
	case r.MaxFile == 0:
		p.FileRefused = "this channel cannot send files"
	case m.File.Size > r.MaxFile:
		p.FileRefused = fmt.Sprintf("it is over this channel's limit of %.3g MiB", float64(r.MaxFile)/(1<<20))
	default:
		return part{file: m.File, standalone: true}
	}
	return part{text: fmt.Sprintf(r.Phrases.FileNotSent, markdown.InlineCode(m.File.Name), markdown.InlineCode(redact.Excerpt(r.Phrases.Translate(p.FileRefused), 300)))}
}

// currentPart returns the part to send next. It returns the zero value if the message is live or fully sent.
func (m *pendingMessage) currentPart() part {
	m.split()
	if m.Progress.Part < len(m.parts) {
		return m.parts[m.Progress.Part]
	}
	return part{}
}

// content returns the current part's text and buttons, with a label if the chat may already have a copy. Text
// that is sent plain after a refusal has no buttons.
func (m *pendingMessage) content() channel.Content {
	current, p := m.currentPart(), &m.Progress
	if current.standalone || current.text == "" {
		return channel.Content{Markdown: current.text, Plain: true, Buttons: current.buttons}
	}
	content := channel.Content{Markdown: current.text, Plain: p.Plain}
	if !p.Plain {
		content.Buttons = current.buttons
	}
	if p.PossibleCopies > 0 {
		content.Markdown = m.queue.route.Phrases.PossibleRepeat + "\n\n" + content.Markdown
	}
	return content
}

// file returns the current part's file, with a label in its name if the chat may already have a copy.
func (m *pendingMessage) file() *channel.File {
	file := m.currentPart().file
	if file != nil && m.Progress.PossibleCopies > 0 {
		file = new(*file)
		file.Name = m.queue.route.Phrases.RepeatedFile + file.Name
	}
	return file
}
