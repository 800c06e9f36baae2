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
func describe(e trace.Event, began map[string]time.Time) string {
	switch e.Type {
	case trace.RunReceived:
		return words("received by", e.Kind, prefixed("from ", e.By), prefixed("in ", e.To))
	case trace.RunStarted:
		return "started"
	case trace.RunStopping:
		return words("cancel asked for", prefixed("by ", e.By))
	case trace.RunEnded:
		return e.Status + prefixed(": ", e.Error)
	case trace.StepStarted:
		line := words(e.Kind, e.Agent, "started")
		if e.Kind == "run" { // "run started" would sound like the whole run.
			line = "command started"
		}
		if e.Attempt > 1 {
			line += fmt.Sprintf(", attempt %d", e.Attempt)
		}
		return line
	case trace.StepEnded:
		line := e.Status
		if start, ok := began[e.Step]; ok && e.At.After(start) {
			line += " after " + took(e.At.Sub(start))
		}
		return line + prefixed(": ", e.Error)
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
		return words("question", e.ID, e.Status, prefixed("by ", e.By))
	case trace.Message:
		return "message" + prefixed(" to ", e.To) + ": " + e.Text
	case trace.Text:
		return "says: " + brief(e.Text, 200)
	case trace.Thought:
		return "thinks: " + brief(e.Text, 200)
	case trace.Plan:
		lines := []string{"plans:"}
		for _, item := range e.Plan {
			lines = append(lines, fmt.Sprintf("[%s] %s", item.Status, brief(item.Text, 100)))
		}
		return strings.Join(lines, "\n")
	case trace.ToolStarted:
		return words("tool", brief(e.Text, 100), brief(e.Input, 100))
	case trace.ToolEnded:
		return words("tool", brief(e.Text, 100), e.Status, brief(strings.Join(e.Paths, " "), 100)) + prefixed(": ", brief(e.Result, 160))
	case trace.Call:
		return words("Errand's tool", e.Text, brief(e.Input, 100), e.Status) + prefixed(": ", brief(e.Result, 160))
	case trace.Permission:
		return words(e.Kind, "permission", e.Status, "by", e.By) + ": " + brief(cmp.Or(e.Text, e.Input), 100)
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
func mark(e trace.Event) string {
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
func words(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// withPrefix returns prefix+text, or "" if text is empty.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// mergeTextEvents merges each step's consecutive text events, and its consecutive thought events.
func joinPieces(events []trace.Event) (joined []trace.Event) {
	const enough = 4096 // The timeline shows only the start of the text.
	latest := map[string]int{}
	for _, e := range events {
		if i, ok := latest[e.Step]; ok && joined[i].Type == e.Type && (e.Type == trace.Text || e.Type == trace.Thought) {
			if len(joined[i].Text) < enough {
				joined[i].Text += e.Text
			}
			continue
		}
		latest[e.Step], joined = len(joined), append(joined, e)
	}
	return joined
}
