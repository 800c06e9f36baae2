package runner

import (
	"io"
	"strings"

	"errand/internal/core/trace"
	"errand/internal/host/proc"
	"errand/internal/text/decode"
	"errand/internal/text/redact"
)

const (
	// maxProgressLine is how much of a command's latest line a chat shows, and maxOpenLine how much of it is kept, in bytes.
	maxProgressLine = 120
	maxOpenLine     = 1 << 10
)

// A liveOutput passes one stream of a command to the trace while the command runs, and its latest line to the chat.
type liveOutput struct {
	attempt *attempt
	stream  string
	mask    *redact.Stream
	// line is the start of the line that is being written.
	line string
}

// newLiveOutput returns a writer for the stream "stdout" or "stderr", and a function to call at its end.
func (a *attempt) newLiveOutput(stream string) (_ io.Writer, flush func()) {
	o := &liveOutput{attempt: a, stream: stream, mask: a.deps.Redactor.Stream()}
	decoder := decode.OutputWriter(o)
	return decoder, func() {
		_ = decoder.Close() // Write never fails
		o.show(o.mask.Flush())
	}
}

func (o *liveOutput) Write(text []byte) (int, error) {
	// Without its NULs, a secret in UTF-16 that has no byte order mark is masked too.
	o.show(o.mask.Write(strings.ReplaceAll(string(text), "\x00", "")))
	return len(text), nil
}

func (o *liveOutput) show(text string) {
	a := o.attempt
	if text == "" || a.isHandedOver() {
		return
	}
	a.record(trace.Output, trace.Detail{Kind: o.stream, Text: text})
	if a.run.Origin.ReplyTo == nil {
		return
	}
	text = o.line + text
	o.line = lastLine(text)
	o.line = o.line[:min(len(o.line), maxOpenLine)]
	latest := lastLine(strings.TrimRight(text, " \t\r\n"))
	if latest = strings.TrimSpace(proc.StripControls(latest[:min(len(latest), maxOpenLine)])); latest != "" {
		a.deps.Outbox.Preview(a.job.id, "", a.task.Path+": "+redact.Excerpt(latest, maxProgressLine))
	}
}

// lastLine also takes a carriage return as the end of a line, as progress bars use it.
func lastLine(text string) string { return text[strings.LastIndexAny(text, "\r\n")+1:] }
