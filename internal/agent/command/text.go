package command

import (
	"bytes"
	"unicode/utf8"

	"errand/internal/agent"
	"errand/internal/text/decode"
)

// plainText streams the whole output as the answer, without its final newline.
type plainText struct {
	host agent.Host
	held []byte // an incomplete character, or a newline that may end the output
}

func (p *plainText) Write(data []byte) (int, error) {
	p.held = append(p.held, data...)
	ready := p.held[:wholeCharacters(p.held)]
	if len(ready) == len(p.held) {
		ready = bytes.TrimSuffix(bytes.TrimSuffix(ready, []byte("\n")), []byte("\r"))
	}
	p.say(ready)
	p.held = append(p.held[:0], p.held[len(ready):]...)
	return len(data), nil
}

func (p *plainText) end() ending {
	if !bytes.HasSuffix(p.held, []byte("\n")) {
		p.say(p.held)
	}
	return ending{}
}

func (p *plainText) say(text []byte) {
	if len(text) > 0 {
		p.host.Observe(agent.Text(decode.Repair(string(text))))
	}
}

// completeLength returns the length of text without an incomplete UTF-8 sequence at its end.
func wholeCharacters(text []byte) int {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			return i
		}
	}
	return len(text)
}
