package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"errand/internal/core/trace"
	"errand/internal/text/i18n"
	"errand/internal/text/printable"
)

// describeEvent describes an event in words. stepStarts holds the latest start time of each step.
func describeEvent(e trace.Event, stepStarts map[string]time.Time) string {
	switch e.Type {
	case trace.RunReceived:
		return joinWords("received by", e.Kind, withPrefix("from ", e.By), withPrefix("in ", e.To))
	case trace.RunStarted:
		return "started"
	case trace.RunStopping:
		return joinWords("cancel asked for", withPrefix("by ", e.By))
	case trace.RunEnded:
		return e.Status + withPrefix(": ", printable.StripControls(e.Error))
	case trace.StepStarted:
		line := joinWords(e.Kind, e.Agent, "started")
		if e.Kind == "run" { // "run started" would sound like the whole run.
			line = "command started"
		}
		if e.Attempt > 1 {
			line += fmt.Sprintf(", attempt %d", e.Attempt)
		}
		return line
	case trace.StepEnded:
		line := e.Status
		if start, ok := stepStarts[e.Step]; ok && e.At.After(start) {
			line += " after " + formatDuration(e.At.Sub(start))
		}
		return line + withPrefix(": ", printable.StripControls(e.Error))
	case trace.StepRetrying:
		return e.Text + ", after: " + printable.StripControls(e.Error)
	case trace.StepRecovered:
		return "cut off by a restart; " + e.Text
	case trace.StepAttached:
		return "went on during a restart"
	case trace.StepInterrupted:
		return "interrupted: " + e.Error
	case trace.StepResolved:
		return "resolved by " + e.By + ": " + e.Text
	case trace.QuestionAsked:
		return "question " + e.ID + ": " + questionText(e.Text, e.Input, e.Choices)
	case trace.QuestionClosed:
		return joinWords("question", e.ID, e.Status, withPrefix("by ", e.By)) + withPrefix(": ", e.Result)
	case trace.Message:
		return "message" + withPrefix(" to ", e.To) + ": " + e.Text
	case trace.Text:
		return "says: " + shorten(e.Text, 200)
	case trace.Thought:
		return "thinks: " + shorten(e.Text, 200)
	case trace.Plan:
		lines := []string{"plans:"}
		for _, item := range e.Plan {
			lines = append(lines, fmt.Sprintf("[%s] %s", item.Status, shorten(item.Text, 100)))
		}
		return strings.Join(lines, "\n")
	case trace.ToolStarted:
		return joinWords("tool", shorten(e.Text, 100), shorten(e.Input, 100))
	case trace.ToolEnded:
		return joinWords("tool", shorten(e.Text, 100), e.Status, shorten(strings.Join(e.Paths, " "), 100)) + withPrefix(": ", shorten(e.Result, 160))
	case trace.Call:
		return joinWords("Errand's tool", e.Text, shorten(e.Input, 100), e.Status) + withPrefix(": ", shorten(e.Result, 160))
	case trace.Permission:
		return joinWords(e.Kind, "permission", e.Status, "by", e.By) + ": " + shorten(cmp.Or(e.Text, e.Input), 100)
	case trace.TokensUsed:
		line := fmt.Sprintf("used %d tokens in, %d out", e.Usage.InputTokens, e.Usage.OutputTokens)
		if cost := e.Usage.CostUSD; cost > 0 {
			line += ", for " + i18n.USD(cost)
		} else if cost < 0 {
			line += "; the agent reports " + i18n.USD(-cost) + " less than its price gave"
		}
		return line
	case trace.Checkout:
		return "works on " + e.Text
	case trace.Diff:
		verb := map[string]string{trace.DiffTotal: "in all: ", trace.DiffUndo: "taken back: "}[e.Kind]
		return verb + e.Text + ": " + shorten(strings.Join(e.Paths, " "), 200)
	case trace.DeliveryDelayed:
		return "message to " + e.To + " delayed: " + e.Error
	case trace.DeliveryEnded:
		if e.Status == "accepted" {
			return "message to " + e.To + " accepted by the platform"
		}
		return "message to " + e.To + " is " + e.Status + ": " + e.Error
	}
	return cmp.Or(e.Text, string(e.Type))
}

// eventSymbol returns the symbol that begins an event's line of progress.
func eventSymbol(e trace.Event) string {
	switch {
	case e.Type == trace.StepStarted:
		return "▸"
	case e.Type == trace.StepEnded && e.Status == "succeeded":
		return "✓"
	case e.Error != "" || e.Status == "failed":
		return "✗"
	}
	return "·"
}

// joinWords joins the non-empty parts with spaces.
func joinWords(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// withPrefix returns prefix+text, or "" if text is empty.
func withPrefix(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// timelineOutputLines is how many lines of each attempt's output a timeline shows.
const timelineOutputLines = 20

// A timelineEntry is an event, or several pieces of one text.
type timelineEntry struct {
	trace.Event
	// printed is all the output of an attempt, and failure is the error with which that attempt ended.
	printed *printable.Tail
	failure string
}

// A timeline merges each step's consecutive text events, its consecutive thought events, and each attempt's output.
type timeline struct {
	entries []*timelineEntry
	// These are keyed by step path.
	latest, printing map[string]*timelineEntry
}

func newTimeline() *timeline {
	return &timeline{latest: map[string]*timelineEntry{}, printing: map[string]*timelineEntry{}}
}

func (t *timeline) add(e trace.Event) {
	const maxTextBytes = 4096 // The timeline shows only the start of the text.
	latest, printing := t.latest[e.Step], t.printing[e.Step]
	entry := &timelineEntry{Event: e}
	switch {
	case e.Type == trace.Output && printing != nil:
		printing.printed.Add(e.Text)
		return
	case e.Type == trace.Output:
		entry.Text, entry.printed, t.printing[e.Step] = "", &printable.Tail{Limit: timelineOutputLines}, entry
		entry.printed.Add(e.Text)
	case endsAttempt(e) && printing != nil:
		printing.failure = e.Error
		delete(t.printing, e.Step)
	case (e.Type == trace.Text || e.Type == trace.Thought) && latest != nil && latest.Type == e.Type:
		if len(latest.Text) < maxTextBytes {
			latest.Text += e.Text
		}
		return
	}
	if e.Type != trace.StepAttached { // The text before it goes on.
		t.latest[e.Step] = entry
	}
	t.entries = append(t.entries, entry)
}

// describeOutput returns the last lines of an attempt's output, except those that its error or the run's result
// shows. It returns "" if none is left.
func (e *timelineEntry) describeOutput(result string) string {
	text := e.printed.Text(e.failure, result)
	switch dropped := e.printed.Dropped(); {
	case text == "":
		return ""
	case dropped > 0:
		return fmt.Sprintf("prints, from line %d on (--json has all):\n%s", dropped+1, text)
	case strings.Contains(text, "\n"):
		return "prints:\n" + text
	}
	return "prints: " + text
}
