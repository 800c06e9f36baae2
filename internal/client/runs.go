package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"errand/internal/core/trace"
)

// A Run is one piece of work: a turn of an agent, or a flow.
type Run struct {
	ID     string          `json:"id"`
	Person string          `json:"person" doc:"Who it is for: a name, CHANNEL/SENDER, or owner."`
	Status string          `json:"status" enum:"queued,running,waiting,succeeded,failed,cancelled,interrupted"`
	Output json.RawMessage `json:"output" doc:"Null until the run has succeeded, and in lists."`
	Error  string          `json:"error"`

	Skipped bool `json:"skipped,omitempty" doc:"True if it succeeded without doing its work: a person skipped its turn, or only_if said no."`

	Agent   string          `json:"agent,omitempty"`
	Prompt  string          `json:"prompt,omitempty" doc:"In lists, its first 200 characters."`
	Flow    string          `json:"flow,omitempty"`
	Version int             `json:"version,omitempty" doc:"Absent for a draft."`
	Input   json.RawMessage `json:"input,omitempty"`

	Files []string   `json:"files,omitempty" doc:"The names of the prompt's attachments, where known."`
	Kept  []KeptFile `json:"kept,omitempty" doc:"The files that its steps have kept or sent."`

	Project string `json:"project,omitempty" doc:"What it has worked on."`
	Changes string `json:"changes,omitempty" doc:"What a turn has changed in its checkout, as in: 3 files, +40 −7."`

	Source       string `json:"source" doc:"What started the run, such as chat, schedule or api."`
	Schedule     string `json:"schedule,omitempty"`
	Conversation string `json:"conversation,omitempty" doc:"Its name, for a run that was started in one through the API."`
	Background   bool   `json:"background,omitempty" doc:"True if the run was started from a conversation, as by /run, and is not one of its turns."`
	Session      int    `json:"session,omitempty" doc:"For a turn in a conversation, the number that /sessions shows. /new starts the next."`
	Sender       string `json:"sender,omitempty"`
	Chat         string `json:"chat,omitempty" doc:"CHANNEL/CHAT, or CHANNEL/CHAT/THREAD."`

	Usage map[string]trace.Usage `json:"usage,omitempty" doc:"The tokens so far, by agent."`

	Created time.Time `json:"created"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`

	Passage Passage `json:"passage,omitzero" doc:"In the results of a search, the text around the match."`
}

// A Passage is the text in which a search has found a run.
type Passage struct {
	Field string        `json:"field" enum:"prompt,input,output,error"`
	Parts []PassagePart `json:"parts" nullable:"false"`
}

// A PassagePart is a piece of a Passage, as plain text.
type PassagePart struct {
	Text    string `json:"text"`
	IsMatch bool   `json:"match,omitempty"`
}

// A RunPage is one page of runs.
type RunPage struct {
	Page[Run]
	Indexing bool `json:"indexing,omitempty" doc:"True if a search has left out older runs, because the index is still being built."`
}

// Settled reports whether the run has ended or is interrupted.
func (r Run) Settled() bool {
	return r.Status != "queued" && r.Status != "running" && r.Status != "waiting"
}

// OutputText formats the output of a run or step for a person. A string is shown without quotes,
// null as nothing, and any other value as indented JSON.
func OutputText(output json.RawMessage) (text string) {
	if len(output) == 0 || json.Unmarshal(output, &text) == nil {
		return text
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, output, "", "  ") // The output was decoded from valid JSON.
	return indented.String()
}

// A Step is one execution of a step in a flow.
type Step struct {
	Path     string          `json:"path"`
	Kind     string          `json:"kind"`
	Status   string          `json:"status" enum:"queued,running,waiting,retrying,succeeded,failed,skipped,cancelled,interrupted"`
	Output   json.RawMessage `json:"output"`
	Error    string          `json:"error"`
	Attempts int             `json:"attempts,omitempty"`
	Stderr   string          `json:"stderr,omitempty"`
	ExitCode *int            `json:"exit_code,omitempty"`
	Started  time.Time       `json:"started,omitzero"`
	Ended    time.Time       `json:"ended,omitzero"`
}

