package editor

import (
	"slices"
	"strings"
)

// maxHistory is how many earlier drafts are kept.
const maxHistory = 500

// A history holds the earlier drafts, oldest first.
type history struct {
	texts []string
	// offset counts the steps back to the text that is shown. draft saves the text that was being written
	// before the first step.
	offset int
	draft  string
}

func (h *history) add(text string) {
	h.offset = 0
	if strings.TrimSpace(text) != "" {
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

// move returns the next older text if by is -1, or the next newer text if by is 1. It returns false if there
// is no such text.
func (h *history) move(by int, shown string) (text string, ok bool) {
	offset := h.offset - by
	if offset < 0 || offset > len(h.texts) {
		return "", false
	}
	if h.offset == 0 {
		h.draft = shown
	}
	h.offset = offset
	if offset == 0 {
		return h.draft, true
	}
	return h.texts[len(h.texts)-offset], true
}
