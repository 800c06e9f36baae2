package redact

// A Stream masks text that arrives in pieces. Wherever the text is split, the joined results of Write and
// Flush equal the result of Redactor.String for the whole text. It is not safe for concurrent use.
type Stream struct {
	redactor *Redactor
	held     pending
}

// Stream returns a Stream for a new text.
func (r *Redactor) Stream() *Stream { return &Stream{redactor: r} }

// Write adds a piece and returns the text that is safe to show. It holds back only a suffix that could be the
// start of a secret.
func (s *Stream) Write(piece string) (safe string) {
	s.held.text += piece
	safe, s.held = s.redactor.mask(s.held, true)
	return safe
}

// Peek returns what Flush would return, without ending the text.
func (s *Stream) Peek() string {
	safe, _ := s.redactor.mask(s.held, false)
	return safe
}

// Flush ends the text and returns what was held back. The Stream can then be used for another text.
func (s *Stream) Flush() (safe string) {
	safe, s.held = s.redactor.mask(s.held, false)
	return safe
}
