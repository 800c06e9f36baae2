package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/text/markdown"
)

// A runView turns the events of one run into updates of its session.
type runView struct {
	session *session
	id      string
	isFlow  bool
	// isOwn means that the run was started or answered in this editor.
	isOwn bool
	// after is the number of the last event that has been shown.
	after int64
	// hasAnswer means that the current attempt's text has been shown.
	hasAnswer bool
	// openCalls has the ids of the tool calls that have not ended. questions has the ids of the open questions.
	openCalls map[string]bool
	questions []string
	// typedQuestion is the id of the question that the person's next message answers, if any.
	typedQuestion string
}

func (s *session) newRunView(r client.Run) *runView {
	return &runView{session: s, id: r.ID, isFlow: r.Flow != "", openCalls: map[string]bool{}}
}

func (v *runView) apply(e trace.Event) {
	if e.Seq <= v.after {
		return
	}
	v.after = e.Seq
	s, callID := v.session, v.id+"/"+e.Step+"/"+e.ID
	switch e.Type {
	case trace.Text:
		switch {
		case v.isFlow: // Its turns are working notes.
			s.stream("agent_thought_chunk", e.Text)
		case v.hasAnswer:
			s.stream("agent_message_chunk", e.Text)
		default:
			v.hasAnswer = true
			s.say(e.Text)
		}
	case trace.Thought:
		s.stream("agent_thought_chunk", e.Text)
	case trace.Plan:
		entries := make([]planEntry, len(e.Plan))
		for i, item := range e.Plan {
			entries[i] = planEntry{item.Text, "medium", cmp.Or(item.Status, "pending")}
		}
		s.show(update{Kind: "plan", Entries: entries})
	case trace.StepStarted, trace.TextRetracted:
		if v.hasAnswer = false; v.isFlow && e.Type == trace.StepStarted {
			v.showCall(update{ToolCallID: callID, Title: e.Step, Status: "in_progress"})
		}
	case trace.StepEnded:
		if v.openCalls[callID] {
			v.showCall(update{ToolCallID: callID, Status: callStatus(e.Status), Content: codeContent(e.Error)})
		}
	case trace.ToolStarted, trace.ToolEnded:
		v.showCall(toolCall(callID, e))
	case trace.Diff:
		diffs, _ := parsePatch(e.Result, s.dir)
		if strings.HasSuffix(e.Result, "\n…\n") {
			diffs = append(diffs, textContent(fmt.Sprintf("This is the start. `errand diff %s` shows all.", v.id)))
		}
		v.showCall(update{ToolCallID: fmt.Sprint(v.id, "/", e.Seq), Title: e.Text, ToolKind: "edit", Status: "completed", Content: diffs})
	case trace.Message:
		s.say(e.Text)
	case trace.QuestionAsked:
		v.questions = append(v.questions, e.ID)
		if e.Kind == "ask" {
			s.say(strings.TrimSpace(e.Text + "\n\n" + strings.Join(e.Choices.Lines(), "\n")))
		} else {
			v.showCall(s.permissionCall(e.ID, e.Text, e.Input, e.Format))
		}
	case trace.QuestionClosed:
		v.closeQuestion(e)
	}
}

func (v *runView) closeQuestion(e trace.Event) {
	v.questions = slices.DeleteFunc(v.questions, func(id string) bool { return id == e.ID })
	if v.typedQuestion == e.ID {
		v.typedQuestion = ""
	}
	if v.openCalls[e.ID] {
		v.showCall(update{ToolCallID: e.ID, Status: callStatus(e.Status)})
	}
}

// showCall starts a tool call, or updates the one that is open with its id.
func (v *runView) showCall(call update) {
	if call.Kind = "tool_call_update"; !v.openCalls[call.ToolCallID] {
		call.Kind, call.Title = "tool_call", cmp.Or(call.Title, "Tool")
	}
	if v.openCalls[call.ToolCallID] = true; call.Status == "completed" || call.Status == "failed" {
		delete(v.openCalls, call.ToolCallID)
	}
	v.session.show(call)
}

func toolCall(id string, e trace.Event) update {
	call := update{ToolCallID: id, Title: e.Text, Status: callStatus(e.Status), Content: codeContent(e.Result)}
	if json.Valid([]byte(e.Input)) {
		call.RawInput = json.RawMessage(e.Input)
	} else if e.Input != "" {
		call.RawInput, _ = json.Marshal(e.Input) // A string always encodes.
	}
	for _, path := range e.Paths {
		if filepath.IsAbs(path) {
			call.Locations = append(call.Locations, location{path})
		}
	}
	return call
}

func callStatus(status string) string {
	switch status {
	case "":
		return "in_progress"
	case "succeeded", "allowed", "skipped":
		return "completed"
	}
	return "failed"
}

// codeContent returns a tool call's content that shows text as it is, or nil for no text.
func codeContent(text string) any {
	if text == "" {
		return nil
	}
	return []toolContent{textContent(markdown.CodeBlock(text))}
}

// finish ends the open tool calls of a run that has settled, and returns what is left to say.
func (v *runView) finish(r client.Run) string {
	for _, id := range slices.Sorted(maps.Keys(v.openCalls)) {
		v.showCall(update{ToolCallID: id, Status: callStatus(r.Status)})
	}
	output := client.OutputText(r.Output)
	switch {
	case r.Status == "failed":
		return "The run has failed:\n" + markdown.CodeBlock(r.Error)
	case r.Status == "interrupted":
		return fmt.Sprintf("The run is interrupted:\n%s\n\n`errand resolve %s` settles it.", markdown.CodeBlock(r.Error), r.ID)
	case r.Status == "cancelled":
		return "The run was cancelled."
	case v.hasAnswer:
		return ""
	case output != "" && r.Output[0] != '"':
		return markdown.CodeBlockIn("json", output)
	}
	return output
}
