package runner

import (
	"fmt"
	"strings"
	"sync"

	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// A turnAnswer is what an agent has said so far, and how much of that its chat has. It is safe for concurrent
// use, because questions arrive in other goroutines than text.
type turnAnswer struct {
	mu   sync.Mutex
	text trace.Answer
	// sent is the length of the start of the text that went to the chat ahead of a question.
	sent int
}

func (a *turnAnswer) startTool() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.text.StartTool()
}

func (a *turnAnswer) add(piece string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if added, replaced := a.text.Add(piece); replaced {
		a.sent = min(a.sent, len(a.text.String())-len(added))
	}
}

// read returns the whole answer, its last section, and the part that the chat does not have.
func (a *turnAnswer) read() (whole, last, unsent string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	whole = a.text.String()
	if unsent = whole[a.sent:]; a.sent > 0 {
		unsent = strings.TrimLeft(unsent, "\r\n")
	}
	return whole, a.text.Last(), unsent
}

// unsent returns what the chat does not have, without an announcement at its end.
func (a *turnAnswer) unsent() (text string, markSent func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	kept := a.text.Kept()
	return strings.Trim(kept[min(a.sent, len(kept)):], "\r\n"), func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if strings.HasPrefix(a.text.String(), kept) {
			a.sent = max(a.sent, len(kept))
		}
	}
}

func (a *turnAnswer) reset() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.text, a.sent = trace.Answer{}, 0
}

func (h *turnHost) addText(text string) {
	if text == "" || h.overflow != nil {
		return
	}
	h.record(trace.Text, trace.Detail{Text: text})
	if whole, _, _ := h.answer.read(); len(whole)+len(text) > run.MaxOutput {
		h.overflow = fmt.Errorf("the answer is over the limit of %d MiB; have the agent write it to a file", run.MaxOutput>>20)
		h.stop(h.overflow)
		return
	}
	h.answer.add(text)
	h.afterTool = false
	h.preview()
}

// startTool ends a section of the answer.
func (h *turnHost) startTool() {
	h.flush()
	h.answer.startTool()
	h.afterTool = true
}

// startMessage keeps a blank line between two messages.
func (h *turnHost) startMessage() {
	h.flush()
	if _, last, _ := h.answer.read(); !h.afterTool {
		h.addText(trace.ParagraphBreak(last))
	}
}

// output returns the answer to the prompts so far. A person gets all that the agent has said. A flow or a check
// reads the answer as data, and gets only the last section.
func (h *turnHost) output(checked bool) string {
	h.flush()
	whole, last, _ := h.answer.read()
	if checked || !h.isTurn || strings.TrimSpace(last) == run.SilentAnswer {
		return last
	}
	return whole
}
