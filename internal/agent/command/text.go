package command

import (
	"bytes"
	"unicode/utf8"

	"errand/internal/agent"
	"errand/internal/text/decode"
)

// plainText streams the whole output as the answer, without its final newline.
type plainText struct {
	host    agent.Host
	pending []byte // an incomplete character, or a newline that may end the output
}

func (p *plainText) Write(data []byte) (int, error) {
	p.pending = append(p.pending, data...)
	ready := p.pending[:completeLength(p.pending)]
	if len(ready) == len(p.pending) {
		ready = bytes.TrimSuffix(bytes.TrimSuffix(ready, []byte("\n")), []byte("\r"))
	}
	p.emit(ready)
	p.pending = append(p.pending[:0], p.pending[len(ready):]...)
	return len(data), nil
}

func (p *plainText) end() outputResult {
	if !bytes.HasSuffix(p.pending, []byte("\n")) {
		p.emit(p.pending)
	}
	return outputResult{}
}

func (p *plainText) emit(text []byte) {
	if len(text) > 0 {
		p.host.Observe(agent.Text(decode.Repair(string(text))))
	}
}

// completeLength returns the length of text without an incomplete UTF-8 sequence at its end.
func completeLength(text []byte) int {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			return i
		}
	}
	return len(text)
}
