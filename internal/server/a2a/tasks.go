package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strings"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"errand/internal/core/errs"
	"errand/internal/core/run"
)

const (
	// cancelTimeout limits how long CancelTask waits for the run to end.
	cancelTimeout = 5 * time.Second
	// ListTasks searches the latest maxListed tasks. The page sizes are the protocol's.
	maxListed                    = 1000
	defaultPageSize, maxPageSize = 50, 100
)

// keyPrefix starts the key of each conversation that the principal has with the endpoint.
func (e *endpoint) keyPrefix() string { return e.by.KeyPrefix() + run.Key("a2a", e.name) }

func (e *endpoint) conversationKey(contextID string) string {
	return e.keyPrefix() + "/" + run.Key(contextID)
}

// viewOf returns nil unless the principal has started the run at this endpoint.
func (e *endpoint) viewOf(r run.Run) *taskView {
	escaped, own := strings.CutPrefix(cmp.Or(r.Origin.Conversation, r.Origin.StartedIn), e.keyPrefix()+"/")
	if !own || r.Origin.Person() != e.by.Person {
		return nil
	}
	contextID, _ := url.PathUnescape(escaped) // run.Key escaped it, so this cannot fail.
	return &taskView{endpoint: e, run: r, info: sdk.TaskInfo{TaskID: sdk.TaskID(r.ID), ContextID: contextID}}
}

func (e *endpoint) findTask(id sdk.TaskID) (*taskView, error) {
	r, err := e.Runs.Get(string(id))
	if err != nil && !errors.Is(err, errs.ErrNotFound) {
		return nil, toProtocolError(err)
	}
	if view := e.viewOf(r); view != nil {
		return view, nil
	}
	return nil, sdk.NewError(sdk.ErrTaskNotFound, fmt.Sprintf("you have no task %.100q here", id))
}

// GetTask returns a task with its answer so far.
func (e *endpoint) GetTask(_ context.Context, request *sdk.GetTaskRequest) (*sdk.Task, error) {
	view, err := e.findTask(request.ID)
	if err != nil {
		return nil, err
	}
	return view.snapshot()
}

// SubscribeToTask reports the progress of a task that has not ended.
func (e *endpoint) SubscribeToTask(ctx context.Context, request *sdk.SubscribeToTaskRequest) iter.Seq2[sdk.Event, error] {
	view, err := e.findTask(request.ID)
	if err == nil && view.run.Status.Ended() {
		err = sdk.NewError(sdk.ErrUnsupportedOperation, "the task has ended; GetTask has its result")
	}
	return stream(ctx, view, err)
}

// CancelTask stops a task, and waits a moment for it to end.
func (e *endpoint) CancelTask(ctx context.Context, request *sdk.CancelTaskRequest) (*sdk.Task, error) {
	view, err := e.findTask(request.ID)
	if err != nil {
		return nil, err
	}
	if view.run.Status != run.Cancelled {
		if err := e.Runner.Cancel(view.run.ID, run.Cancel{By: e.by.String()}); errors.Is(err, errs.ErrConflict) {
			return nil, sdk.NewError(sdk.ErrTaskNotCancelable, err.Error())
		} else if err != nil {
			return nil, toProtocolError(err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, cancelTimeout)
	defer cancel()
	e.Events.WaitUntil(ctx, view.run.ID, func() bool {
		status, err := e.Runs.Status(view.run.ID)
		return err != nil || status.Ended()
	})
	return view.snapshot()
}

// ListTasks lists the principal's tasks, newest first. A page's token is the id of its last task.
func (e *endpoint) ListTasks(_ context.Context, request *sdk.ListTasksRequest) (*sdk.ListTasksResponse, error) {
	page := &sdk.ListTasksResponse{Tasks: []*sdk.Task{}, PageSize: cmp.Or(request.PageSize, defaultPageSize)}
	if page.PageSize < 1 || page.PageSize > maxPageSize {
		return nil, sdk.NewError(sdk.ErrInvalidParams, fmt.Sprintf("pageSize must be from 1 to %d", maxPageSize))
	}
	key := e.keyPrefix()
	if request.ContextID != "" {
		key = e.conversationKey(request.ContextID)
	}
	runs, err := e.Runs.ListUnder(e.by.Person, key, maxListed)
	if err != nil {
		return nil, toProtocolError(err)
	}
	for _, r := range runs {
		view := e.viewOf(r)
		status, err := view.status()
		if err != nil {
			return nil, toProtocolError(err)
		}
		if after := request.StatusTimestampAfter; cmp.Or(request.Status, status.State) != status.State || after != nil && status.Timestamp.Before(*after) {
			continue
		}
		page.TotalSize++
		task := &sdk.Task{ID: view.info.TaskID, ContextID: view.info.ContextID, Status: status}
		switch {
		case request.PageToken != "" && r.ID >= request.PageToken:
		case len(page.Tasks) == page.PageSize:
			page.NextPageToken = string(page.Tasks[page.PageSize-1].ID)
		case request.IncludeArtifacts:
			if task, err = view.snapshot(); err != nil {
				return nil, err
			}
			fallthrough
		default:
			page.Tasks = append(page.Tasks, task)
		}
	}
	return page, nil
}
