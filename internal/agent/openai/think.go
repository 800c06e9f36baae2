package openai

import (
	"strings"

	"errand/internal/agent"
)

// thinkTags are the names of the tags in which models write their reasoning, if the server does not take it out.
var thinkTags = []string{"think", "thinking", "thought", "seed:think"}

const (
	loneCloser = "</think>"
	// maxBlank is how much white space at the start of an answer is held back, because a tag may follow.
	maxBlank = 64
)

// A thinkFilter is a host that turns the text between think tags into thoughts. A tag counts only at the start
// of a line, and outside code.
type thinkFilter struct {
	agent.Host
	// mayStartInside means that a closing tag without an opening tag ends a thought. Some chat templates put the
	// opening tag into the prompt.
	mayStartInside bool
	// spoke means that the model has sent something.
	spoke bool

	pending string // it may be the start of a tag
	closer  string // the tag that ends the current thought, or ""
	// thought is the current thought, and text the answer so far.
	thought, text strings.Builder
	// backticks and tildes count those of the text, which open and close code.
	backticks, tildes int
	afterThought      bool
}

func (f *thinkFilter) Observe(event agent.Event) {
	switch e := event.(type) {
	case agent.Text:
		f.spoke, f.pending = true, f.pending+string(e)
		for more := true; more && f.pending != ""; {
			more = f.advance()
		}
		return
	case agent.Thought:
		f.spoke, f.mayStartInside = true, false
	case agent.ToolStarted, agent.MessageStarted:
		f.spoke = true
		f.flush()
	case agent.Usage:
		f.flush()
	}
	f.Host.Observe(event)
}

// flush emits what is held back. A thought that was never closed may be the answer, so it becomes text too.
func (f *thinkFilter) flush() {
	if f.closer != "" {
		f.closer, f.pending = "", f.thought.String()+f.pending
	}
	f.emitText(len(f.pending))
}

// advance handles the start of the pending text. It returns false if it needs more text for that.
func (f *thinkFilter) advance() bool {
	if f.closer != "" {
		return f.advanceThought()
	}
	start := strings.IndexByte(f.pending, '<')
	if start < 0 {
		start = len(f.pending)
	}
	isFirst := f.text.Len() == 0 && start <= maxBlank && strings.TrimSpace(f.pending[:start]) == ""
	if start > 0 && !isFirst {
		f.emitText(start)
		return true
	}
	rest, before := f.pending[start:], f.text.String()
	if isFirst || strings.HasSuffix(before, "\n") && f.backticks%2 == 0 && f.tildes/3%2 == 0 {
		for _, name := range thinkTags {
			if after, found := strings.CutPrefix(rest, "<"+name+">"); found {
				f.pending, f.closer, f.mayStartInside = after, "</"+name+">", false
				f.thought.Reset()
				return true
			} else if strings.HasPrefix("<"+name+">", rest) {
				return false
			}
		}
	}
	if f.mayStartInside && strings.HasPrefix(loneCloser, rest[:min(len(rest), len(loneCloser))]) {
		if len(rest) < len(loneCloser) {
			return false
		}
		// In prose about the tag, a space or a quote comes before it.
		isProse := f.backticks%2 == 1 || strings.TrimRight(before, " \t\"'`") != before || strings.Contains(before, "<think>")
		if f.mayStartInside = false; !isProse {
			f.retract()
			f.pending = rest[len(loneCloser):]
			return true
		}
	}
	f.emitText(start + 1)
	return true
}

func (f *thinkFilter) advanceThought() bool {
	thought, after, closed := strings.Cut(f.pending, f.closer)
	if i := strings.LastIndexByte(thought, '<'); !closed && i >= 0 && strings.HasPrefix(f.closer, thought[i:]) {
		thought, after = thought[:i], thought[i:]
	}
	if f.pending = after; thought != "" {
		f.thought.WriteString(thought)
		f.Host.Observe(agent.Thought(thought))
	}
	if closed {
		f.closer, f.afterThought = "", true
	}
	return closed
}

// retract reports that the text so far was a thought.
func (f *thinkFilter) retract() {
	if f.text.Len() > 0 {
		f.Host.Observe(agent.TextRetracted{})
		f.Host.Observe(agent.Thought(f.text.String()))
	}
	f.text.Reset()
	f.backticks, f.tildes, f.afterThought = 0, 0, true
}

// emitText emits the first n bytes of the pending text.
func (f *thinkFilter) emitText(n int) {
	text := f.pending[:n]
	if f.pending = f.pending[n:]; f.afterThought {
		text = strings.TrimLeft(text, " \r\n")
	}
	if text != "" {
		f.afterThought = false
		f.backticks += strings.Count(text, "`")
		f.tildes += strings.Count(text, "~")
		f.text.WriteString(text)
		f.Host.Observe(agent.Text(text))
	}
}
