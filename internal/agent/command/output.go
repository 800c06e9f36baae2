package command

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

// An outputParser converts a program's output into events. Its Write method never fails.
type output interface {
	io.Writer
	// end emits any buffered output, and reports how the output ended.
	end() ending
}

func newOutput(format string, host agent.Host) output {
	if format == Text {
		return &plainText{host: host}
	}
	return &jsonLines{dialect: dialectNamed(format), transcript: transcript{host: host}}
}

// An outputResult says how the turn ended, according to the program's output.
type ending struct {
	// unfinished means that the output had events, but not the final event.
	unfinished bool
	// failure is the error that the program reported, or the reason why its output could not be parsed.
	failure string
}

// turnError returns nil if both the output and the exit status show success, and otherwise an error.
func (a *Agent) conclude(end ending, exit proc.Exit, stderr string) error {
	var problem string
	switch {
	case end.failure != "" && exit.Code == 0:
		problem = "failed: " + clip(end.failure)
	case end.failure != "":
		problem = fmt.Sprintf("failed (%s): %s", exit.Status, clip(end.failure))
	case end.unfinished:
		problem = fmt.Sprintf("ended before it had finished its answer (%s)", exit.Status)
	case exit.Code != 0:
		problem = fmt.Sprintf("failed (%s)", exit.Status)
	default:
		return nil
	}
	err := errors.New(a.name() + " " + problem + quoteStderr(stderr))
	if exit.Code < 0 || end.unfinished && end.failure == "" {
		return agent.Mark(err, agent.ErrCutOff)
	}
	return err
}

func quoteStderr(tail string) string {
	if tail == "" {
		return ""
	}
	return "\nIts standard error: " + tail
}

// maxQuote is how many bytes of the program's own words go into an error or a note.
const maxQuote = 1 << 10

// clip cuts at a space, since half a word could be half a secret, which no mask would match.
func clip(text string) string {
	if len(text) <= maxQuote {
		return text
	}
	return text[:strings.LastIndexAny(text[:maxQuote], " \n\"")+1] + "…"
}
