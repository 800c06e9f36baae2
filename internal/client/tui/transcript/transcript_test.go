package transcript

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/core/trace"
)

var layout = cells.Layout{Width: 30}

func view(t *Transcript, height int) (lines []string) {
	for _, line := range t.View(layout, height) {
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
}

func succeeded(output string) client.Run {
	encoded, _ := json.Marshal(output)
	return client.Run{Status: "succeeded", Output: encoded}
}

// A countingBlock counts the rows that are laid out.
type countingBlock struct {
	block
	rows *int
}

func (c countingBlock) Row(i int, layout cells.Layout) []cells.Line {
	*c.rows++
	return c.block.Row(i, layout)
}

func TestOnlyWhatIsVisibleIsDrawn(t *testing.T) {
	const messages, height = 10_000, 20
	transcript, rows := New(), 0
	for i := range messages / 2 {
		transcript.Append(fmt.Sprint("question ", i)).Finish(succeeded(fmt.Sprint("answer ", i)))
	}
	for n := transcript.sentinel.next; n != transcript.sentinel; n = n.next {
		n.block = countingBlock{n.block, &rows}
	}
	for _, c := range []struct {
		move func()
		want string
	}{
		{func() {}, "answer 4999"},
		{func() { transcript.ScrollPages(-1) }, "answer 4992"},
		{transcript.ScrollToStart, "❯ question 0"},
		{func() { transcript.ScrollPages(1) }, "answer 7"},
		{transcript.ScrollToEnd, "answer 4999"},
	} {
		rows = 0
		c.move()
		if lines := view(transcript, height); !slices.Contains(lines, c.want) || rows > 8*height {
			t.Errorf("laid out %d rows, for %q in %q", rows, c.want, lines)
		}
	}
}

func TestScrollingShowsEachLineOnce(t *testing.T) {
	transcript := New()
	for i := range 5 {
		transcript.Append("go").Finish(succeeded(strings.Repeat(fmt.Sprint("word", i, " "), 4*i+1) + "\n\n- a\n- b"))
	}
	const height = 6
	all := view(transcript, 200)
	all = all[:slices.Index(all, "❯ go")+len(strings.Split(strings.TrimSpace(strings.Join(all, "\n")), "\n"))]
	view(transcript, height)
	top := len(all) - height
	for _, by := range []int{-1, -2, -7, 3, -100, 1, 5, 11, 100} {
		transcript.Scroll(by)
		top = max(0, min(top+by, len(all)-height))
		if got := view(transcript, height); !slices.Equal(got, all[top:top+height]) || transcript.Scrolled() != (top < len(all)-height) {
			t.Fatalf("after %d: %q, want %q", by, got, all[top:top+height])
		}
	}

	transcript.Scroll(-9)
	before := view(transcript, height)
	transcript.Prepend("older").Finish(succeeded("older"))
	transcript.Append("newer").Finish(succeeded("newer"))
	if after := view(transcript, height); !slices.Equal(before, after) {
		t.Errorf("other turns moved the view from %q to %q", before, after)
	}
}

func TestTurnShowsEventsAndFinalOutput(t *testing.T) {
	text := func(text string) trace.Event { return trace.Event{Type: trace.Text, Detail: trace.Detail{Text: text}} }
	tool := trace.Event{Type: trace.ToolStarted, Detail: trace.Detail{ID: "1", Text: "grep"}}
	thought := trace.Event{Type: trace.Thought, Detail: trace.Detail{Text: "hm"}}
	for _, c := range []struct {
		name   string
		events []trace.Event
		end    client.Run
		want   string
	}{
		{"the output wins", []trace.Event{text("dra"), text("ft")}, succeeded("final"), "final"},
		{"narration stays", []trace.Event{text("Look."), tool, text("\nFound.")}, succeeded("Found."), "Look.||  · grep||Found."},
		{"nothing after a tool", []trace.Event{text("Done."), tool, text("\n")}, succeeded("Done."), "Done.||  · grep"},
		{"a thought within", []trace.Event{text("**a"), thought, text("b**")}, succeeded("**ab**"), "ab||▸ · Thought  hm"},
		{"a new attempt", []trace.Event{text("one"), tool, text("two"), {Type: trace.StepStarted}, text("anew")}, client.Run{Status: "cancelled"}, "· grep||anew||· Stopped."},
		{
			"a restart", []trace.Event{text("one"), {Type: trace.StepRecovered, Detail: trace.Detail{Text: "on"}}, text("one two")},
			client.Run{Status: "failed", Error: "no"}, "· Cut off by a restart; on||one two||✗ Failed: no",
		},
		{"a turn that went on", []trace.Event{text("one"), {Type: trace.StepAttached}, text(" two")}, client.Run{Status: "cancelled"}, "one two||· Stopped."},
		{"data", nil, client.Run{Status: "succeeded", Output: json.RawMessage(`[1]`)}, "╭─ json|│ [|│   1|│ ]|╰─"},
	} {
		transcript := New()
		turn := transcript.Append("go")
		for _, event := range c.events {
			turn.Apply(event)
			view(transcript, 20)
		}
		turn.Finish(c.end)
		if got := strings.Trim(strings.Join(view(transcript, 20)[2:], "|"), "| "); got != c.want {
			t.Errorf("%s: %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestAStepShowsTheEndOfItsOutput(t *testing.T) {
	transcript := New()
	turn := transcript.Append("go")
	turn.Run.Flow = "build"
	apply := func(kind trace.Type, detail trace.Detail) {
		turn.Apply(trace.Event{Type: kind, Step: "make", Detail: detail})
	}
	want := func(end string, rows int) {
		t.Helper()
		if lines := view(transcript, 1000); !strings.HasSuffix(strings.TrimRight(strings.Join(lines, "|"), "| "), end) || turn.steps["make"].Len() != rows {
			t.Errorf("got %d rows, want %d that end in %q: %q", turn.steps["make"].Len(), rows, end, lines)
		}
	}
	apply(trace.StepStarted, trace.Detail{Kind: "run"})
	apply(trace.Output, trace.Detail{Text: strings.Repeat("old\n", 10_000) + "10%\r\x1b[32m5"})
	apply(trace.StepAttached, trace.Detail{})
	apply(trace.Output, trace.Detail{Text: "0%\x1b[0m"})
	want("make  run  50%", 1)
	transcript.ToggleAll()
	want("old|    50%", outputLines+2)
	apply(trace.Output, trace.Detail{Text: "\nbad\n"})
	apply(trace.StepEnded, trace.Detail{Status: "failed", Error: "exit status 1: bad"})
	want("old|    50%|    exit status 1: bad", outputLines+2)
}
