package command

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"errand/internal/agent"
	"errand/internal/host/proc"
	"errand/internal/text/decode"
)

// An outputParser converts a program's output into events. Its Write method never fails.
type outputParser interface {
	io.Writer
	// end emits any buffered output, and reports how the output ended.
	end() outputResult
}

func newOutputParser(format string, host agent.Host, resumed bool) outputParser {
	if format == Text {
		return &plainText{host: host}
	}
	return &jsonLines{dialect: dialects[format], transcript: transcript{host: host, resumed: resumed}}
}

// An outputResult says how the turn ended, according to the program's output.
type outputResult struct {
	// unfinished means that the output had events, but not the final event.
	unfinished bool
	// failure is the error that the program reported, or the reason why its output could not be parsed.
	failure string
}

// turnError returns nil if both the output and the exit status show success, and otherwise an error.
func (a *Agent) turnError(end outputResult, exit proc.Exit, stderr string) error {
	var problem string
	switch {
	case end.failure != "" && exit.Code == 0:
		problem = "failed: " + agent.Truncate(end.failure)
	case end.failure != "":
		problem = fmt.Sprintf("failed (%s): %s", exit.Status, agent.Truncate(end.failure))
	case end.unfinished:
		problem = fmt.Sprintf("ended before it had finished its answer (%s)", exit.Status)
	case exit.Code != 0 || exit.Stopped:
		problem = fmt.Sprintf("failed (%s)", exit.Status)
	default:
		return nil
	}
	err := errors.New(a.name() + " " + problem + agent.QuoteStderr(stderr))
	if exit.Code < 0 || exit.Stopped || end.unfinished && end.failure == "" {
		return agent.Mark(err, agent.ErrCutOff)
	}
	return err
}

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
