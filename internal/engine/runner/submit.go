package runner

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/flowrepo"
	"errand/internal/storage/store"
)

// Limits on submitted runs.
const (
	// MaxPrompt limits a prompt, and MaxInput a flow's JSON input, in bytes.
	MaxPrompt = 1 << 20
	MaxInput  = 8 << 20
	// MaxQueued limits the unfinished runs of one conversation, and MaxUnfinished those of all conversations.
	MaxQueued     = 100
	MaxUnfinished = 100_000
)

var (
	// ErrQueueFull means that the conversation already has MaxQueued unfinished runs.
	ErrQueueFull = errs.Refuse(errs.ErrBusy, "%d runs are waiting in this conversation, which is the limit; try again when some have ended", MaxQueued)
	// ErrTooManyRuns means that MaxUnfinished runs are unfinished.
	ErrTooManyRuns = errs.Refuse(errs.ErrBusy, "%d runs are unfinished, which is the limit; try again when some have ended", MaxUnfinished)
)

// A Request asks for a turn of Agent with Prompt or, if Flow is set, for a run of Flow with Input.
type Request struct {
	// Key makes the request safe to repeat: the same key never starts a second run.
	Key string
	// By must be the person that Origin names.
	By     identity.Principal
	Origin run.Origin

	Agent, Prompt string
	// Context is stored, as JSON, as the Input of an internal turn.
	Context any

	Flow    *flow.Flow
	Version int
	Program string
	Input   any

	// Hold is how long the run waits for an Amend before it starts.
	Hold time.Duration
	// TxOps are committed in the same transaction as the new run.
	TxOps []store.TxOp
}

// UseFlow changes the request to run a published flow. fields is its input as a person typed it.
func (r *Request) UseFlow(from *flowrepo.Repo, name string, fields map[string]string) error {
	entry, err := from.Find(name)
	if err != nil {
		return err
	}
	r.Agent, r.Prompt = "", ""
	r.Flow, r.Version, r.Program = entry.Flow, entry.Version, entry.Program
	if r.Input, err = entry.Flow.Inputs.ParseInputs(fields); err != nil {
		return errs.Refuse(errs.ErrInvalid, "the input does not fit flow %s: %v", entry.Flow.Name, err)
	}
	return nil
}

// Submit stores a run, and starts it in the same commit if its queue is empty. It returns the run's id. If
// the request's key was already used, it returns the earlier id and fresh is false.
func (r *Runner) Submit(request Request) (id string, fresh bool, err error) {
	id, fresh, err = r.submit(request)
	if request.Key != "" && errs.IsRefusal(err) && !errors.Is(err, errs.ErrForbidden) {
		// A repeated request gets its first result, even if a new request would now be refused.
		if first, known, _ := r.deps.Inbox.Lookup(request.Key); known {
			return first, false, nil
		}
	}
	return id, fresh, err
}

func (r *Runner) submit(request Request) (id string, fresh bool, err error) {
	record, err := r.Validate(request)
	if err != nil {
		return "", false, err
	}
	if err := r.deps.Budgets.Check(record.Origin.Person(), record.Agent); err != nil {
		return "", false, err
	}
	if !request.By.Owner {
		request.TxOps = slices.Concat(request.TxOps, r.deps.Access.DailyLimit(request.By, record.Origin.ReplyTo))
	}
	if record.ID = r.deps.Runs.NewID(); request.Hold > 0 {
		record.Metadata.NotBefore = time.Now().Add(request.Hold)
	}
	err = r.deps.Dispatcher.Place(record, firstAgent(record, request.Flow), func(here bool, op store.TxOp) (err error) {
		placed, state := request, run.New(record, request.Flow, r.settings.Load().env, time.Now())
		if op != nil {
			placed.TxOps = append(slices.Clip(request.TxOps), op)
		}
		if here {
			id, err = r.createHere(placed, state)
		} else {
			id, err = r.createOnly(placed, state)
		}
		return err
	})
	return id, err == nil && id == record.ID, err
}

func firstAgent(r run.Run, f *flow.Flow) string {
	if f != nil {
		for step := range f.Walk {
			if turn, ok := step.Action.(*flow.Agent); ok {
				return turn.Name
			}
		}
	}
	return r.Agent
}

// createOnly stores a run that some process will Resume.
func (r *Runner) createOnly(request Request, state *run.State) (id string, err error) {
	var ahead []string
	if state.Run.BlocksQueue() {
		if ahead, err = r.Queue(request.Origin.Conversation); err != nil || len(ahead) >= MaxQueued {
			return "", cmp.Or(err, ErrQueueFull)
		}
	}
	change, _ := state.Unsaved()
	if id, err = r.deps.Runs.Create(request.Key, change, request.TxOps...); err != nil || id != state.Run.ID {
		return id, err
	}
	for _, message := range change.Messages {
		r.deps.Outbox.Post(message)
	}
	if len(ahead) > 0 && request.Origin.ReplyTo != nil { // it may be long until a process has room for the queue
		r.deps.Outbox.Preview(id, "", state.Env.Phrases.Queued)
	}
	return id, nil
}

func (r *Runner) createHere(request Request, state *run.State) (id string, err error) {
	j := r.newJob(state.Run.ID)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.state = state

	if err = r.register(j); err == nil {
		id, err = j.create(request)
	}
	if err != nil || id != j.id {
		j.close()
	}
	return id, err
}

func (r *Runner) register(j *job) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.jobs) >= MaxUnfinished {
		return ErrTooManyRuns
	}
	r.jobs[j.id] = j
	return nil
}

// create makes the first commit of a new run.
func (j *job) create(request Request) (id string, err error) {
	ahead := j.joinQueue(&j.state.Run)
	if ahead >= MaxQueued {
		return "", ErrQueueFull
	}
	more := j.dispatch()
	change, _ := j.state.Unsaved()
	if id, err = j.deps.Runs.Create(request.Key, change, request.TxOps...); err != nil {
		return "", err
	}
	if id == j.id {
		j.afterCommit(change)
		j.showQueued(ahead)
		j.scheduleNext(more)
	}
	return id, nil
}
