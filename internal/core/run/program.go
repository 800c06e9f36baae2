package run

import (
	"maps"
	"strings"
	"time"

	"errand/internal/core/flow"
)

const (
	// guardID is the id of the step that runs only_if. No flow file can use this id.
	guardID      = "only-if"
	guardTimeout = time.Minute
)

// program returns the run's flow: f, or a single turn if f is nil. A schedule's only_if becomes the first step.
func (r *Run) program(f *flow.Flow) *flow.Flow {
	if operation := r.Origin.Git; operation != "" {
		return flow.OneGitStep(operation, strings.TrimPrefix(r.Prompt, "/"+string(operation)))
	}
	if f == nil {
		f = flow.OneTurn(r.Agent, r.Prompt)
		f.Project = r.Origin.Project
		if r.Origin.Internal {
			f.Steps[0].Repeatable, f.Steps[0].Action.(*flow.Agent).Effects = new(true), []string{}
		}
	}
	if receive := r.receiveStep(f); receive != nil {
		return withFirstStep(f, receive)
	}
	if r.Origin.Schedule == nil || r.Origin.Schedule.OnlyIf == nil {
		return f
	}
	command := &flow.Run{}
	for _, word := range r.Origin.Schedule.OnlyIf {
		command.Argv = append(command.Argv, flow.Literal(word))
	}
	return withFirstStep(f, &flow.Step{ID: guardID, Kind: "run", Action: command, Timeout: guardTimeout, Repeatable: new(true)})
}

// withFirstStep returns a copy of f that begins with a step of Errand's own.
func withFirstStep(f *flow.Flow, first *flow.Step) *flow.Flow {
	longer := *f
	longer.Steps, longer.ByID = append([]*flow.Step{first}, f.Steps...), maps.Clone(f.ByID)
	longer.ByID[first.ID] = first
	return &longer
}

// guardEnded handles the result of only_if. Unless it succeeded, all other steps are skipped, even finally
// steps. An exit code above 1 fails the run, so that a broken condition is noticed.
func (s *State) guardEnded(n *node, f Finish) {
	s.Run.Metadata.SkipFinally = s.Run.Metadata.SkipFinally || f.Error != ""
	switch {
	case f.Error == "":
		s.end(n, Outcome{Status: Succeeded, Output: f.Output})
	case f.ExitCode != nil && *f.ExitCode == 1 && !f.CutOff:
		s.Run.Metadata.Silent, s.Run.Metadata.Skipped = true, true
		s.end(n, Outcome{Status: Succeeded, Output: f.Output})
		s.stop(s.root, Outcome{Status: Succeeded})
	default:
		s.end(n, failure("only_if exits with 0 to go on or 1 to skip, and this did neither: %s", f.Error))
	}
	s.runChanged = true
}
