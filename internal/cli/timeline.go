package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"errand/internal/core/trace"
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
		return e.Status + withPrefix(": ", e.Error)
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
		return line + withPrefix(": ", e.Error)
	case trace.StepRetrying:
		return e.Text + ", after: " + e.Error
	case trace.StepRecovered:
		return "cut off by a restart; " + e.Text
	case trace.StepInterrupted:
		return "interrupted: " + e.Error
	case trace.StepResolved:
		return "resolved by " + e.By + ": " + e.Text
	case trace.QuestionAsked:
		return "question " + e.ID + ": " + questionText(e.Text, e.Input)
	case trace.QuestionClosed:
		return joinWords("question", e.ID, e.Status, withPrefix("by ", e.By))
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
		return fmt.Sprintf("used %d tokens in, %d out", e.Usage.InputTokens, e.Usage.OutputTokens)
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

// mergeTextEvents merges each step's consecutive text events, and its consecutive thought events.
func mergeTextEvents(events []trace.Event) (merged []trace.Event) {
	const maxTextBytes = 4096 // The timeline shows only the start of the text.
	latest := map[string]int{}
	for _, e := range events {
		if i, ok := latest[e.Step]; ok && merged[i].Type == e.Type && (e.Type == trace.Text || e.Type == trace.Thought) {
			if len(merged[i].Text) < maxTextBytes {
				merged[i].Text += e.Text
			}
			continue
		}
		latest[e.Step], merged = len(merged), append(merged, e)
	}
	return merged
}
