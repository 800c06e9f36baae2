package openai

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxEventSize is the size limit of one event, and of an answer that is not streamed.
const maxEventSize = 16 << 20

var errTooLarge = fmt.Errorf("the server sent more than %d MiB in one piece", maxEventSize>>20)

// An event is one server-sent event. Its slices are valid until the next event is read.
type event struct {
	name, data []byte
}

// An eventReader parses server-sent events. It does not allocate after its buffers have grown.
// tmaxmax/go-sse v0.12.0 is not used: it took 2.3 s of CPU for one 15 MiB event that arrived in 32 KiB reads.
type eventReader struct {
	source           *bufio.Reader
	line, name, data []byte
	afterCR          bool // the last line ended in CR, so a following LF is skipped
	unread           bool // line belongs to the next event
}

// next returns the next event that has data. Some servers leave out the blank line after an event. So an event
// also ends before more data, or at the end of the input, if its data is complete. Otherwise it is dropped there.
func (r *eventReader) next() (event, error) {
	r.name, r.data = r.name[:0], r.data[:0]
	for {
		if r.unread {
			r.unread = false
		} else if err := r.readLine(); err != nil {
			return r.last(err)
		}
		if len(r.line) == 0 {
			if len(r.data) > 0 {
				return event{r.name, r.data[:len(r.data)-1]}, nil
			}
			r.name = r.name[:0]
		}
		field, value, _ := bytes.Cut(r.line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		if r.unread = (string(field) == "data" || string(field) == "event") && isComplete(r.data); r.unread {
			return event{r.name, r.data[:len(r.data)-1]}, nil
		}
		switch string(field) {
		case "event":
			r.name = append(r.name[:0], value...)
		case "data":
			r.data = append(append(r.data, value...), '\n')
		}
	}
}

// last returns the event that is left when the input ends with err, if it is complete.
func (r *eventReader) last(err error) (event, error) {
	if value, found := bytes.CutPrefix(r.line, []byte("data:")); found && len(r.data) == 0 {
		r.data = append(append(r.data, bytes.TrimPrefix(value, []byte(" "))...), '\n')
	}
	if r.line = r.line[:0]; !errors.Is(err, io.EOF) || !isComplete(r.data) {
		return event{}, err
	}
	return event{r.name, r.data[:len(r.data)-1]}, nil
}

// isComplete reports whether data is one line with the end mark or a JSON object.
func isComplete(data []byte) bool {
	line, rest, _ := bytes.Cut(data, []byte("\n"))
	return len(rest) == 0 && (string(line) == "[DONE]" || bytes.HasPrefix(line, []byte("{")) && json.Valid(line))
}

// readLine reads into r.line up to the next LF, CR or CRLF. It never waits for the LF after a CR.
func (r *eventReader) readLine() error {
	r.line = r.line[:0]
	for {
		if _, err := r.source.Peek(1); err != nil {
			return err
		}
		// Peek and Discard cannot fail on bytes that are already buffered.
		buffered, _ := r.source.Peek(r.source.Buffered())
		if r.afterCR && buffered[0] == '\n' {
			_, _ = r.source.Discard(1)
			buffered = buffered[1:]
		}
		text, _, _ := bytes.Cut(buffered, []byte("\n"))
		text, _, r.afterCR = bytes.Cut(text, []byte("\r"))
		if len(r.data)+len(r.line)+len(text) > maxEventSize {
			return errTooLarge
		}
		r.line = append(r.line, text...)
		_, _ = r.source.Discard(min(len(text)+1, len(buffered)))
		if len(text) < len(buffered) {
			return nil
		}
	}
}
