package a2a

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// answerID is the id of a task's only artifact.
const answerID = "answer"

// A taskView shows a run as a task.
type taskView struct {
	*endpoint
	run  run.Run
	info sdk.TaskInfo
	// text is a turn's answer up to the event numbered after. sent is the text that the client has.
	text  trace.Answer
	after int64
	sent  string
}

// refresh reads the run again, if its status has changed, and returns the task's status.
func (v *taskView) refresh() (sdk.TaskStatus, error) {
	status, err := v.Runs.Status(v.run.ID)
	if err == nil && status != v.run.Status {
		v.run, err = v.Runs.Get(v.run.ID)
	}
	if err != nil {
		return sdk.TaskStatus{}, err
	}
	return v.status()
}

// snapshot returns the whole task as it is now.
func (v *taskView) snapshot() (_ *sdk.Task, err error) {
	task := &sdk.Task{ID: v.info.TaskID, ContextID: v.info.ContextID}
	if v.run, err = v.Runs.Get(v.run.ID); err == nil {
		task.Status, err = v.status()
	}
	if err != nil {
		return nil, toProtocolError(err)
	}
	update, err := v.nextUpdate()
	if update != nil {
		task.Artifacts = []*sdk.Artifact{update.Artifact}
	}
	return task, toProtocolError(err)
}

// nextUpdate returns what the client lacks of the answer, or nil. Only a single turn's text is shown before the end.
func (v *taskView) nextUpdate() (*sdk.TaskArtifactUpdateEvent, error) {
	update := sdk.NewArtifactUpdateEvent(v.info, answerID)
	update.Append, update.LastChunk = false, v.run.Status == run.Succeeded
	var text string
	if !update.LastChunk {
		if err := v.readText(); err != nil || v.text.String() == v.sent {
			return nil, err
		}
		text = v.text.String()
	} else if json.Unmarshal(v.run.Output, &text) != nil {
		update.Artifact.Parts = append(sdk.ContentParts{{Content: sdk.Data{Value: v.run.Output}, MediaType: jsonType}}, v.fileLinks()...)
		return update, nil
	}
	rest, continues := strings.CutPrefix(text, v.sent)
	update.Append, v.sent = continues && v.sent != "", text
	update.Artifact.Parts = append(sdk.ContentParts{sdk.NewTextPart(rest)}, v.fileLinks()...)
	return update, nil
}

// fileLinks returns the API's address of each file that a flow has kept or sent.
func (v *taskView) fileLinks() (parts sdk.ContentParts) {
	for i, file := range v.run.Metadata.Files {
		if file.IsResult() {
			address := fmt.Sprintf("%s/api/runs/%s/files/%d", v.base, v.run.ID, i+1)
			parts = append(parts, &sdk.Part{Content: sdk.URL(address), Filename: file.Name, MediaType: file.MediaType})
		}
	}
	return parts
}

func (v *taskView) readText() error {
	if v.run.Flow != "" {
		return nil
	}
	for event, err := range v.Events.After(v.run.ID, v.after) {
		if err != nil {
			return err
		}
		switch v.after = event.Seq; event.Type {
		case trace.StepStarted, trace.TextRetracted:
			v.text = trace.Answer{}
		case trace.ToolStarted:
			v.text.StartTool()
		case trace.Text:
			v.text.Add(event.Text)
		}
	}
	return nil
}

func isSettled(status sdk.TaskStatus) bool {
	return status.State.Terminal() || status.State == sdk.TaskStateInputRequired
}

// wait calls onChange now and after each commit to the run, until it returns false or the task has ended or needs input.
func (v *taskView) wait(ctx context.Context, onChange func(sdk.TaskStatus) bool) (err error) {
	v.Events.WaitUntil(ctx, v.run.ID, func() bool {
		var status sdk.TaskStatus
		status, err = v.refresh()
		return err != nil || !onChange(status) || isSettled(status)
	})
	if err != nil {
		return err
	}
	return ctx.Err()
}

// stream yields the task, and then its changes. If failure is set, it yields only that.
func stream(ctx context.Context, v *taskView, failure error) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		if failure == nil {
			failure = v.follow(ctx, func(event sdk.Event) bool { return yield(event, nil) })
		}
		if failure != nil {
			yield(nil, toProtocolError(failure))
		}
	}
}

// follow returns nil once send has returned false.
func (v *taskView) follow(ctx context.Context, send func(sdk.Event) bool) error {
	task, err := v.snapshot()
	if err != nil || !send(task) || task.Status.State.Terminal() {
		return err
	}
	last, open := task.Status, true
	waitErr := v.wait(ctx, func(status sdk.TaskStatus) bool {
		var update *sdk.TaskArtifactUpdateEvent
		if update, err = v.nextUpdate(); update != nil {
			open = send(update)
		}
		if err == nil && open && (isSettled(status) || status.State != last.State || !status.Timestamp.Equal(*last.Timestamp)) {
			last = status
			open = send(&sdk.TaskStatusUpdateEvent{TaskID: v.info.TaskID, ContextID: v.info.ContextID, Status: status})
		}
		return err == nil && open
	})
	if err != nil || !open {
		return err
	}
	return waitErr
}
