package a2a_test

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"go.uber.org/goleak"

	"errand/internal/agent/a2a"
	"errand/internal/agent/agenttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const key = "the-key"

// serve starts a server with the library's own transports, and returns settings for it.
func serve(t *testing.T, handler a2asrv.RequestHandler, binding sdk.TransportProtocol, streams bool) a2a.Settings {
	mux := http.NewServeMux()
	mux.Handle("/agent/.well-known/agent-card.json", a2asrv.NewStaticAgentCardHandler(&sdk.AgentCard{
		Name: "Fake", Capabilities: sdk.AgentCapabilities{Streaming: streams},
		SupportedInterfaces: []*sdk.AgentInterface{sdk.NewAgentInterface("http://localhost:1/rpc", binding)},
	}))
	mux.Handle("/rpc", a2asrv.NewJSONRPCHandler(handler))
	mux.Handle("/rpc/", http.StripPrefix("/rpc", a2asrv.NewRESTHandler(handler)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return a2a.Settings{URL: server.URL + "/agent", Key: key}
}

func newAgent(t *testing.T, settings a2a.Settings) *a2a.Agent {
	a := a2a.New(settings, &http.Client{Transport: &http.Transport{}})
	t.Cleanup(a.Close)
	return a
}

// A scripted handler answers the suite's prompts. It stores no tasks, so one whose stream is cut is lost.
type scripted struct {
	a2asrv.RequestHandler
	mu      sync.Mutex
	prompts map[string][]string // by context
}

func newScripted() *scripted {
	return &scripted{RequestHandler: a2asrv.NewHandler(executor{}), prompts: map[string][]string{}}
}

func (s *scripted) SendStreamingMessage(ctx context.Context, request *sdk.SendMessageRequest) iter.Seq2[sdk.Event, error] {
	message := request.Message
	s.mu.Lock()
	reply, _ := agenttest.ReplyTo(message.Parts[0].Text(), s.prompts[message.ContextID])
	s.prompts[message.ContextID] = append(s.prompts[message.ContextID], message.Parts[0].Text())
	s.mu.Unlock()
	task := sdk.NewSubmittedTask(message, message)
	events := []sdk.Event{task}
	for i, chunk := range reply.Chunks {
		events = append(events, artifact(task, "answer", i > 0, sdk.NewTextPart(chunk)))
	}
	switch reply.End {
	case agenttest.Finish:
		events = append(events, status(task, sdk.TaskStateCompleted, ""))
	case agenttest.Fail:
		events = append(events, status(task, sdk.TaskStateFailed, agenttest.FailureMessage))
	default:
	}
	return func(yield func(sdk.Event, error) bool) {
		if !slices.ContainsFunc(events, func(e sdk.Event) bool { return !yield(e, nil) }) && reply.End == agenttest.Hang {
			<-ctx.Done()
		}
	}
}

func artifact(task sdk.TaskInfoProvider, id sdk.ArtifactID, appends bool, parts ...*sdk.Part) sdk.Event {
	event := sdk.NewArtifactUpdateEvent(task, id, parts...)
	event.Append = appends
	return event
}

func status(task sdk.TaskInfoProvider, state sdk.TaskState, text string) sdk.Event {
	if text == "" {
		return sdk.NewStatusUpdateEvent(task, state, nil)
	}
	return sdk.NewStatusUpdateEvent(task, state, sdk.NewMessageForTask(sdk.MessageRoleAgent, task, sdk.NewTextPart(text)))
}

// An executor is an agent on the library's whole server. The prompt names what it does.
type executor struct {
	// A "wait" task ends when release is closed. cancelled receives the id of each cancelled task.
	release   chan struct{}
	cancelled chan sdk.TaskID
}

func (e executor) Execute(ctx context.Context, c *a2asrv.ExecutorContext) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		send := func(events ...sdk.Event) {
			_ = slices.ContainsFunc(events, func(e sdk.Event) bool { return !yield(e, nil) })
		}
		text, done := sdk.NewTextPart, status(c, sdk.TaskStateCompleted, "")
		prompt := c.Message.Parts[0].Text()
		if c.StoredTask != nil {
			send(status(c, sdk.TaskStateCompleted, "To "+prompt+", then."))
			return
		}
		if prompt == "message" {
			send(sdk.NewMessage(sdk.MessageRoleAgent, text("at once")))
			return
		}
		send(sdk.NewSubmittedTask(c, c.Message))
		switch prompt {
		case "ask":
			send(status(c, sdk.TaskStateInputRequired, "Where to?"))
		case "wait":
			send(artifact(c, "a", false, text("first ")))
			select {
			case <-e.release:
				send(artifact(c, "a", true, text("second")), done)
			case <-ctx.Done():
			}
		case "revise":
			send(artifact(c, "a", false, text("draft")), artifact(c, "b", false, sdk.NewDataPart(map[string]any{"n": 1})), artifact(c, "a", false, text("final")), done)
		case "files":
			got := c.Message.Parts[1]
			send(status(c, sdk.TaskStateWorking, "drawing"),
				artifact(c, "a", false, text(fmt.Sprintf("%s %s %s", got.Filename, got.MediaType, got.Raw()))),
				artifact(c, "f", false, &sdk.Part{Content: sdk.Raw("one "), Filename: "out.txt"}), artifact(c, "f", true, &sdk.Part{Content: sdk.Raw("two"), Filename: "out.txt"}), done)
		default:
			send(status(c, sdk.TaskStateRejected, "not "+strings.ToUpper(prompt)))
		}
	}
}

func (e executor) Cancel(_ context.Context, c *a2asrv.ExecutorContext) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		e.cancelled <- c.TaskID
		yield(status(c, sdk.TaskStateCanceled, ""), nil)
	}
}
