package runner

import (
	"io"
	"strings"

	"errand/internal/core/trace"
	"errand/internal/text/decode"
	"errand/internal/text/printable"
	"errand/internal/text/redact"
)

// maxProgressLine is how many characters of a command's latest line are passed to the chat.
const maxProgressLine = 120

// A liveOutput passes one stream of a command to the trace while the command runs, and its latest line to the chat.
type liveOutput struct {
	attempt *attempt
	stream  string
	escapes printable.EscapeFilter
	mask    *redact.Stream
	tail    printable.Tail
}

// newLiveOutput returns a writer for the stream "stdout" or "stderr", and a function to call at its end.
func (a *attempt) newLiveOutput(stream string) (_ io.Writer, flush func()) {
	o := &liveOutput{attempt: a, stream: stream, mask: a.deps.Redactor.Stream(), tail: printable.Tail{Limit: 3}}
	decoder := decode.OutputWriter(o)
	return decoder, func() {
		_ = decoder.Close() // Write never fails
		o.show(o.mask.Flush())
	}
}

func (o *liveOutput) Write(text []byte) (int, error) {
	// A color code in the middle of a secret would hide it from the mask, and so would the NULs of UTF-16.
	o.show(o.mask.Write(o.escapes.Write(strings.ReplaceAll(string(text), "\x00", ""))))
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
	o.tail.Add(text)
	if line := o.tail.LastLine(); line != "" {
		a.deps.Outbox.Preview(a.job.id, "", a.task.Path+": "+redact.Excerpt(line, maxProgressLine))
	}
}
