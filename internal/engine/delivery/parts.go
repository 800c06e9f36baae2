package delivery

import (
	"fmt"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

const (
	// labelRoom is kept free in each part for the label of a repeat. Changing it changes where the
	// texts that are being delivered are cut.
	labelRoom = 128
	// MaxParts is how many messages one text may become.
	MaxParts = 64
)

// Fits reports whether all of a text would be shown.
func Fits(text string, limits channel.Limits) bool { return len(cut(text, limits)) <= MaxParts }

func cut(text string, limits channel.Limits) []string {
	return markdown.Split(text, limits.MaxSize-labelRoom, limits.Size)
}

// A part is one of the messages that a delivery becomes.
type part struct {
	text    string
	buttons []channel.Button
	file    *channel.File
	// apart means that it cannot go in a bubble.
	apart bool
}

// split cuts a due item into parts, once.
func (d *item) split() {
	if d.parts != nil || d.Live {
		return
	}
	if d.File != nil {
		d.parts = []part{d.filePart()}
		return
	}
	r := d.lane.route
	texts := cut(d.Text, r.Limits)
	if len(texts) > MaxParts {
		texts = append(texts[:MaxParts-1], fmt.Sprintf(r.Phrases.TooManyParts, d.Run))
	}
	d.parts = make([]part, len(texts))
	for i, text := range texts {
		d.parts[i].text = text
	}
	switch {
	case d.Buttons == nil || len(texts) == 0:
	case r.Buttons == channel.ButtonsInline:
		d.parts[len(texts)-1].buttons = d.Buttons
	case r.Buttons == channel.ButtonsSeparate:
		d.parts = append(d.parts, part{text: d.Caption, buttons: d.Buttons, apart: true})
	}
}

// filePart is the file or, if the platform will not take it, a notice.
func (d *item) filePart() part {
	p, r := &d.Progress, d.lane.route
	switch {
	case p.FileRefused != "":
	case r.MaxFile == 0:
		p.FileRefused = "this channel cannot send files"
	case d.File.Size > r.MaxFile:
		p.FileRefused = fmt.Sprintf("it is over this channel's limit of %.3g MiB", float64(r.MaxFile)/(1<<20))
	default:
		return part{file: d.File, apart: true}
	}
	return part{text: fmt.Sprintf(r.Phrases.FileNotSent, markdown.InlineCode(d.File.Name), markdown.InlineCode(fmt.Sprintf("%.300s", p.FileRefused)))}
}

// part returns the current part, which is the zero value for an item that is live or has none left.
func (d *item) part() part {
	if d.split(); d.Progress.Part < len(d.parts) {
		return d.parts[d.Progress.Part]
	}
	return part{}
}

// content is the current part's, with a label if the chat may have it already. Text that goes plain
// after a refusal goes without its buttons.
func (d *item) content() channel.Content {
	current, p := d.part(), &d.Progress
	if current.apart || current.text == "" {
		return channel.Content{Markdown: current.text, Plain: true, Buttons: current.buttons}
	}
	content := channel.Content{Markdown: current.text, Plain: p.Plain}
	if !p.Plain {
		content.Buttons = current.buttons
	}
	if p.PossibleCopies > 0 {
		content.Markdown = d.lane.route.Phrases.PossibleRepeat + "\n\n" + content.Markdown
	}
	return content
}

// file is the current part's, with the label of a repeat in its name.
func (d *item) file() *channel.File {
	file := d.part().file
	if file != nil && d.Progress.PossibleCopies > 0 {
		file = new(*file)
		file.Name = d.lane.route.Phrases.RepeatedFile + file.Name
	}
	return file
}
