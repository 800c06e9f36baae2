package command

import (
	"errors"
	"fmt"
	"io"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

// An outputParser converts a program's output into events. Its Write method never fails.
type outputParser interface {
	io.Writer
	// end emits any buffered output, and reports how the output ended.
	end() outputResult
}

func newOutputParser(format string, host agent.Host) outputParser {
	if format == Text {
		return &plainText{host: host}
	}
	return &jsonLines{dialect: dialectByName(format), transcript: transcript{host: host}}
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
	case exit.Code != 0:
		problem = fmt.Sprintf("failed (%s)", exit.Status)
	default:
		return nil
	}
	err := errors.New(a.name() + " " + problem + agent.QuoteStderr(stderr))
	if exit.Code < 0 || end.unfinished && end.failure == "" {
		return agent.Mark(err, agent.ErrCutOff)
	}
	return err
}
