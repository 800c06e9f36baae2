package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/mdview"
	"errand/internal/core/trace"
	"errand/internal/text/markdown"
)

// A tool is the fold of one tool call, with the call's arguments.
type tool struct {
	*fold
	input string
}

// Apply updates the turn with the run's next event.
func (turn *Turn) Apply(e trace.Event) {
	turn.LastSeq = e.Seq
	switch {
	case e.Type == trace.RunStarted, e.Type == trace.StepResolved:
		turn.Run.Status = "running"
	case e.Type == trace.RunStopping:
		turn.Activity = "stopping"
	case e.Type == trace.QuestionAsked:
		turn.addQuestion(e)
	case e.Type == trace.QuestionClosed:
		turn.closeQuestion(e)
	case turn.Run.Flow != "":
		turn.applyFlowEvent(e)
	default:
		turn.applyAgentEvent(e)
	}
}

func (turn *Turn) addQuestion(e trace.Event) {
	text := e.Text
	if text != e.Input && !strings.HasSuffix(text, " "+e.Input) { // The title may already end with the command.
		text = strings.TrimSpace(text + "\n" + e.Input)
	}
	text = strings.Join(append([]string{text}, e.Choices.Lines()...), "\n")
	q := &Question{ID: e.ID, Kind: e.Kind, Text: mdview.Verbatim(text, cells.Plain), HasChoices: e.Choices != nil, Multiple: e.Multiple}
	switch e.Format {
	case trace.DiffFormat:
		q.Text = mdview.Markdown(markdown.CodeBlockIn("diff", text))
	case trace.MarkdownFormat:
		q.Text = mdview.Markdown(markdown.ShowAll(text))
	}
	if s := turn.steps[e.Step]; s != nil && e.Kind != "permission" { // The question is shown in its step's fold.
		s.status, s.question, q.fold = "waiting", text, &fold{}
		s.preview = cells.Preview(e.Text)
		s.addLine(text)
	} else {
		q.fold = newFold("waiting", "Asked: "+cells.Preview(cmp.Or(e.Text, e.Input)))
		q.fold.setBody(text)
		turn.add(q.fold)
	}
	if turn.Run.Flow != "" {
		q.Step = e.Step
	}
	turn.Questions = append(turn.Questions, q)
}

func (turn *Turn) applyAgentEvent(e trace.Event) {
	switch e.Type {
	case trace.Text:
		turn.appendAnswer(e.Text)
	case trace.Thought:
		turn.appendThought(e.Text)
	case trace.Plan:
		turn.showPlan(e.Plan)
	case trace.ToolStarted, trace.ToolEnded:
		turn.showTool(e)
	case trace.Stage:
		turn.Activity = cells.Preview(e.Text)
	case trace.Diff:
		if e.Kind == "" {
			changes := newFold("", e.Text)
			changes.preview = cells.Preview(strings.Join(e.Paths, " "))
			changes.setBody(e.Result)
			turn.add(changes)
		}
	case trace.Note:
		turn.AddNote("", e.Text)
	case trace.Permission:
		if e.Status == "denied" && e.By != "question" {
			turn.AddNote(e.Status, "Refused by "+e.By+": "+cmp.Or(e.Text, e.Input))
		}
	case trace.StepStarted, trace.TextRetracted:
		turn.discardAttempt()
	case trace.StepRetrying:
		turn.AddNote("", e.Text+", after: "+e.Error)
	case trace.StepRecovered:
		turn.discardAttempt()
		turn.AddNote("", "Cut off by a restart; "+e.Text)
	}
}

// discardAttempt removes the text of an attempt that was cut off. Its tool calls stay, because they did
// happen.
func (turn *Turn) discardAttempt() {
	for _, text := range turn.attemptTexts {
		*text = mdview.Document{}
	}
	turn.attemptTexts, turn.answer, turn.thought = nil, nil, nil
	turn.endTools()
}

// endTools clears the status of running tool calls, because no event will report their end.
func (turn *Turn) endTools() {
	for _, t := range turn.tools {
		if t.status == "running" {
			t.status = ""
		}
	}
}

func (turn *Turn) appendAnswer(text string) {
	if turn.answer == nil {
		if strings.TrimSpace(text) == "" {
			return
		}
		turn.answer, text = &mdview.Document{}, strings.TrimLeft(text, "\r\n")
		turn.attemptTexts = append(turn.attemptTexts, turn.answer)
		turn.add(turn.answer)
	}
	turn.answer.Append(text)
	turn.Activity = ""
}

func (turn *Turn) appendThought(text string) {
	if turn.thought == nil || turn.last.block != turn.thought {
		turn.thought = newFold("", "Thought")
		turn.add(turn.thought)
	}
	turn.thought.body.Append(text)
	turn.thought.preview, turn.Activity = turn.thought.body.LastLine(), "thinking"
}

func (turn *Turn) showPlan(plan []trace.PlanItem) {
	if turn.plan == nil {
		turn.plan = newFold("", "")
		turn.add(turn.plan)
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
	turn.plan.title, turn.plan.preview = fmt.Sprintf("Plan %d/%d", done, len(plan)), cells.Preview(next)
	turn.plan.setBody(lines...)
}

func (turn *Turn) showTool(e trace.Event) {
	t := turn.tools[e.ID]
	if t == nil || e.Type == trace.ToolStarted { // Another attempt can reuse an id.
		t = &tool{fold: newFold("", "Tool")}
		turn.tools[e.ID] = t
		turn.add(t.fold)
	}
	if e.Type == trace.ToolStarted && turn.answer != nil {
		turn.answer.Close()
		turn.answer = nil
	}
	t.status, t.title, t.input = cmp.Or(e.Status, "running"), cmp.Or(cells.Preview(e.Text), t.title), cmp.Or(e.Input, t.input)
	paths := strings.Join(e.Paths, " ")
	t.preview = cells.Preview(cmp.Or(paths, t.input))
	if e.Status == "failed" {
		t.preview = cells.Preview(e.Result)
	}
	t.setBody(paths, t.input, e.Result)
	turn.Activity = ""
	if e.Type == trace.ToolStarted {
		turn.Activity = t.title
	}
}
