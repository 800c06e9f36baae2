package runner

import (
	"bytes"
	"slices"

	"errand/internal/storage/blob"
	"errand/internal/text/markdown"
)

// SaveFile stores a file of a remote agent. A chat gets it with the answer, and anyone else gets its path.
func (h *turnHost) SaveFile(name string, data []byte) (mention string, err error) {
	if len(h.files) >= blob.MaxCount {
		return "", errTooManyFiles
	}
	_, stored, err := h.deps.Files.Put(h.run.Origin.Person(), name, &secretGuard{from: bytes.NewReader(data), mask: h.deps.Redactor.Stream()})
	if err != nil {
		return "", err
	}
	if !slices.Contains(h.files, stored) {
		h.files = append(h.files, stored)
	}
	if h.isTurn && h.run.Origin.ReplyTo != nil {
		return "📎 " + markdown.InlineCode(stored.Name), nil
	}
	return "📎 " + markdown.InlineCode(stored.Path), nil
}
