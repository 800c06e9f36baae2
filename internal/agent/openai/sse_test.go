package openai

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// readEvents returns each event as "name=data".
func readEvents(t *testing.T, source io.Reader) (events []string) {
	t.Helper()
	reader := eventReader{source: bufio.NewReader(source)}
	for {
		event, err := reader.next()
		if errors.Is(err, io.EOF) {
			return events
		} else if err != nil {
			t.Fatal(err)
		}
		events = append(events, string(event.name)+"="+string(event.data))
	}
}

var streams = map[string][]string{
	"data: a\n\ndata:b\n\n":                       {"=a", "=b"},
	"data: a\r\ndata: b\r\n\r\ndata: c\r\r":       {"=a\nb", "=c"},
	"data:  two spaces: 你好\n\n":                   {"= two spaces: 你好"},
	": comment\nid: 1\nretry: 5\ndata\n\n":        {"="},
	"event: x\n\ndata: a\n\n":                     {"=a"},
	"data: a\nevent: x\n\n\n\ndata: b\n\n":        {"x=a", "=b"},
	"data: whole\n\ndata: the stream ends here\n": {"=whole"},
}

func TestEventReader(t *testing.T) {
	t.Parallel()
	for stream, want := range streams {
		if got := readEvents(t, strings.NewReader(stream)); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", stream, got, want)
		}
	}
}

func TestEventSizeLimit(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", maxEventSize-len("data: "))
	if got := readEvents(t, strings.NewReader("data: "+large+"\n\n")); !slices.Equal(got, []string{"=" + large}) {
		t.Error("an event at the limit was not read whole")
	}
	manyLines := strings.Repeat("data: "+large[:1<<20]+"\n", 17)
	reader := eventReader{source: bufio.NewReader(strings.NewReader(manyLines))}
	if _, err := reader.next(); !errors.Is(err, errTooLarge) {
		t.Errorf("an event of many lines past the limit gave %v", err)
	}
}

// FuzzEventReader compares the reader, with its input split in any way, to a simple parser of the whole
// input.
func FuzzEventReader(f *testing.F) {
	for stream := range streams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		want := parseWhole(stream)
		for _, source := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			if got := readEvents(t, source); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

func parseWhole(stream string) (events []string) {
	var name string
	var data []string
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream), "\n")
	for _, line := range lines[:len(lines)-1] {
		switch field, value, _ := strings.Cut(line, ":"); {
		case line == "":
			if data != nil {
				events = append(events, name+"="+strings.Join(data, "\n"))
			}
			name, data = "", nil
		case field == "event":
			name = strings.TrimPrefix(value, " ")
		case field == "data":
			data = append(data, strings.TrimPrefix(value, " "))
		}
	}
	return events
}

func BenchmarkEventReader(b *testing.B) {
	stream := strings.Repeat(`data: {"id":"chatcmpl-1","choices":[{"index":0,"delta":{"content":"a word "}}]}`+"\n\n", 1000)
	source := strings.NewReader(stream)
	reader := eventReader{source: bufio.NewReader(source)}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := reader.next(); err != nil {
			source.Reset(stream)
		}
	}
}
