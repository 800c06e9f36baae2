package hermes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"errand/internal/agent"
	"errand/internal/agent/command"
	"errand/internal/agent/openai"
	"errand/internal/core/setting"
	"errand/internal/host/proc"
)

// maxPromptLength is how many characters Hermes keeps of a message in the chat and Responses APIs, and of a
// message that steers a run.
const maxPromptLength = 65_536

// Adjustable implements agent.Adjuster. HERMES_BRIDGE_COMMAND takes no model.
func (a *Agent) Adjustable() ([]setting.Name, setting.Values) {
	if a.bridge != nil {
		return nil, setting.Values{}
	}
	names := []setting.Name{setting.Model}
	if a.settings.mayUseRuns() {
		names = append(names, setting.Effort)
	}
	return names, setting.Values{Model: a.settings.Model, Effort: a.settings.Effort}
}

// send chooses the API for a turn, and runs the turn with it.
func (a *Agent) send(ctx context.Context, conn *connection, turn agent.Turn, host agent.Host) error {
	// The header selects Hermes's long-term memory. It is a hash, because a key may contain any text.
	digest := sha256.Sum256([]byte(turn.Key))
	api := conn.endpoint.WithHeader("X-Hermes-Session-Key", fmt.Sprintf("errand:%x", digest[:16])).WithHeader("Traceparent", turn.TraceParent)
	req, dialect, err := a.buildRequest(conn, turn)
	if turn.Attach != "" {
		dialect = Runs // Hermes already has the prompt. Only a follow-up run needs the request.
	} else if err != nil {
		return agent.Mark(err, agent.ErrNotStarted)
	}
	if req.Effort != "" && (dialect != Runs || !conn.features.has("model_options")) {
		host.Observe(agent.Note("this Hermes takes no effort over " + dialect + ", so its profile's applies"))
		req.Effort = ""
	}
	defer a.turns.remove(turn.Key)
	if dialect == Runs {
		return a.sendRun(ctx, newRun(api, conn, req, turn.Session, host), turn)
	}
	a.turns.add(turn.Key, nil)
	if conn.api == Runs {
		host.Observe(agent.Note("a run takes no images, so this turn is played over " + dialect + ", without approvals"))
	}
	if turn.Settings.Model != "" {
		host.Observe(agent.Note("over " + dialect + ", Hermes uses the chosen model only if it has a route of that name, or direct_model_requests"))
	}
	req.Model = cmp.Or(req.Model, conn.model)
	if dialect == Responses {
		return a.respond(ctx, api, req, turn, host)
	}
	return chat(ctx, api.WithHeader("X-Hermes-Session-Id", turn.Session), conn, req, host)
}

// sendRun starts a turn's run or attaches to it, and waits until the turn ends. Meanwhile Steer can find the run.
func (a *Agent) sendRun(ctx context.Context, r *run, turn agent.Turn) error {
	wait := r.follow
	if turn.Attach != "" {
		r.id, wait = turn.Attach, r.attach
		r.steering.disable()
	} else if err := r.start(ctx); err != nil {
		return err
	}
	a.turns.add(turn.Key, r)
	for {
		status, err := wait(ctx)
		if err != nil {
			return err
		}
		if started, err := r.followUp(ctx, status); !started {
			return err
		}
		wait = r.follow
	}
}

// buildRequest returns a turn's request, and the API to send it with. A local Hermes gets the paths of files,
// and a remote one gets their text in the prompt. Images are sent as content if the API supports that.
func (a *Agent) buildRequest(conn *connection, turn agent.Turn) (req openai.Request, dialect string, err error) {
	req = openai.Request{Model: cmp.Or(turn.Settings.Model, a.settings.Model), System: turn.Instructions, History: turn.History, Prompt: turn.Prompt}
	req.Effort, dialect = cmp.Or(turn.Settings.Effort, a.settings.Effort), conn.api
	if err := checkEffort(req.Effort); err != nil {
		return req, "", agent.Mark(err, agent.ErrBadSetting)
	}
	var content, onDisk []agent.File
	for _, file := range turn.Files {
		if conn.local && (dialect == Runs || !openai.IsImage(file)) {
			onDisk = append(onDisk, file)
		} else {
			content = append(content, file)
		}
	}
	req.Prompt = withPaths(req.Prompt, onDisk)
	if err := req.Attach(content); err != nil {
		return req, "", err
	}
	if req.HasImages() && dialect == Runs {
		if a.settings.API == Runs {
			return req, "", errors.New("attach an image: a run on a remote Hermes takes none; set this agent's api to auto or responses")
		}
		dialect = conn.features.withoutRuns()
	}
	if length := utf8.RuneCountInString(req.Prompt); length > maxPromptLength && dialect != Runs {
		return req, "", fmt.Errorf("ask Hermes: the prompt has %d characters, and over %s it would keep only %d; send less", length, dialect, maxPromptLength)
	}
	return req, dialect, nil
}

func withPaths(prompt string, files []agent.File) string {
	lines := slices.DeleteFunc([]string{prompt}, func(line string) bool { return line == "" })
	for _, file := range files {
		lines = append(lines, fmt.Sprintf("The attached file %q is at %s", file.Name, file.Path))
	}
	return strings.Join(lines, "\n\n")
}

// newBridge returns the agent for HERMES_BRIDGE_COMMAND, which is a shell command that reads a
// prompt and prints the answer. It has no idle timeout, because no setting could raise one.
func newBridge(line string, procs *proc.Supervisor) *command.Agent {
	settings := command.Defaults()
	settings.Command, settings.IdleTimeout = []string{"sh", "-c", line}, math.MaxInt64
	if runtime.GOOS == "windows" {
		settings.Command = []string{"cmd", "/c", line}
	}
	if home := getenv("HERMES_HOME"); home != "" {
		settings.Env = map[string]string{"HERMES_HOME": home}
	}
	return command.New(*settings, procs)
}

func (a *Agent) runBridge(ctx context.Context, turn agent.Turn, host agent.Host) error {
	turn.Prompt, turn.Files = withPaths(turn.Prompt, turn.Files), nil
	if err := a.bridge.Run(ctx, turn, host); err != nil {
		return fmt.Errorf("run HERMES_BRIDGE_COMMAND: %w", err)
	}
	return nil
}

// A chatEvent is one of the events that Hermes adds to a chat completion's stream.
type chatEvent struct {
	Tool   string `json:"tool"`
	Label  string `json:"label"`
	CallID string `json:"toolCallId"`
	Status string `json:"status"`
	Text   string `json:"text"`
	approvalRequest
}

// chat runs a turn as a chat completion. This API reports tool calls, but not their results.
func chat(ctx context.Context, api *openai.Client, conn *connection, req openai.Request, host agent.Host) error {
	tools, approvals := progress{host: host}, newApprovals(api, conn, host)
	defer approvals.close()
	req.OnEvent = func(name string, data []byte) {
		var event chatEvent
		if json.Unmarshal(data, &event) != nil {
			return
		}
		switch name {
		case "hermes.tool.progress":
			if event.Status != "completed" {
				tools.start(event.CallID, event.Tool, event.Label)
			}
			if event.Status != "running" { // The oldest releases send no status, and no event for the end.
				tools.end(event.CallID, event.Tool, "", false)
			}
			if len(tools.open) == 0 {
				approvals.withdraw()
			}
		case "approval.request":
			approvals.ask(ctx, event.Run, event.approvalRequest)
		case "hermes.status":
			host.Observe(agent.Note(excerpt(cmp.Or(event.Text, event.Status))))
		}
	}
	return api.Chat(ctx, req, host)
}
