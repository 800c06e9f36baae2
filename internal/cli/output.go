package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"

	"errand/internal/client"
	"errand/internal/core/flow"
	"errand/internal/text/printable"
)

// harmless shows control characters as symbols, so that no text from an agent or a chat can drive
// the terminal. Each Write must hold whole characters.
type harmless struct {
	to io.Writer
	mu sync.Mutex
	// midLine means that the last thing written did not end its line.
	midLine bool
}

func (h *harmless) Write(p []byte) (int, error) {
	text := printable.Text(string(p))
	h.mu.Lock()
	defer h.mu.Unlock()
	if text != "" {
		h.midLine = !strings.HasSuffix(text, "\n")
	}
	_, err := io.WriteString(h.to, text)
	return len(p), err
}

func (h *harmless) endLine() {
	h.mu.Lock()
	midLine := h.midLine
	h.mu.Unlock()
	if midLine {
		fmt.Fprintln(h)
	}
}

// dropLine erases an unfinished line from a terminal, and elsewhere ends it.
func (h *harmless) dropLine() {
	if file, ok := h.to.(*os.File); ok && os.Getenv("TERM") != "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd())) {
		h.mu.Lock()
		if h.midLine {
			fmt.Fprint(file, "\r\x1b[K")
		}
		h.midLine = false
		h.mu.Unlock()
	}
	h.endLine()
}

// lineEnded notes that something else has ended the line, such as a person's Enter.
func (h *harmless) lineEnded() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.midLine = false
}

// printJSON escapes the control characters that JSON would let through, and so loses nothing.
func (in *invocation) printJSON(value any) error {
	var encoded, safe strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r > '~' && unicode.IsControl(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := io.WriteString(os.Stdout, safe.String())
	return err
}

// result prints value as JSON if that was asked for, and otherwise has plain print it.
func (in *invocation) result(value any, plain func()) error {
	if in.json {
		return in.printJSON(value)
	}
	plain()
	return nil
}

// table prints rows in columns.
func (in *invocation) table(rows [][]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	columns.Flush()
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(in.out, strings.TrimRight(line, " \n"))
	}
}

// listing prints a page as JSON or else as a table, or says that it is empty.
func listing[T any](in *invocation, page client.Page[T], none string, head []string, row func(T) []string) error {
	return in.result(page, func() {
		if len(page.Items) == 0 {
			fmt.Fprintln(in.progress, none)
			return
		}
		rows := [][]string{head}
		for _, item := range page.Items {
			rows = append(rows, row(item))
		}
		in.table(rows)
		if page.Next != "" {
			fmt.Fprintf(in.progress, "For older ones, add --before %s\n", page.Next)
		}
	})
}

// listAll is listing for a list that is not paged.
func listAll[T any](in *invocation, items iter.Seq2[T, error], none string, head []string, row func(T) []string) error {
	all, err := client.Collect(items)
	if err != nil {
		return err
	}
	return listing(in, client.Page[T]{Items: all}, none, head, row)
}

// done reports a change that has no result.
func (in *invocation) done(format string, args ...any) error {
	return in.result(struct{}{}, func() { fmt.Fprintf(in.out, format+"\n", args...) })
}

// brief makes one short line of any text.
func brief(text string, most int) string {
	line := []rune(strings.Join(strings.Fields(text[:min(len(text), 16*most)]), " "))
	if len(line) > most {
		return string(line[:most-1]) + "…"
	}
	return string(line)
}

// plainText is an output as a person reads it: a string as it is, and the rest as JSON.
func plainText(output json.RawMessage) string {
	data, _ := flow.Decode(output)
	if _, isText := data.(string); isText || data == nil {
		return flow.Text(data)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(output) // it came as JSON
	return strings.TrimSuffix(text.String(), "\n")
}

func indent(text, by string) string { return strings.ReplaceAll(text, "\n", "\n"+by) }

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

// took rounds a duration to what matters at its size.
func took(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	case d >= 10*time.Millisecond:
		return d.Round(time.Millisecond).String()
	}
	return fmt.Sprintf("%.1fms", d.Seconds()*1000)
}
