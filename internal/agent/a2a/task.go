package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"errand/internal/agent"
)

// stopTimeout is how long a stopped turn waits for its task's id, and then for the task to be cancelled.
const stopTimeout = 2 * time.Second

// A task follows one task of the remote agent, which goes on even if Errand is not connected.
type task struct {
	remote *remote
	host   agent.Host
	answer answer

	id sdk.TaskID
	// accepted is closed when the agent has named a new task.
	accepted  chan struct{}
	contextID string
	status    sdk.TaskStatus
	// answered is the statusID of the last question. The task may still show it just after the answer.
	answered string
	// refusal says why the agent did not take the last answer.
	refusal string
	// hostErr means that something could not be stored.
	hostErr error
}

func newTask(remote *remote, host agent.Host, contextID string) *task {
	return &task{remote: remote, host: host, answer: answer{host: host}, accepted: make(chan struct{}), contextID: contextID}
}

// send sends a message, and reads the events that come with the response.
func (t *task) send(ctx context.Context, message *sdk.Message) error {
	// If ctx ends, the request goes on briefly, because only a task with a known id can be cancelled or attached to.
	sendCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		defer cancel()
		select {
		case <-t.accepted:
		case <-sendCtx.Done():
		case <-time.After(stopTimeout):
		}
	})()
	request := &sdk.SendMessageRequest{Message: message}
	if t.remote.streams {
		return t.read(t.remote.SendStreamingMessage(sendCtx, request))
	}
	request.Config = &sdk.SendMessageConfig{ReturnImmediately: true}
	result, err := t.remote.SendMessage(sendCtx, request)
	if err != nil {
		return err
	}
	return t.apply(result)
}

// read applies events until the task has ended or needs input.
func (t *task) read(events iter.Seq2[sdk.Event, error]) error {
	for event, err := range events {
		if err == nil {
			err = t.apply(event)
		}
		// The stream of an answer begins with the task as it was.
		_, isSnapshot := event.(*sdk.Task)
		if err != nil || t.status.State.Terminal() || !isSnapshot && t.isPaused() {
			return err
		}
	}
	return nil
}

func (t *task) apply(event sdk.Event) error {
	switch e := event.(type) {
	case *sdk.Message:
		t.status = sdk.TaskStatus{State: sdk.TaskStateWorking, Message: e}
		if t.id == "" { // The agent answers without a task.
			t.status.State = sdk.TaskStateCompleted
		}
	case *sdk.Task:
		t.status = e.Status
		t.answer.replaceAll(e.Artifacts)
	case *sdk.TaskStatusUpdateEvent:
		t.status = e.Status
	case *sdk.TaskArtifactUpdateEvent:
		t.status.State = sdk.TaskStateWorking
		t.answer.update(e.Artifact, e.Append)
	}
	if t.hostErr = t.storeIDs(event.TaskInfo()); t.hostErr != nil {
		return t.hostErr
	}
	if t.status.State == sdk.TaskStateWorking {
		t.answer.addProgress(t.status.Message)
	}
	return t.answer.err
}

func (t *task) storeIDs(info sdk.TaskInfo) error {
	if t.id == "" && info.TaskID != "" && !t.status.State.Terminal() {
		t.id = info.TaskID
		close(t.accepted)
		if err := t.host.TurnAccepted(string(t.id)); err != nil {
			return err
		}
	}
	if info.ContextID == "" || info.ContextID == t.contextID {
		return nil
	}
	t.contextID = info.ContextID
	return t.host.SessionOpened(agent.Session{ID: t.contextID, Restorable: true, Cleared: true})
}

// statusID tells one status from the next. It is empty if the agent gives nothing to do that by.
func statusID(status sdk.TaskStatus) (id string) {
	if status.Message != nil {
		id = status.Message.ID
	}
	if status.Timestamp != nil {
		id += status.Timestamp.Format(time.RFC3339Nano)
	}
	return id
}

// isPaused reports whether the task waits for something that it has not been given yet.
func (t *task) isPaused() bool {
	waits := t.status.State == sdk.TaskStateInputRequired || t.status.State == sdk.TaskStateAuthRequired
	return waits && (t.answered == "" || t.answered != statusID(t.status))
}

