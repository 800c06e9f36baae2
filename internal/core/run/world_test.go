package run_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/storage/store"
	"errand/internal/text/i18n"
)

// A fixture replaces the runner for one run. It stores the rows, and finishes tasks only when the test asks.
type world struct {
	t     *testing.T
	flow  *flow.Flow
	state *run.State
	now   time.Time

	// sqlite is nil if the rows are kept in memory.
	sqlite    *store.DB
	stored    run.Run
	steps     map[int]run.Step
	questions map[string]run.Question

	events   []trace.Event
	messages []run.Message
	inFlight []run.Task
	aborted  []string
	// started lists the path of every task that was started.
	started []string
}

var around = run.Env{
	Phrases:   i18n.For("en"),
	Resources: map[string]string{"repo": "/srv/shop", "TOKEN": "hunter2"},
	Admins:    map[string][]string{"work": {"boss"}},
}

func load(t *testing.T, source string, subflows map[string]string) *flow.Flow {
	t.Helper()
	return loadNamed(t, "test", source, subflows)
}

func loadNamed(t *testing.T, name, source string, subflows map[string]string) *flow.Flow {
	t.Helper()
	f, err := flow.Load(name+".yaml", []byte(source), flow.CheckEnv{Published: func(name string, _ int) (*flow.Flow, error) {
		return loadNamed(t, name, subflows[name], subflows), nil
	}})
	if err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	return f
}

func newWorld(t *testing.T, f *flow.Flow, r run.Run, sqlite *store.DB) *world {
	t.Helper()
	w := &world{t: t, flow: f, sqlite: sqlite, now: time.Unix(1e9, 0), steps: map[int]run.Step{}, questions: map[string]run.Question{}}
	r.ID, r.Flow = "r", f.Name
	if sqlite != nil {
		r.ID = sqlite.Runs.NewID()
	}
	w.state = run.New(r, f, around, w.now)
	if sqlite != nil {
		change, _ := w.state.Unsaved()
		_, err := sqlite.Runs.Create("", change)
		w.must(err)
		w.state.MarkSaved()
	}
	w.commit()
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func (w *world) commit() {
	change, changed := w.state.Unsaved()
	if !changed {
		return
	}
	if w.sqlite != nil {
		w.must(w.sqlite.Runs.Commit(change))
	}
	w.state.MarkSaved()
	if change.RunChanged {
		w.stored = change.Run
	}
	for _, step := range change.Steps {
		w.steps[step.N] = step
	}
	for _, q := range change.Questions {
		w.questions[q.ID] = q
	}
	w.events, w.messages = append(w.events, change.Events...), append(w.messages, change.Messages...)
	w.inFlight, w.aborted = append(w.inFlight, change.Starts...), append(w.aborted, change.Aborts...)
	for _, task := range change.Starts {
		w.started = append(w.started, task.Path)
	}
}

// apply commits an input, and then dispatches all ready steps.
func (w *world) apply(input run.Input) {
	w.t.Helper()
	w.must(w.state.Apply(input, w.now))
	w.commit()
	w.dispatchAll()
}

func (w *world) dispatchAll() {
	for ready := w.state.Ready(); len(ready) > 0; ready = w.state.Ready() {
		w.must(w.state.Apply(run.Dispatch{Path: ready[0].Path}, w.now))
		w.commit()
	}
}

// crash drops all uncommitted state, and recovers each attempt with the given facts.
func (w *world) crash(facts run.Recover) {
	w.t.Helper()
	var snapshot run.Snapshot
	var err error
	if w.sqlite != nil {
		snapshot, err = w.sqlite.Runs.Claim(w.state.Run.ID)
		w.must(err)
	} else {
		rows := run.Snapshot{Run: w.stored, Questions: w.open()}
		rows.Steps = slices.SortedFunc(maps.Values(w.steps), func(a, b run.Step) int { return cmp.Compare(a.N, b.N) })
		text, err := json.Marshal(rows)
		w.must(err)
		w.must(json.Unmarshal(text, &snapshot))
	}
	w.state, err = run.Restore(snapshot, w.flow, around)
	w.must(err)
	w.inFlight, w.aborted = nil, nil
	for _, stranded := range w.state.InFlightAttempts() {
		facts.Attempt = stranded.Attempt
		w.must(w.state.Apply(facts, w.now))
	}
	w.commit()
}

func (w *world) open() (open []run.Question) {
	for _, id := range slices.Sorted(maps.Keys(w.questions)) {
		if q := w.questions[id]; q.Status == run.Open {
			open = append(open, q)
		}
	}
	return open
}

// take removes a task from inFlight and returns it.
func (w *world) take(path string) run.Task {
	w.t.Helper()
	i := slices.IndexFunc(w.inFlight, func(task run.Task) bool { return task.Path == path })
	if i < 0 {
		w.t.Fatalf("%s is not in flight; started: %v", path, w.started)
	}
	task := w.inFlight[i]
	w.inFlight = slices.Delete(w.inFlight, i, i+1)
	return task
}

// result returns a task's prompt or arguments as its output. If they start with "fail", the task also fails.
func result(task run.Task) run.Finish {
	finish := run.Finish{Attempt: task.Attempt}
	var words string
	if task.Turn != nil {
		words = task.Turn.Prompt
	} else {
		words, finish.ExitCode = strings.Join(task.Command.Argv, " "), new(0)
	}
	finish.Output, _ = flow.Encode(words)
	if strings.HasPrefix(words, "fail") {
		finish.Error, finish.Stderr, finish.ExitCode = "exit status 3", "boom", new(3)
	}
	return finish
}

func (w *world) finish(path string) {
	w.t.Helper()
	w.apply(result(w.take(path)))
}

// runUntilBlocked finishes the tasks, oldest first, and advances the clock to each retry, until the run ends
// or needs a person. A task whose output is "hang" ends only when it is aborted.
func (w *world) play() {
	w.t.Helper()
	for w.dispatchAll(); !w.state.Run.Status.Ended(); {
		i := slices.IndexFunc(w.inFlight, func(task run.Task) bool {
			return string(result(task).Output) != `"hang"` || slices.Contains(w.aborted, task.Path)
		})
		switch due := w.state.NextDue(); {
		case i >= 0:
			w.finish(w.inFlight[i].Path)
		case due.IsZero() || len(w.open()) > 0:
			return
		default:
			w.now = due
			w.apply(run.Tick{})
		}
	}
}

func (w *world) step(path string) run.Step {
	for _, step := range w.steps {
		if step.Path == path {
			return step
		}
	}
	return run.Step{}
}

// expect checks the run's status, and that its output or error contains text.
func (w *world) expect(status run.Status, text string) {
	w.t.Helper()
	if r := w.stored; r.Status != status || !strings.Contains(string(r.Output)+r.Error, text) {
		w.t.Fatalf("the run is %s with %s %s; want %s with %s", r.Status, r.Output, r.Error, status, text)
	}
}
