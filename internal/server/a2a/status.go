package a2a

import (
	"cmp"
	"slices"
	"strings"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"errand/internal/core/run"
)

// status returns the task's status, by the run as it was last read.
func (v *taskView) status() (sdk.TaskStatus, error) {
	r := v.run
	at := cmp.Or(r.Ended, r.Started, r.Created)
	switch r.Status {
	case run.Queued:
		return v.newStatus(sdk.TaskStateSubmitted, at, "", ""), nil
	case run.Succeeded:
		return v.newStatus(sdk.TaskStateCompleted, at, "", ""), nil
	case run.Cancelled:
		return v.newStatus(sdk.TaskStateCanceled, at, "", ""), nil
	case run.Failed:
		return v.newStatus(sdk.TaskStateFailed, at, r.ID+"-error", r.Error), nil
	default:
	}
	own, other, err := v.openQuestion()
	switch {
	case own != nil:
		return v.newStatus(sdk.TaskStateInputRequired, own.Created, own.ID, questionText(own)), nil
	case r.Status == run.Interrupted:
		text := "The task is interrupted: " + r.Error + ".\n\nAnswer retry, skip or fail."
		return v.newStatus(sdk.TaskStateInputRequired, at, sdk.NewMessageID(), text), nil
	case other != nil:
		return v.newStatus(sdk.TaskStateWorking, other.Created, other.ID, "Waiting for someone else to answer question "+other.ID+"."), nil
	}
	return v.newStatus(sdk.TaskStateWorking, at, "", ""), err
}

func (v *taskView) newStatus(state sdk.TaskState, at time.Time, messageID, text string) sdk.TaskStatus {
	status := sdk.TaskStatus{State: state, Timestamp: &at}
	if text != "" {
		status.Message = sdk.NewMessageForTask(sdk.MessageRoleAgent, v.info, sdk.NewTextPart(text))
		status.Message.ID = messageID
	}
	return status
}

// openQuestion returns the run's first open question that the principal may answer, or else any other.
func (v *taskView) openQuestion() (own, other *run.Question, err error) {
	open, err := v.Runs.OpenQuestionsOf(v.run.ID)
	if len(open) == 0 {
		return nil, nil, err
	}
	if i := slices.IndexFunc(open, func(q run.Question) bool { return v.by.CanAnswer(q.Audience()) }); i >= 0 {
		return &open[i], nil, nil
	}
	return nil, &open[0], nil
}

func questionText(q *run.Question) string {
	var howTo string
	switch {
	case q.Kind != run.InputRequest:
		howTo = "Answer allow or deny."
	case len(q.Choices) > 0:
		howTo = strings.Join(q.Choices.Lines(), "\n")
	case len(q.Schema) > 0:
		howTo = "The answer must fit this JSON Schema: " + string(q.Schema)
	}
	return strings.Join(slices.DeleteFunc([]string{q.Text, q.Detail, howTo}, func(text string) bool { return text == "" }), "\n\n")
}