// refresh reads the task's current state.
func (t *task) refresh(ctx context.Context) error {
	var current *sdk.Task
	err := retry(ctx, func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		current, err = t.remote.GetTask(ctx, &sdk.GetTaskRequest{ID: t.id, HistoryLength: new(0)})
		return err
	})
	if err != nil {
		return agent.Mark(wrap("follow the agent's task", err), agent.ErrCutOff)
	}
	return t.apply(current)
}

// follow waits until the task has ended, and passes its questions to a person.
func (t *task) follow(ctx context.Context) (err error) {
	for pause := minPause; !t.status.State.Terminal(); pause = min(2*pause, maxPause) {
		if err = cmp.Or(err, t.hostErr, t.answer.err, context.Cause(ctx)); err != nil {
			return err
		}
		if t.isPaused() {
			err, pause = t.ask(ctx), minPause
			continue
		}
		if t.remote.streams {
			_ = t.read(t.remote.SubscribeToTask(ctx, &sdk.SubscribeToTaskRequest{ID: t.id})) // refresh finds any lasting cause.
		}
		if !t.status.State.Terminal() && !t.isPaused() && agent.Sleep(ctx, pause) == nil {
			err = t.refresh(ctx)
		}
	}
	return cmp.Or(t.hostErr, t.answer.err)
}

// ask puts the task's question to a person, and sends their answer.
func (t *task) ask(ctx context.Context) error {
	text := messageText(t.status.Message)
	if t.status.State == sdk.TaskStateAuthRequired {
		text = cmp.Or(text, "The agent needs you to sign in.") + "\n\nAnswer when that is done. Do not send a password here."
	}
	reply, err := t.host.Ask(ctx, agent.Question{Text: t.refusal + cmp.Or(text, "The agent needs more input."), FreeText: true})
	if err != nil {
		return err
	}
	if reply.Declined {
		return fmt.Errorf("its question got no answer: %s", agent.Truncate(text))
	}
	t.answered, t.refusal, t.status = statusID(t.status), "", sdk.TaskStatus{State: sdk.TaskStateWorking}
	err = t.send(ctx, sdk.NewMessageForTask(sdk.MessageRoleUser, sdk.TaskInfo{TaskID: t.id, ContextID: t.contextID}, sdk.NewTextPart(reply.Text)))
	if err == nil || ctx.Err() != nil {
		return err
	}
	// If the answer did not fit or did not arrive, the question is still there, and is asked again.
	t.answered, t.refusal = "", "The agent did not take that answer: "+describe(err)+"\n\n"
	if err = t.refresh(ctx); !t.isPaused() {
		t.refusal = ""
	}
	return err
}

// finish follows the task to its end, and returns the turn's result. sendErr is the error of the first request.
func (t *task) finish(ctx context.Context, sendErr error) error {
	if t.id == "" && !t.status.State.Terminal() {
		if wasNotTaken(sendErr) {
			return agent.Mark(wrap("ask the agent", sendErr), agent.ErrNotStarted)
		}
		return agent.Mark(wrap("ask the agent", cmp.Or(sendErr, errors.New("it ended its response without a task"))), agent.ErrCutOff)
	}
	if err := t.follow(ctx); err != nil {
		if !t.status.State.Terminal() && !errors.Is(context.Cause(ctx), agent.ErrShuttingDown) {
			t.cancel(ctx)
		}
		return err
	}
	reason := agent.Truncate(cmp.Or(messageText(t.status.Message), "it gave no reason"))
	switch t.status.State {
	case sdk.TaskStateCompleted:
		return t.answer.complete(t.status.Message)
	case sdk.TaskStateRejected:
		return fmt.Errorf("it rejected the task: %s", reason)
	case sdk.TaskStateCanceled:
		return errors.New("its task was cancelled on its own side; ask again")
	default:
		return fmt.Errorf("its task failed: %s", reason)
	}
}

func (t *task) cancel(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if _, err := t.remote.CancelTask(ctx, &sdk.CancelTaskRequest{ID: t.id}); err != nil && !errors.Is(err, sdk.ErrTaskNotFound) {
		t.host.Observe(agent.Note(fmt.Sprintf("the agent did not cancel task %.100s, which may go on: %s", t.id, describe(err))))
	}
}