// A RunRequest starts a run. It holds an agent and a prompt, or the name of a published flow, or a draft.
type RunRequest struct {
	Agent        string `json:"agent,omitempty" doc:"By default the only agent besides echo, or echo if there is none."`
	Prompt       string `json:"prompt,omitempty"`
	Conversation string `json:"conversation,omitempty" maxLength:"200" doc:"Turns with the same name go in order, and the agent remembers them. CHANNEL/CHAT is that chat's conversation."`
	Project      string `json:"project,omitempty" doc:"What the turn works on, or none. By default, the conversation's project, or else the config's."`

	Files []string `json:"files,omitempty" doc:"The ids of uploads, for the prompt or for a flow that reads files."`

	Flow   string            `json:"flow,omitempty" doc:"NAME or NAME@VERSION."`
	Draft  *Draft            `json:"draft,omitempty"`
	Input  json.RawMessage   `json:"input,omitempty"`
	Fields map[string]string `json:"fields,omitempty" doc:"Instead of input: values as typed, converted by the flow's input schema."`
}

// A CancelRequest stops a run.
type CancelRequest struct {
	Force bool `json:"force,omitempty" doc:"Also stop, or leave out, the finally steps."`
}

// A ResolveRequest says what to do with an interrupted step.
type ResolveRequest struct {
	Action string `json:"action" enum:"retry,skip,fail"`
	Step   string `json:"step,omitempty" doc:"Needed only if several are interrupted."`
}

func runPath(id, rest string) string { return "/api/runs/" + url.PathEscape(id) + rest }

// Start starts a run.
func (c *Client) Start(ctx context.Context, request RunRequest) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, "/api/runs", request)
}

// Run returns one run.
func (c *Client) Run(ctx context.Context, id string) (Run, error) {
	return call[Run](ctx, c, http.MethodGet, runPath(id, ""), nil)
}

// Runs returns a page of runs, newest first. Status and cursor may be empty.
func (c *Client) Runs(ctx context.Context, status, cursor string, limit int) (Page[Run], error) {
	return getPage[Run](ctx, c, "/api/runs", url.Values{"status": {status}}, cursor, limit)
}

// SearchRuns is Runs for the runs that match a search.
func (c *Client) SearchRuns(ctx context.Context, search, status, cursor string, limit int) (RunPage, error) {
	query := url.Values{"search": {search}, "status": {status}, "cursor": {cursor}, "limit": {strconv.Itoa(limit)}}
	return call[RunPage](ctx, c, http.MethodGet, "/api/runs?"+query.Encode(), nil)
}

// Cancel stops a run, and waits a few seconds for it to end.
func (c *Client) Cancel(ctx context.Context, id string, request CancelRequest) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, runPath(id, "/cancel"), request)
}

// Resolve retries, skips or fails an interrupted step.
func (c *Client) Resolve(ctx context.Context, id string, request ResolveRequest) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, runPath(id, "/resolve"), request)
}

// Steps yields a run's steps in the order in which they started.
func (c *Client) Steps(ctx context.Context, id string) iter.Seq2[Step, error] {
	return listAll[Step](ctx, c, runPath(id, "/steps"))
}

// Deliveries yields a run's outgoing messages.
func (c *Client) Deliveries(ctx context.Context, id string) iter.Seq2[Delivery, error] {
	return listAll[Delivery](ctx, c, runPath(id, "/deliveries"))
}

// Trace yields the events that a run has recorded so far.
func (c *Client) Trace(ctx context.Context, id string) iter.Seq2[trace.Event, error] {
	return listAll[trace.Event](ctx, c, runPath(id, "/trace"))
}

// Follow streams a run's events whose sequence number is greater than after, until the run has ended or is
// interrupted. If the connection is lost first, the last value is an error.
func (c *Client) Follow(ctx context.Context, id string, after int64) iter.Seq2[trace.Event, error] {
	return func(yield func(trace.Event, error) bool) {
		body, err := c.do(ctx, http.MethodGet, runPath(id, "/events?after="+strconv.FormatInt(after, 10)), nil)
		if err != nil {
			yield(trace.Event{}, err)
			return
		}
		defer body.Close()
		for lines := bufio.NewReader(body); ; {
			var event trace.Event
			line, err := lines.ReadBytes('\n')
			if errors.Is(err, io.EOF) {
				return
			}
			data, isData := bytes.CutPrefix(line, []byte("data: "))
			if err == nil && isData {
				err = json.Unmarshal(data, &event)
			}
			if err != nil {
				yield(event, err)
				return
			}
			if isData && !yield(event, nil) {
				return
			}
		}
	}
}
