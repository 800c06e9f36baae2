package cli

import (
	"bytes"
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
	"errand/internal/text/printable"
)

// A safeWriter replaces control characters with visible symbols, so that text from an agent or a chat cannot
// control the terminal. Each Write must hold complete UTF-8 characters.
type safeWriter struct {
	to io.Writer
	mu sync.Mutex
	// midLine means that the last write did not end with a newline.
	midLine bool
	// hasStatus means that the terminal's last line is from showStatus.
	hasStatus bool
}

func (w *safeWriter) Write(p []byte) (int, error) {
	text := printable.Text(string(p))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.eraseStatus()
	if text != "" {
		w.midLine = !strings.HasSuffix(text, "\n")
	}
	_, err := io.WriteString(w.to, text)
	return len(p), err
}

func (w *safeWriter) endLine() {
	w.mu.Lock()
	w.eraseStatus()
	midLine := w.midLine
	w.mu.Unlock()
	if midLine {
		fmt.Fprintln(w)
	}
}

// isTerminal reports whether the output is a terminal that can erase a line.
func (w *safeWriter) isTerminal() bool {
	file, ok := w.to.(*os.File)
	return ok && os.Getenv("TERM") != "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}

// showStatus shows one line on a terminal until the next write. The terminal cuts it off instead of wrapping it.
func (w *safeWriter) showStatus(line string) {
	w.endLine()
	w.mu.Lock()
	defer w.mu.Unlock()
	fmt.Fprint(w.to, "\x1b[?7l"+printable.Text(line)+"\x1b[?7h")
	w.hasStatus = true
}

// eraseStatus erases the line from showStatus, if it is there. The caller must hold w.mu.
func (w *safeWriter) eraseStatus() {
	if w.hasStatus {
		fmt.Fprint(w.to, "\r\x1b[K")
		w.hasStatus = false
	}
}

// eraseLine erases an unfinished line on a terminal. On other outputs, it ends the line.
func (w *safeWriter) eraseLine() {
	if w.isTerminal() {
		w.mu.Lock()
		if w.midLine {
			fmt.Fprint(w.to, "\r\x1b[K")
		}
		w.midLine = false
		w.mu.Unlock()
	}
	w.endLine()
}

// pause buffers all writes until resume is called. This keeps an embedded server's log out of the terminal
// UI.
func (w *safeWriter) pause() (resume func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	to, buffer := w.to, &bytes.Buffer{}
	w.to = buffer
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.to = to
		_, _ = buffer.WriteTo(to)
	}
}

// markLineEnded records that something else ended the line, such as the user pressing Enter.
func (w *safeWriter) markLineEnded() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.midLine = false
}

// printJSON prints value on stdout. It also escapes the control characters that JSON allows, so the output is
// both exact and safe for a terminal.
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

// printResult prints value as JSON if --json is set. Otherwise it calls plain.
func (in *invocation) printResult(value any, plain func()) error {
	if in.json {
		return in.printJSON(value)
	}
	plain()
	return nil
}

// printTable prints rows in aligned columns.
func (in *invocation) printTable(rows [][]string) {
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

// printPage prints a page as JSON or as a table. If the table would be empty, it prints emptyText instead.
func printPage[T any](in *invocation, page client.Page[T], emptyText string, header []string, row func(T) []string) error {
	return in.printResult(page, func() { printRows(in, page, emptyText, header, row) })
}

// printRows is printPage without --json.
func printRows[T any](in *invocation, page client.Page[T], emptyText string, header []string, row func(T) []string) {
	if len(page.Items) == 0 {
		fmt.Fprintln(in.progress, emptyText)
		return
	}
	rows := [][]string{header}
	for _, item := range page.Items {
		rows = append(rows, row(item))
	}
	in.printTable(rows)
	if page.Next != "" {
		fmt.Fprintf(in.progress, "For older ones, add --before %s\n", page.Next)
	}
}

// printAll collects all items and prints them as one page.
func printAll[T any](in *invocation, items iter.Seq2[T, error], emptyText string, header []string, row func(T) []string) error {
	all, err := client.Collect(items)
	if err != nil {
		return err
	}
	return printPage(in, client.Page[T]{Items: all}, emptyText, header, row)
}

// printDone confirms a change that has no result. With --json, it prints an empty object.
func (in *invocation) printDone(format string, args ...any) error {
	return in.printResult(struct{}{}, func() { fmt.Fprintf(in.out, format+"\n", args...) })
}

// shorten turns any text into one line of at most limit characters.
func shorten(text string, limit int) string {
	line := []rune(strings.Join(strings.Fields(text[:min(len(text), 16*limit)]), " "))
	if len(line) > limit {
		return string(line[:limit-1]) + "…"
	}
	return string(line)
}

func indent(text, prefix string) string { return strings.ReplaceAll(text, "\n", "\n"+prefix) }

func formatLocalTime(t time.Time) string { return t.Local().Format(time.DateTime) }

// formatDuration rounds a duration to a precision that suits its size.
func formatDuration(d time.Duration) string {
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
