package run_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/storage/store"
)

// A generator makes random flows whose result does not depend on the order in which tasks finish.
type generator struct {
	*rand.Rand
	ids      int
	subflows map[string]string
}

type object = map[string]any

func (g *generator) flow(depth int) string {
	steps, visible := g.block(depth, []string{"input"})
	f := object{"steps": steps, "output": "{{ [" + strings.Join(visible, ", ") + "] }}"}
	if g.IntN(3) == 0 {
		f["finally"], _ = g.block(0, []string{"input"})
	}
	text, _ := json.MarshalIndent(f, "", " ")
	return string(text)
}

// block returns random steps, and the expressions that later steps may use.
func (g *generator) block(depth int, visible []string) ([]object, []string) {
	var steps []object
	visible = slices.Clone(visible)
	for range 1 + g.IntN(3) {
		g.ids++
		id := fmt.Sprint("s", g.ids)
		step, more := g.step(id, depth, visible)
		step["id"] = id
		steps, visible = append(steps, step), append(append(visible, more...), "steps."+id+".output", "steps."+id+".status")
	}
	return steps, visible
}

func (g *generator) step(id string, depth int, visible []string) (step object, more []string) {
	size := "len(toJSON(" + visible[g.IntN(len(visible))] + "))"
	value := id + "-{{ " + size + " }}"
	inner := func(extra ...string) []object {
		steps, seen := g.block(depth-1, append(slices.Clone(visible), extra...))
		more = append(more, seen[len(visible)+len(extra):]...)
		return steps
	}
	kind := g.IntN(6)
	if depth > 0 && g.IntN(2) == 0 {
		kind = 6 + g.IntN(6)
	}
	switch kind {
	case 0:
		return object{"set": value}, nil
	case 1:
		return object{"run": []string{value}, "repeatable": true}, nil
	case 2:
		return object{"agent": "coder", "prompt": value, "repeatable": true}, nil
	case 3:
		return object{"run": []string{"fail", value}, "repeatable": true, "retry": g.IntN(3), "on_error": "continue"}, nil
	case 4:
		return object{"approve": value}, nil
	case 5:
		return object{"send": value, "to": "work/ann"}, nil
	case 6:
		step = object{"branch": []object{{"case": "even", "if": size + " % 2 == 0", "steps": inner()}, {"case": "odd", "steps": inner()}}}
	case 7:
		step = object{"parallel": object{"left": inner(), "right": inner()}}
	case 8:
		step = object{"until": fmt.Sprint("index >= ", g.IntN(3)), "max": 3, "steps": inner("index")}
	case 9:
		body := append(inner("item", "index"), object{"id": id + "_last", "run": []string{"{{ item }}"}, "repeatable": true})
		cleanup, _ := g.block(0, visible)
		return object{
			"for": []string{"a", "fail", "b"}[:1+g.IntN(3)], "concurrency": 1 + g.IntN(3), "on_item_error": "continue", "steps": body, "finally": cleanup,
		}, nil
	case 10:
		g.subflows[id] = g.flow(depth - 1)
		return object{"use": id, "with": object{"value": value}}, nil
	default:
		g.subflows[id] = `{"steps": [{"id": "a", "run": ["a"], "repeatable": true}, {"id": "b", "end": "{{ input }}"}], "finally": [{"id": "c", "set": 1}]}`
		return object{"use": id, "with": object{"value": value}}, nil
	}
	return step, more
}

// runWithCrashes applies a run's inputs in random order, and crashes at random before or after commits.
func runWithCrashes(fx *fixture, random *rand.Rand) (crashes int) {
	for !fx.stored.Status.Ended() {
		var inputs []run.Input
		for _, ready := range fx.state.Ready() {
			inputs = append(inputs, run.Dispatch{Path: ready.Path})
		}
		for _, task := range fx.inFlight {
			inputs = append(inputs, result(task))
		}
		for _, q := range fx.openQuestions() {
			inputs = append(inputs, run.Answer{Question: q.ID, Value: "allow", By: identity.Owner()})
		}
		for _, step := range fx.steps {
			if step.Status == run.Interrupted { // after three crashes in a row
				inputs = []run.Input{run.Resolve{Path: step.Path, Action: "retry"}}
			}
		}
		if len(inputs) == 0 {
			fx.now, inputs = fx.state.NextDue(), []run.Input{run.Tick{}}
		}
		input := inputs[random.IntN(len(inputs))]
		if finish, ok := input.(run.Finish); ok {
			fx.take(finish.Path)
		}
		fx.must(fx.state.Apply(input, fx.now))

		roll := random.IntN(12)
		if roll != 0 {
			fx.commit()
		}
		if roll <= 1 && !fx.stored.Status.Ended() {
			fx.crash(run.Recover{})
			crashes++
		}
	}
	return crashes
}

func TestCrashesChangeNoResultAndRepeatNoFinishedStep(t *testing.T) {
	t.Parallel()
	sqlite, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer sqlite.Close()

	crashes := 0
	for seed := range uint64(300) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), subflows: map[string]string{}}
		source := g.flow(3)
		f, input := load(t, source, g.subflows), run.Run{Input: []byte(`{"n":1}`)}

		baseline := newFixture(t, f, input, nil)
		for baseline.runUntilBlocked(); len(baseline.openQuestions()) > 0; baseline.runUntilBlocked() {
			baseline.apply(run.Answer{Question: baseline.openQuestions()[0].ID, Value: "allow", By: identity.Owner()})
		}
		baseline.expect(run.Succeeded, "")

		var db *store.DB
		if seed%10 == 0 {
			db = sqlite
		}
		crashed := newFixture(t, f, input, db)
		crashes += runWithCrashes(crashed, g.Rand)

		if got, want := summary(t, crashed), summary(t, baseline); got != want {
			t.Fatalf("seed %d:\n%s\nwith crashes:\n%s\nwithout:\n%s", seed, source, got, want)
		}
	}
	if crashes < 1000 {
		t.Errorf("only %d crashes were tried", crashes)
	}
}

// summary describes everything in a run that crashes must not change. It fails the test if a step has events
// after its end.
func summary(t *testing.T, fx *fixture) string {
	ended := map[string]bool{}
	for _, e := range fx.events {
		if ended[e.Step] {
			t.Errorf("step %s: %s after it had ended", e.Step, e.Type)
		}
		ended[e.Step] = e.Type == trace.StepEnded
	}
	lines := []string{fmt.Sprintf("run: %s %s, %d questions", fx.stored.Status, fx.stored.Output, len(fx.questions))}
	for _, step := range fx.steps {
		lines = append(lines, fmt.Sprintf("step %s: %s %s %s", step.Path, step.Status, step.Output, step.Error))
	}
	for _, message := range fx.messages {
		lines = append(lines, "message: "+message.Text)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
