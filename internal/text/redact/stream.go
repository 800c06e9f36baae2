package redact

// A Stream masks text that arrives in pieces. However the text is cut, the results of Write and
// Flush add up to what Redactor.String makes of the whole. It is not safe for concurrent use.
type Stream struct {
	redactor *Redactor
	held     pending
}

// Stream starts a new text.
func (r *Redactor) Stream() *Stream { return &Stream{redactor: r} }

// Write returns the text that is now safe to show. It holds back only an ending that could be the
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

// Flush ends the text and returns what was held back. The Stream is then ready for another.
func (s *Stream) Flush() (safe string) {
	safe, s.held = s.redactor.mask(s.held, false)
	return safe
}
