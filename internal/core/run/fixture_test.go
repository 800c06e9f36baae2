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
type fixture struct {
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

var testEnv = run.Env{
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

func newFixture(t *testing.T, f *flow.Flow, r run.Run, sqlite *store.DB) *fixture {
	t.Helper()
	fx := &fixture{t: t, flow: f, sqlite: sqlite, now: time.Unix(1e9, 0), steps: map[int]run.Step{}, questions: map[string]run.Question{}}
	r.ID, r.Flow = "r", f.Name
	if sqlite != nil {
		r.ID = sqlite.Runs.NewID()
	}
	fx.state = run.New(r, f, testEnv, fx.now)
	if sqlite != nil {
		change, _ := fx.state.Unsaved()
		_, err := sqlite.Runs.Create("", change)
		fx.must(err)
		fx.state.MarkSaved()
	}
	fx.commit()
	return fx
}

func (fx *fixture) must(err error) {
	fx.t.Helper()
	if err != nil {
		fx.t.Fatalf("%v", err)
	}
}

func (fx *fixture) commit() {
	change, changed := fx.state.Unsaved()
	if !changed {
		return
	}
	if fx.sqlite != nil {
		fx.must(fx.sqlite.Runs.Commit(change))
	}
	fx.state.MarkSaved()
	if change.RunChanged {
		fx.stored = change.Run
	}
	for _, step := range change.Steps {
		fx.steps[step.N] = step
	}
	for _, q := range change.Questions {
		fx.questions[q.ID] = q
	}
	fx.events, fx.messages = append(fx.events, change.Events...), append(fx.messages, change.Messages...)
	fx.inFlight, fx.aborted = append(fx.inFlight, change.Starts...), append(fx.aborted, change.Aborts...)
	for _, task := range change.Starts {
		fx.started = append(fx.started, task.Path)
	}
}

// apply commits an input, and then dispatches all ready steps.
func (fx *fixture) apply(input run.Input) {
	fx.t.Helper()
	fx.must(fx.state.Apply(input, fx.now))
	fx.commit()
	fx.dispatchAll()
}

func (fx *fixture) dispatchAll() {
	for ready := fx.state.Ready(); len(ready) > 0; ready = fx.state.Ready() {
		fx.must(fx.state.Apply(run.Dispatch{Path: ready[0].Path}, fx.now))
		fx.commit()
	}
}

// crash drops all uncommitted state, and recovers each attempt with the given facts.
func (fx *fixture) crash(facts run.Recover) {
	fx.t.Helper()
	var snapshot run.Snapshot
	var err error
	if fx.sqlite != nil {
		snapshot, err = fx.sqlite.Runs.Claim(fx.state.Run.ID)
		fx.must(err)
	} else {
		rows := run.Snapshot{Run: fx.stored, Questions: fx.openQuestions()}
		rows.Steps = slices.SortedFunc(maps.Values(fx.steps), func(a, b run.Step) int { return cmp.Compare(a.N, b.N) })
		text, err := json.Marshal(rows)
		fx.must(err)
		fx.must(json.Unmarshal(text, &snapshot))
	}
	fx.state, err = run.Restore(snapshot, fx.flow, testEnv)
	fx.must(err)
	fx.inFlight, fx.aborted = nil, nil
	for _, attempts := range fx.state.InFlightAttempts() {
		facts.Attempt = attempts.Attempt
		fx.must(fx.state.Apply(facts, fx.now))
	}
	fx.commit()
}

func (fx *fixture) openQuestions() (open []run.Question) {
	for _, id := range slices.Sorted(maps.Keys(fx.questions)) {
		if q := fx.questions[id]; q.Status == run.Open {
			open = append(open, q)
		}
	}
	return open
}

// take removes a task from inFlight and returns it.
func (fx *fixture) take(path string) run.Task {
	fx.t.Helper()
	i := slices.IndexFunc(fx.inFlight, func(task run.Task) bool { return task.Path == path })
	if i < 0 {
		fx.t.Fatalf("%s is not in flight; started: %v", path, fx.started)
	}
	task := fx.inFlight[i]
	fx.inFlight = slices.Delete(fx.inFlight, i, i+1)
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

func (fx *fixture) finish(path string) {
	fx.t.Helper()
	fx.apply(result(fx.take(path)))
}

// runUntilBlocked finishes the tasks, oldest first, and advances the clock to each retry, until the run ends
// or needs a person. A task whose output is "hang" ends only when it is aborted.
func (fx *fixture) runUntilBlocked() {
	fx.t.Helper()
	for fx.dispatchAll(); !fx.state.Run.Status.Ended(); {
		i := slices.IndexFunc(fx.inFlight, func(task run.Task) bool {
			return string(result(task).Output) != `"hang"` || slices.Contains(fx.aborted, task.Path)
		})
		switch due := fx.state.NextDue(); {
		case i >= 0:
			fx.finish(fx.inFlight[i].Path)
		case due.IsZero() || len(fx.openQuestions()) > 0:
			return
		default:
			fx.now = due
			fx.apply(run.Tick{})
		}
	}
}

func (fx *fixture) step(path string) run.Step {
	for _, step := range fx.steps {
		if step.Path == path {
			return step
		}
	}
	return run.Step{}
}

// expect checks the run's status, and that its output or error contains text.
func (fx *fixture) expect(status run.Status, text string) {
	fx.t.Helper()
	if r := fx.stored; r.Status != status || !strings.Contains(string(r.Output)+r.Error, text) {
		fx.t.Fatalf("the run is %s with %s %s; want %s with %s", r.Status, r.Output, r.Error, status, text)
	}
}
