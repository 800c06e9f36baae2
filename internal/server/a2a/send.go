package a2a

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"errand/internal/channel"
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
)

// maxContextID is the length limit of a context's id, in bytes.
const maxContextID = 200

// SendMessage starts or answers a task. By default it returns when the task has ended or needs input.
func (e *endpoint) SendMessage(ctx context.Context, request *sdk.SendMessageRequest) (sdk.SendMessageResult, error) {
	view, err := e.accept(request)
	if err == nil && (request.Config == nil || !request.Config.ReturnImmediately) {
		err = view.wait(ctx, func(sdk.TaskStatus) bool { return true })
	}
	if err != nil {
		return nil, toProtocolError(err)
	}
	return view.snapshot()
}

// SendStreamingMessage is like SendMessage, and reports the task's progress.
func (e *endpoint) SendStreamingMessage(ctx context.Context, request *sdk.SendMessageRequest) iter.Seq2[sdk.Event, error] {
	view, err := e.accept(request)
	return stream(ctx, view, err)
}

// accept applies a message, once, and returns its task.
func (e *endpoint) accept(request *sdk.SendMessageRequest) (*taskView, error) {
	message := request.Message
	switch {
	case message == nil || message.ID == "" || len(message.Parts) == 0 || slices.Contains(message.Parts, nil):
		return nil, sdk.NewError(sdk.ErrInvalidParams, "send a message with a messageId and at least one part")
	case len(message.ContextID) > maxContextID || strings.ContainsRune(message.ContextID, 0):
		return nil, sdk.NewError(sdk.ErrInvalidParams, fmt.Sprintf("a contextId is text of at most %d bytes", maxContextID))
	case request.Config != nil && request.Config.PushConfig != nil:
		return nil, sdk.NewError(sdk.ErrPushNotificationNotSupported, "Errand sends no push notifications; use SubscribeToTask or GetTask")
	}
	// The key covers the content, so that a client which reuses an id does not get another message's task.
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(message); err != nil {
		return nil, err
	}
	key := e.keyPrefix() + fmt.Sprintf("/%x", hash.Sum(nil))
	id, known, err := e.Inbox.Lookup(key)
	switch {
	case err != nil:
	case message.TaskID != "" && known:
		id = string(message.TaskID)
	case message.TaskID != "":
		return e.answer(message, key)
	case !known:
		id, err = e.start(message, key)
	}
	if err != nil {
		return nil, err
	}
	return e.findTask(sdk.TaskID(id))
}

// A content is the parts of a message, by kind.
type content struct {
	texts []string
	data  []any
	files []*sdk.Part
}

func readContent(message *sdk.Message) (c content, err error) {
	for _, part := range message.Parts {
		switch value := part.Content.(type) {
		case sdk.Text:
			c.texts = append(c.texts, string(value))
		case sdk.Raw:
			c.files = append(c.files, part)
		case sdk.Data:
			encoded, _ := json.Marshal(value.Value) // It was decoded from JSON.
			decoded, err := flow.Decode(encoded)
			if err != nil {
				return c, errs.Refuse(errs.ErrInvalid, "a data part cannot be read: %v", err)
			}
			c.data = append(c.data, decoded)
		default:
			return c, sdk.NewError(sdk.ErrUnsupportedContentType, "Errand does not download a file from a url; send its bytes as raw")
		}
	}
	return c, nil
}

// text joins the texts and the data.
func (c content) text() string {
	all := slices.Clone(c.texts)
	for _, value := range c.data {
		all = append(all, flow.Text(value))
	}
	return strings.Join(all, "\n\n")
}

