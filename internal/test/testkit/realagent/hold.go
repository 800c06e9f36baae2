package realagent

import (
	"bytes"
	"context"
)

// Hold returns a second URL for the model. There, each answer pauses before the chunk that contains mark,
// until release is called.
func (m *Model) Hold(mark string) (heldURL string, release func()) {
	m.t.Helper()
	held, release := context.WithCancel(m.t.Context())
	wait := func(line []byte) []byte {
		if bytes.Contains(line, []byte(mark)) {
			<-held.Done()
		}
		return line
	}
	return m.editAnswers(func(string, []byte) lineEditor { return wait }), release
}
