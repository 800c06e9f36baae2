package editor

import (
	"slices"
	"strings"
)

// maxHistory is how many earlier drafts are kept.
const maxHistory = 500

// A history is the earlier drafts, oldest first.
type history struct {
	texts []string
	// back is how far back the shown one lies, and draft what was being written before the first step.
	back  int
	draft string
}

func (h *history) add(text string) {
	if h.back = 0; strings.TrimSpace(text) != "" {
		h.texts = append(slices.DeleteFunc(h.texts, func(old string) bool { return old == text }), text)
		h.texts = h.texts[max(0, len(h.texts)-maxHistory):]
	}
}

func (h *history) prepend(texts []string) {
	for _, text := range slices.Backward(texts) {
		if text != "" && len(h.texts) < maxHistory && !slices.Contains(h.texts, text) {
			h.texts = slices.Insert(h.texts, 0, text)
		}
	}
}

// step returns the text that is older, for -1, or newer than the shown one, if there is such a text.
func (h *history) step(by int, shown string) (text string, ok bool) {
	back := h.back - by
	if back < 0 || back > len(h.texts) {
		return "", false
	}
	if h.back == 0 {
		h.draft = shown
	}
	if h.back = back; back == 0 {
		return h.draft, true
	}
	return h.texts[len(h.texts)-back], true
}
