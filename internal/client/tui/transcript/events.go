package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/prose"
	"errand/internal/core/trace"
)

// A tool is the fold of one tool call, with the call's arguments.
type tool struct {
	*fold
	input string
}

// Apply updates the turn with the run's next event.
func (u *Turn) Take(e trace.Event) {
	u.After = e.Seq
	switch {
	case e.Type == trace.RunStarted, e.Type == trace.StepResolved:
		u.Run.Status = "running"
	case e.Type == trace.RunStopping:
		u.Activity = "stopping"
	case e.Type == trace.QuestionAsked:
		u.ask(e)
	case e.Type == trace.QuestionClosed:
		u.closeQuestion(e.ID, e.Status)
	case u.Run.Flow != "":
		u.takeOfFlow(e)
	default:
		u.takeOfAgent(e)
	}
}

func (u *Turn) ask(e trace.Event) {
	text := e.Text
	if text != e.Input && !strings.HasSuffix(text, " "+e.Input) { // The title may already end with the command.
		text = strings.TrimSpace(text + "\n" + e.Input)
	}
	q := &Question{ID: e.ID, Kind: e.Kind, Text: prose.Verbatim(text, cells.Plain)}
	if s := u.steps[e.Step]; s != nil && e.Kind != "permission" { // The question is shown in its step's fold.
		s.status, s.question, q.fold = "waiting", text, &fold{}
		s.preview = cells.Gist(e.Text)
		s.addLine(text)
	} else {
		q.fold = newFold("waiting", "Asked: "+e.Text)
		q.fold.setBody(text)
		u.add(q.fold)
	}
	if u.Run.Flow != "" {
		q.Step = e.Step
	}
	u.Questions = append(u.Questions, q)
}

func (u *Turn) takeOfAgent(e trace.Event) {
	switch e.Type {
	case trace.Text:
		u.say(e.Text)
	case trace.Thought:
		u.think(e.Text)
	case trace.Plan:
		u.showPlan(e.Plan)
	case trace.ToolStarted, trace.ToolEnded:
		u.showTool(e)
	case trace.Stage:
		u.Activity = cells.Gist(e.Text)
	case trace.Note:
		u.Note("", e.Text)
	case trace.Permission:
		if e.Status == "denied" && e.By != "question" {
			u.Note(e.Status, "Refused by "+e.By+": "+cmp.Or(e.Text, e.Input))
		}
	case trace.StepStarted:
		u.startOver()
	case trace.StepRetrying:
		u.Note("", e.Text+", after: "+e.Error)
	case trace.StepRecovered:
		u.startOver()
		u.Note("", "Cut off by a restart; "+e.Text)
	}
}

// discardAttempt removes the text of an attempt that was cut off. Its tool calls stay, because they did
// happen.
func (u *Turn) startOver() {
	for _, text := range u.said {
		*text = prose.Document{}
	}
	u.said, u.answer, u.thought = nil, nil, nil
	u.endTools()
}

// endTools clears the status of running tool calls, because no event will report their end.
func (u *Turn) endTools() {
	for _, t := range u.tools {
		if t.status == "running" {
			t.status = ""
		}
	}
}

func (u *Turn) say(text string) {
	if u.answer == nil {
		if strings.TrimSpace(text) == "" {
			return
		}
		u.answer, text = &prose.Document{}, strings.TrimLeft(text, "\r\n")
		u.said = append(u.said, u.answer)
		u.add(u.answer)
	}
	u.answer.Append(text)
	u.Activity = ""
}

func (u *Turn) think(text string) {
	if u.thought == nil || u.last.part != u.thought {
		u.thought = newFold("", "Thought")
		u.add(u.thought)
	}
	u.thought.body.Append(text)
	u.thought.preview, u.Activity = u.thought.body.LastLine(), "thinking"
}

func (u *Turn) showPlan(plan []trace.PlanItem) {
	if u.plan == nil {
		u.plan = newFold("", "")
		u.add(u.plan)
	}
	lines, done, next := make([]string, len(plan)), 0, ""
	for i, item := range plan {
		box := "[ ] "
		switch item.Status {
		case "completed":
			box, done = "[x] ", done+1
		case "in_progress":
			box, next = "[>] ", item.Text
		default:
			next = cmp.Or(next, item.Text)
		}
		lines[i] = box + item.Text
	}
	u.plan.title, u.plan.preview = fmt.Sprintf("Plan %d/%d", done, len(plan)), cells.Gist(next)
	u.plan.setBody(lines...)
}

func (u *Turn) showTool(e trace.Event) {
	t := u.tools[e.ID]
	if t == nil || e.Type == trace.ToolStarted { // Another attempt can reuse an id.
		if u.tools == nil {
			u.tools = map[string]*tool{}
		}
		t = &tool{fold: newFold("", "Tool")}
		u.tools[e.ID] = t
		u.add(t.fold)
	}
	if e.Type == trace.ToolStarted && u.answer != nil {
		u.answer.Close()
		u.answer = nil
	}
	t.status, t.title, t.input = cmp.Or(e.Status, "running"), cmp.Or(cells.Gist(e.Text), t.title), cmp.Or(e.Input, t.input)
	paths := strings.Join(e.Paths, " ")
	t.preview = cells.Gist(cmp.Or(paths, t.input))
	if e.Status == "failed" {
		t.preview = cells.Gist(e.Result)
	}
	t.setBody(paths, t.input, e.Result)
	u.Activity = ""
	if e.Type == trace.ToolStarted {
		u.Activity = t.title
	}
}
