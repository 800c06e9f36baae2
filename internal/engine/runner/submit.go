package runner

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/flowrepo"
	"errand/internal/storage/blob"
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
	errTooMany   = errs.Refuse(errs.ErrBusy, "%d runs are unfinished, which is the limit; try again when some have ended", MaxUnfinished)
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
		if first, known, _ := r.parts.Inbox.Lookup(request.Key); known {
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
	record.ID = r.parts.Runs.NewID()
	state := run.New(record, request.Flow, r.setup.Load().around, time.Now())
	if r.parts.Cluster != nil {
		id, err = r.place(request, state)
		return id, id == record.ID, err
	}
	j := r.newJob(record.ID)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.state = state

	if err = r.register(j); err == nil {
		id, err = j.create(request)
	}
	if err != nil || id != j.id {
		j.retire()
	}
	return id, id == j.id, err
}

// Validate checks a request and returns the run that it would create, without storing it. Secrets in the
// request are masked, so that they reach no agent, trace or chat.
func (r *Runner) Validate(request Request) (run.Run, error) {
	record := run.Run{Origin: request.Origin}
	if err := request.By.CheckStart(request.Origin.Person()); err != nil {
		return record, err
	}
	// Nobody can resend a schedule's tick, so its run is accepted and waits for a recently removed agent.
	checkAgent := func(name string) error {
		if request.Origin.Schedule != nil && time.Since(r.setup.Load().removed["agent "+name]) < removalGrace {
			return nil
		}
		return r.CheckAgent(name)
	}
	if f := request.Flow; f != nil {
		if request.Version == 0 && !request.By.Can(identity.RunFlowText) {
			return record, request.By.Check(identity.RunFlowText)
		}
		input, err := run.CheckInput(f, request.Input)
		if err != nil {
			return record, err
		}
		if len(input) > MaxInput {
			return record, errs.Refuse(errs.ErrTooLarge, "the input is over the limit of %d MiB; pass a file's path instead", MaxInput>>20)
		}
		record.Flow, record.Version, record.Program = f.Name, request.Version, request.Program
		record.Input = r.maskJSON(input)
		return record, r.checkNeeds(f, checkAgent, map[*flow.Flow]bool{})
	}
	switch {
	case len(request.Prompt) > MaxPrompt:
		return record, errs.Refuse(errs.ErrTooLarge, "the prompt is over the limit of %d KiB; put the text in a file that the agent can read", MaxPrompt>>10)
	case len(request.Origin.Attachments) > blob.MaxCount:
		return record, errs.Refuse(errs.ErrTooLarge, "a prompt can have at most %d files", blob.MaxCount)
	case strings.TrimSpace(request.Prompt) == "":
		return record, errs.Refuse(errs.ErrInvalid, "the prompt is empty")
	}
	name, err := r.chooseAgent(request.Agent)
	if err == nil {
		err = checkAgent(name)
	}
	record.Agent, record.Prompt = name, r.parts.Redactor.String(request.Prompt)
	if err == nil && request.Context != nil {
		record.Input, err = flow.Encode(request.Context)
		record.Input = r.maskJSON(record.Input)
	}
	return record, err
}

// checkRequirements refuses a flow if it or a sub-flow needs a missing agent or resource.
func (r *Runner) checkNeeds(f *flow.Flow, checkAgent func(name string) error, checked map[*flow.Flow]bool) (err error) {
	if checked[f] {
		return nil
	}
	checked[f] = true
	for _, name := range slices.Sorted(maps.Keys(f.Resources)) {
		value := r.setup.Load().around.Resources[name]
		if value == "" {
			return errs.Refuse(errs.ErrInvalid, "flow %s needs the %s %q; bind it under resources in errand.yaml", f.Name, f.Resources[name], name)
		}
		if f.Resources[name] == flow.Folder {
			if info, err := os.Stat(value); err != nil || !info.IsDir() {
				return errs.Refuse(errs.ErrInvalid, "flow %s needs the folder %q, and errand.yaml binds it to no folder that exists", f.Name, name)
			}
		}
	}
	for step := range f.Walk {
		switch action := step.Action.(type) {
		case *flow.Agent:
			err = checkAgent(action.Name)
		case *flow.Branch:
			if action.Judge != "" {
				err = checkAgent(action.Judge)
			}
		case *flow.Use:
			err = r.checkNeeds(action.Flow, checkAgent, checked)
		}
		if err != nil {
			return fmt.Errorf("step %s: %w", step.ID, err)
		}
	}
	return nil
}

func (r *Runner) register(j *job) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.jobs) >= MaxUnfinished {
		return errTooMany
	}
	r.jobs[j.id] = j
	return nil
}

// create makes the first commit of a new run.
func (j *job) create(request Request) (id string, err error) {
	ahead := j.queueUp(&j.state.Run)
	if ahead >= MaxQueued {
		return "", ErrQueueFull
	}
	more := j.dispatch()
	change, _ := j.state.Unsaved()
	if id, err = j.parts.Runs.Create(request.Key, change, request.TxOps...); err != nil {
		return "", err
	}
	if id == j.id {
		j.committed(change)
		j.signpost(ahead)
		j.carryOn(more)
	}
	return id, nil
}

// maskJSON masks the secrets in JSON. If the result is not valid JSON, it is returned as one JSON string.
func (r *Runner) maskJSON(raw []byte) []byte {
	masked := r.parts.Redactor.String(string(raw))
	if masked == string(raw) {
		return raw
	}
	if _, err := flow.Decode([]byte(masked)); err != nil {
		return jsonText(masked)
	}
	return []byte(masked)
}

func jsonText(text string) []byte {
	raw, _ := flow.Encode(text) // any string can be encoded
	return raw
}