func (e *endpoint) start(message *sdk.Message, key string) (id string, err error) {
	c, err := readContent(message)
	if err != nil {
		return "", err
	}
	request := runner.Request{By: e.by, Key: key, Origin: run.Origin{Source: "api", Name: e.by.Name, TraceParent: e.traceParent}}
	conversation := e.conversationKey(cmp.Or(message.ContextID, sdk.NewContextID()))
	if e.agent != nil {
		request.Origin.Conversation = conversation
		e.setTurn(&request, c)
	} else {
		request.Origin.StartedIn = conversation
		err = e.setFlow(&request, c)
	}
	if err == nil && len(c.files) > 0 {
		err = e.attachFiles(&request, c.files)
	}
	if err == nil {
		id, _, err = e.Runner.Submit(request)
	}
	return id, err
}

func (e *endpoint) setTurn(request *runner.Request, c content) {
	request.Agent, request.Prompt = e.name, c.text()
	if strings.TrimSpace(request.Prompt) == "" && len(c.files) > 0 {
		request.Prompt = "See the attached files."
	}
}

func (e *endpoint) attachFiles(request *runner.Request, files []*sdk.Part) error {
	request.Origin.Attachments = make([]channel.Attachment, len(files))
	if _, err := e.Runner.Validate(*request); err != nil { // Validate before storing any file.
		return err
	}
	for i, part := range files {
		id, file, err := e.Files.Put(e.by.Person, cmp.Or(part.Filename, "file"), bytes.NewReader(part.Raw()))
		if err != nil {
			return fmt.Errorf("keep file %.100q: %w", part.Filename, err)
		}
		request.Origin.Attachments[i] = channel.Attachment{Ref: id, Name: file.Name, MediaType: file.MediaType, Size: file.Size}
	}
	return nil
}

// setFlow takes a flow's input from the message's data part. Text beside it becomes the field text, unless the
// data has one.
func (e *endpoint) setFlow(request *runner.Request, c content) (err error) {
	request.Flow, request.Version, request.Program = e.entry.Flow, e.entry.Version, e.entry.Program
	switch {
	case len(c.files) > 0 && !e.entry.Flow.TakesFiles:
		return sdk.NewError(sdk.ErrUnsupportedContentType, "the flow "+e.name+" takes no files")
	case len(c.data) > 1:
		return sdk.NewError(sdk.ErrUnsupportedContentType, e.name+" is a flow, and takes only one data part")
	case len(c.data)+len(c.texts) == 0:
		request.Input = map[string]any{}
		return nil
	case len(c.data) == 0:
		request.Input, err = runner.InputFromText(e.entry.Flow, c.text())
		return err
	}
	if object, ok := c.data[0].(map[string]any); ok && object["text"] == nil && len(c.texts) > 0 {
		object["text"] = strings.Join(c.texts, "\n\n")
	}
	request.Input = c.data[0]
	return nil
}

// answer gives a message to the task that waits for it.
func (e *endpoint) answer(message *sdk.Message, key string) (*taskView, error) {
	view, err := e.findTask(message.TaskID)
	if err != nil {
		return nil, err
	}
	c, err := readContent(message)
	if err != nil {
		return nil, err
	}
	question, _, err := view.openQuestion()
	switch {
	case err != nil:
	case message.ContextID != "" && message.ContextID != view.info.ContextID:
		err = sdk.NewError(sdk.ErrInvalidParams, "the task belongs to another context")
	case len(c.files) > 0:
		err = sdk.NewError(sdk.ErrUnsupportedContentType, "an answer takes no files")
	case question != nil:
		answer := run.Answer{Question: question.ID, Value: c.text(), By: e.by}
		if len(c.data) == 1 {
			answer.Value = c.data[0]
		}
		err = e.Runner.Answer(answer, key)
	case view.run.Status == run.Interrupted:
		action := strings.ToLower(strings.TrimSpace(c.text()))
		err = e.Runner.Resolve(view.run.ID, run.Resolve{Action: action, By: e.by.String()})
	default:
		err = sdk.NewError(sdk.ErrUnsupportedOperation, "the task needs no input from you; leave out taskId to start another")
	}
	return view, err
}
