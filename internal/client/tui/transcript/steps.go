package transcript

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/core/trace"
)

// A step is one of a flow's. Its body is a log of what it does, and then its output.
type step struct {
	*fold
	// kind is its agent's name, if it has one.
	kind, question string
	began          time.Time
}

func (u *Turn) stepAt(path string) *step {
	s := u.steps[path]
	if s == nil {
		if u.steps == nil {
			u.steps = map[string]*step{}
		}
		s = &step{fold: newFold("running", path)}
		u.steps[path] = s
		u.add(s.fold)
	}
	return s
}

func (u *Turn) takeOfFlow(e trace.Event) {
	if e.Step == "" {
		return
	}
	s := u.stepAt(e.Step)
	switch e.Type {
	case trace.StepStarted:
		s.status, s.kind, s.began = "running", cmp.Or(e.Agent, e.Kind), e.At
		s.detail, s.preview, u.Activity = s.kind, "", u.Run.Flow
		s.setBody()
	case trace.StepEnded:
		s.status, s.detail, s.preview = e.Status, strings.TrimSpace(s.kind+" "+e.Status), cells.Gist(e.Error)
		if took := e.At.Sub(s.began); !s.began.IsZero() && took >= time.Second/10 {
			s.detail += fmt.Sprintf(" after %v", took.Round(time.Second/10))
		}
		s.addLine(e.Error)
	case trace.StepRetrying:
		s.status, s.detail = "retrying", cells.Gist(e.Text+", after: "+e.Error)
	case trace.StepRecovered:
		s.detail = "cut off by a restart; " + e.Text
		s.setBody()
	case trace.StepInterrupted:
		s.status, s.detail = "interrupted", cells.Gist(e.Error)
	case trace.Text:
		s.body.Append(e.Text)
		s.preview = s.body.LastLine()
	case trace.ToolStarted:
		s.addLine("tool: " + e.Text)
		s.preview = cells.Gist(e.Text)
	case trace.Message:
		if s.addLine(e.Text); e.To == "" { // it is for whoever started the run
			u.Reply(e.Text)
		}
	}
}

// ShowOutputs gives those steps that have an output that as their body, since no event carries it.
func (u *Turn) ShowOutputs(steps []client.Step) {
	for _, stored := range steps {
		if output, _ := plain(stored.Output); u.steps[stored.Path] != nil && output+stored.Stderr != "" {
			s := u.steps[stored.Path]
			s.setBody(s.question, output, stored.Stderr, stored.Error)
		}
	}
}
