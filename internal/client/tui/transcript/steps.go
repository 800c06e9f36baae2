package transcript

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/core/trace"
	"errand/internal/text/printable"
)

// A step is the fold of one step of a flow. Its body is a log while the step runs, and the output afterwards.
type step struct {
	*fold
	// kind is the agent's name for an agent step, and otherwise the step's kind.
	kind, question string
	started        time.Time
	// printed is the end of what the command of the latest attempt has printed. It is nil if there is none.
	printed *printable.Tail
}

// outputLines is how many lines of a command's output a step keeps.
const outputLines = 200

func (turn *Turn) stepFor(path string) *step {
	s := turn.steps[path]
	if s == nil {
		s = &step{fold: newFold("running", path)}
		turn.steps[path] = s
		turn.add(s.fold)
	}
	return s
}

func (turn *Turn) applyFlowEvent(e trace.Event) {
	if e.Step == "" {
		return
	}
	s := turn.stepFor(e.Step)
	switch e.Type {
	case trace.StepStarted:
		s.status, s.kind, s.started = "running", cmp.Or(e.Agent, e.Kind), e.At
		s.detail, s.preview, turn.Activity = s.kind, "", turn.Run.Flow
		s.printed = nil
		s.setBody()
	case trace.StepEnded:
		s.status, s.detail, s.preview = e.Status, strings.TrimSpace(s.kind+" "+e.Status), cells.Preview(printable.StripControls(e.Error))
		if elapsed := e.At.Sub(s.started); !s.started.IsZero() && elapsed >= time.Second/10 {
			s.detail += fmt.Sprintf(" after %v", elapsed.Round(time.Second/10))
		}
		if s.printed != nil {
			s.showPrinted(e.Error)
		} else {
			s.addLine(e.Error)
		}
	case trace.StepRetrying:
		s.status, s.detail = "retrying", cells.Preview(e.Text+", after: "+e.Error)
	case trace.StepRecovered:
		s.detail, s.preview = "cut off by a restart; "+e.Text, ""
		s.setBody()
	case trace.StepInterrupted:
		s.status, s.detail = "interrupted", cells.Preview(e.Error)
	case trace.Text:
		s.body.Append(e.Text)
		s.preview = s.body.LastLine()
	case trace.Output:
		if s.printed == nil {
			s.printed = &printable.Tail{Limit: outputLines}
		}
		s.printed.Add(e.Text)
		s.preview = cells.Preview(s.printed.LastLine())
		s.showPrinted("")
	case trace.ToolStarted:
		s.addLine("tool: " + e.Text)
		s.preview = cells.Preview(e.Text)
	case trace.Message:
		s.addLine(e.Text)
		if e.To == "" { // A message without a recipient is for the user who started the run.
			turn.AddReply(e.Text)
		}
	}
}

// showPrinted makes the body show the command's last lines, and then its error, which may quote some of them.
func (s *step) showPrinted(failure string) {
	printed := s.printed
	s.nextBody = func() string {
		text := printed.Text(failure) + "\n" + printable.StripControls(failure)
		if printed.Dropped() > 0 {
			text = "…\n" + text
		}
		return strings.Trim(text, "\n")
	}
}

// ShowOutputs puts each step's output into its body. Events do not carry outputs. A command's body keeps
// its last lines instead.
func (turn *Turn) ShowOutputs(steps []client.Step) {
	for _, stored := range steps {
		s, output := turn.steps[stored.Path], client.OutputText(stored.Output)
		if s != nil && s.printed == nil && output+stored.Stderr != "" {
			s.setBody(s.question, output, stored.Stderr, stored.Error)
		}
	}
}
