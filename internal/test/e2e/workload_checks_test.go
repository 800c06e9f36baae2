package e2e

import (
	"slices"
	"strings"
	"time"

	"errand/internal/channel/channeltest"
	"errand/internal/client"
)

// countCopies counts the closed bubbles that show each text: all copies, and the copies without a repeat label.
func countCopies(bubbles []channeltest.Bubble) (all, plain map[string]int) {
	all, plain = map[string]int{}, map[string]int{}
	for _, b := range bubbles {
		text, labelled := strings.CutPrefix(b.Text, english.PossibleRepeat)
		text = strings.TrimSpace(text)
		if !b.Open {
			all[text]++
			if !labelled {
				plain[text]++
			}
		}
	}
	return all, plain
}

// isFullDisk reports whether a step has failed because its process or its session could not be recorded.
func isFullDisk(cause string) bool {
	return strings.Contains(cause, "no space left") || strings.Contains(cause, "the disk is full")
}

// checkChats checks that each answer was shown exactly once, or that its delivery is listed as unknown.
func (w *workload) checkChats() {
	runs, counts := map[string]client.Run{}, map[string]int{}
	for _, r := range w.runsFrom("chat") {
		if _, twice := runs[r.Prompt]; twice || r.Status != "succeeded" && !isFullDisk(r.Error) {
			w.t.Errorf("%q has a second run, or one that is %s: %s", r.Prompt, r.Status, r.Error)
		}
		runs[r.Prompt] = r
	}
	for name, p := range w.platforms {
		for _, user := range []string{userAlice, userBob} {
			bubbles := p.Bubbles(user)
			all, plain := countCopies(bubbles)
			counts[name+": spare placeholders"] += all["Working on it…"]
			if i := slices.IndexFunc(bubbles, func(b channeltest.Bubble) bool { return b.Open }); i >= 0 {
				w.t.Errorf("%s has left %s hanging", name, bubbles[i])
			}
			var previous client.Run
			for _, m := range w.messages {
				if m.channel != name || m.user != user {
					continue
				}
				r, answer := runs[m.text], "re "+m.text
				if name == "keyless" && r.ID < previous.ID { // The other platform redelivers messages in any order.
					w.t.Errorf("%q was taken before %q", m.text, previous.Prompt)
				}
				previous = r
				counts[name+": "+w.checkAnswer(r, answer, all[answer], plain[answer], name == "keyed")]++
			}
		}
	}
	w.t.Logf("%d messages: %v", len(w.messages), counts)
}

func (w *workload) checkAnswer(r client.Run, answer string, copies, unlabelled int, keyed bool) string {
	if isFullDisk(r.Error) {
		return "failed on a full disk"
	}
	if copies == 1 && unlabelled == 1 {
		return "answered once"
	}
	deliveries, _ := w.srv.deliveries(r.ID)
	listedAsUnknown := slices.ContainsFunc(deliveries, func(d client.Delivery) bool { return d.Text == answer && d.Status == "unknown" })
	if keyed || !listedAsUnknown || copies > 2 || unlabelled > 1 {
		w.t.Errorf("the chat has %q %d times, %d of them unlabelled, and its deliveries are %+v", answer, copies, unlabelled, deliveries)
	}
	return [...]string{"not shown, and listed as unknown", "answered once, with a label", "answered twice, once with a label"}[min(copies, 2)]
}

// checkFlows checks that each command ran at most once, and exactly once unless it was interrupted.
func (w *workload) checkFlows() {
	marks, skipped, unstarted := map[string]int{}, 0, 0
	for mark := range strings.FieldsSeq(w.read("marks")) {
		marks[mark]++
	}
	told, _ := countCopies(w.platforms["keyed"].Bubbles(userBob))
	wantEqual(w.t, "runs of the flow", len(w.runsFrom("api")), len(w.flows))
	for name, id := range w.flows {
		if r := w.srv.awaitSettled(id); !isFullDisk(r.Error) {
			wantEqual(w.t, name+" "+r.Error, r.Status, "succeeded")
			wantEqual(w.t, "messages of "+name, told["told "+name+"."], 1)
		}
		steps, err := client.Collect(w.srv.api.Steps(w.t.Context(), id))
		check(w.t, err)
		for _, step := range steps {
			switch done := marks[name+"/"+step.Path]; {
			case step.Kind != "run":
			case step.Status == "skipped" && done <= 1:
				skipped++
			case isFullDisk(step.Error) && done <= 1:
				unstarted++
			case step.Status == "failed" || done != 1:
				w.t.Errorf("step %s of %s is %s %s, and was done %d times", step.Path, name, step.Status, step.Error, done)
			}
		}
	}
	w.t.Logf("%d flows: %d commands were interrupted and left to a person, and %d failed on a full disk", len(w.flows), skipped, unstarted)
}

// checkTicks checks that the schedule has one tick for each second, and that no two ticks share a run.
func (w *workload) checkTicks() {
	var later time.Time
	outcomes, runs := map[string]int{}, map[string]bool{}
	for cursor := ""; ; {
		page, err := w.srv.api.Ticks(w.t.Context(), "pulse", cursor, 500)
		check(w.t, err)
		for _, tick := range page.Items {
			if !later.IsZero() && later.Sub(tick.At) != time.Second || runs[tick.Run] {
				w.t.Errorf("the tick before %s is %+v", later, tick)
			}
			later, runs[tick.Run] = tick.At, tick.Run != ""
			outcomes[tick.Outcome]++
		}
		cursor = page.Next
		if cursor == "" {
			break
		}
	}
	delete(runs, "")
	wantEqual(w.t, "runs of the schedule", len(w.runsFrom("schedule")), len(runs))
	wantEqual(w.t, "ticks that ran", len(runs) > 0, true)
	w.t.Logf("ticks: %v", outcomes)
}
