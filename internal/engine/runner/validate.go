package runner

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/message"
	"errand/internal/core/run"
	"errand/internal/storage/blob"
)

// Validate checks a request and returns the run that it would create, without storing it. Secrets in the
// request are masked, so that they reach no agent, trace or chat.
func (r *Runner) Validate(request Request) (run.Run, error) {
	var record run.Run
	if err := request.By.CheckStart(request.Origin.Person()); err != nil {
		return record, err
	}
	if err := r.deps.Access.SetProject(request.By, &request.Origin); err != nil {
		return record, err
	}
	record.Origin = request.Origin
	if !request.By.Can(identity.UseAnyTarget) {
		if err := r.checkRights(&request); err != nil {
			return record, err
		}
	}
	// Nobody can resend a schedule's tick, so its run is accepted and waits for a recently removed agent.
	checkAgent := func(name string) error {
		if request.Origin.Schedule != nil && time.Since(r.settings.Load().removed["agent "+name]) < removalGracePeriod {
			return nil
		}
		return r.CheckAgent(name)
	}
	if f := request.Flow; f != nil {
		input, err := run.CheckInput(f, request.Input)
		if err != nil {
			return record, err
		}
		if len(input) > MaxInput {
			return record, errs.Refuse(errs.ErrTooLarge, "the input is over the limit of %d MiB; pass a file's path instead", MaxInput>>20)
		}
		if !f.TakesFiles && slices.ContainsFunc(request.Origin.Attachments, func(a message.Attachment) bool { return !a.Voice }) {
			return record, errs.Refuse(errs.ErrInvalid, "flow %s takes no files, since none of its expressions reads files", f.Name)
		}
		record.Flow, record.Version, record.Program = f.Name, request.Version, request.Program
		record.Input = r.maskJSON(input)
		return record, r.checkRequirements(f, checkAgent, map[*flow.Flow]bool{})
	}
	switch {
	case len(request.Prompt) > MaxPrompt:
		return record, errs.Refuse(errs.ErrTooLarge, "the prompt is over the limit of %d KiB; put the text in a file that the agent can read", MaxPrompt>>10)
	case len(request.Origin.Attachments) > blob.MaxCount:
		return record, errs.Refuse(errs.ErrTooLarge, "a prompt can have at most %d files", blob.MaxCount)
	case strings.TrimSpace(request.Prompt) == "":
		return record, errs.Refuse(errs.ErrInvalid, "the prompt is empty")
	}
	if project := request.Origin.Project; project != "" {
		record.Prompt = r.deps.Redactor.String(request.Prompt)
		if err := r.deps.Checkouts.CheckProject(project); err != nil || request.Origin.Git != "" {
			return record, err
		}
	}
	name, err := r.chooseAgent(request.Agent)
	if err == nil {
		err = checkAgent(name)
	}
	record.Agent, record.Prompt = name, r.deps.Redactor.String(request.Prompt)
	if err == nil && request.Context != nil {
		record.Input, err = flow.Encode(request.Context)
		record.Input = r.maskJSON(record.Input)
	}
	return record, err
}

// checkRights refuses what the request's person may not start. Outside chat, it fills in their default agent.
func (r *Runner) checkRights(request *Request) error {
	record := run.Run{Origin: request.Origin, Version: request.Version}
	if request.Flow != nil {
		record.Flow = request.Flow.Name
	}
	if request.By.Name != "" && request.Origin.Git == "" {
		rights, err := r.deps.Access.Rights(request.By, nil)
		if err != nil {
			return err
		}
		if request.Flow == nil {
			request.Agent = cmp.Or(request.Agent, rights.Binding.Agent)
			record.Agent = request.Agent
		}
		if err := rights.CheckTarget(domain.Target{Agent: record.Agent, Flow: record.Flow}); err != nil {
			return err
		}
	}
	return r.deps.Access.CheckRun(request.By, &record)
}

// checkRequirements refuses a flow if it or a sub-flow needs a missing agent or resource.
func (r *Runner) checkRequirements(f *flow.Flow, checkAgent func(name string) error, checked map[*flow.Flow]bool) (err error) {
	if checked[f] {
		return nil
	}
	checked[f] = true
	if f.Project != "" {
		if err := r.deps.Checkouts.CheckProject(f.Project); err != nil {
			return fmt.Errorf("flow %s: %w", f.Name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Resources)) {
		value := r.settings.Load().env.Resources[name]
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
			err = r.checkRequirements(action.Flow, checkAgent, checked)
		}
		if err != nil {
			return fmt.Errorf("step %s: %w", step.ID, err)
		}
	}
	return nil
}

// maskJSON masks the secrets in JSON. If the result is not valid JSON, it is returned as one JSON string.
func (r *Runner) maskJSON(raw []byte) []byte {
	masked := r.deps.Redactor.String(string(raw))
	if masked == string(raw) {
		return raw
	}
	if _, err := flow.Decode([]byte(masked)); err != nil {
		return jsonString(masked)
	}
	return []byte(masked)
}

func jsonString(text string) []byte {
	raw, _ := flow.Encode(text) // any string can be encoded
	return raw
}
