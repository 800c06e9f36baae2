package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/policy"
	"errand/internal/server/auth"
	"errand/internal/server/httplimit"
	"errand/internal/text/redact"
)

// progressGap is how often a client that asks for it is told that a call is still under way.
const progressGap = 15 * time.Second

// A caller is whoever makes one request: an agent's session, or else the API token's holder.
type caller struct {
	*Server
	request context.Context
	// principal is the zero value for an agent's session, whose rights come from its turn.
	principal identity.Principal
	// groups are Errand's own groups of tools, and servers of the gateway.
	groups []string
	rules  config.CommandRules
	// turn is nil for the holder, and between a session's turns.
	turn *sitting
}

func (s *Server) callerOf(r *http.Request) *caller {
	c := &caller{Server: s, request: r.Context()}
	if token, name := s.sessionOf(r); token != "" {
		c.groups, c.rules = s.toolsOf(name)
		if sit, ok := s.turns.Load(token); ok {
			c.turn = sit.(*sitting)
		}
	} else if principal := auth.Principal(r.Context()); principal.Can(identity.UseAPI) {
		c.principal, c.groups = principal, slices.AppendSeq(slices.Clone(config.ToolGroups), maps.Keys(s.config.Load().MCP))
	}
	return c
}

// isDirect reports whether a person calls the tools through the API, outside any turn.
func (c *caller) isDirect() bool { return c.principal.Can(identity.UseAPI) }

func (c *caller) has(groups ...string) bool {
	return slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(c.groups, group) })
}

// run is the zero value for the holder.
func (c *caller) run() run.Run {
	if c.turn == nil {
		return run.Run{}
	}
	return c.turn.Run
}

// server returns an MCP server that has this caller's tools alone.
func (c *caller) server(schemas *sdk.SchemaCache) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: agent.ToolServer, Version: c.parts.Version}, &sdk.ServerOptions{
		SchemaCache: schemas, Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	c.addChatTools(server)
	c.addScheduleTools(server)
	c.addFlowTools(server)
	c.addPageTools(server)
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if call, ok := request.(*sdk.CallToolRequest); ok && call.Params != nil {
				return c.call(ctx, call, func(ctx context.Context) (sdk.Result, error) { return next(ctx, method, request) }), nil
			}
			result, err := next(ctx, method, request)
			if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
				list.Tools = append(list.Tools, c.gateway.tools(ctx, c.groups, c.note)...)
				list.Tools = slices.DeleteFunc(list.Tools, func(t *sdk.Tool) bool { return policy.DecideTool(c.rules, t.Name) == policy.Deny })
			}
			return result, err
		}
	})
	return server
}

func (c *caller) note(text string) {
	if c.turn != nil {
		c.turn.noteIfOpen(text)
	}
}

// call is the one way to any tool: it asks for leave, masks the result, and traces both.
func (c *caller) call(ctx context.Context, call *sdk.CallToolRequest, own func(context.Context) (sdk.Result, error)) *sdk.CallToolResult {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.request, cancel)()
	go reportProgress(ctx, call)
	name, input := call.Params.Name, string(call.Params.Arguments)
	if c.isDirect() {
		return c.perform(ctx, call, own)
	}

	var done func()
	var admitted bool
	if c.turn != nil {
		done, admitted = c.turn.begin()
	}
	if !admitted {
		return failure(errors.New("tools work only during a turn, and this session has none under way"))
	}
	defer done()
	defer context.AfterFunc(c.turn.ctx, cancel)()
	if _, err := c.scope(); err != nil { // its person may have lost their rights
		return failure(err)
	}
	if !c.turn.Permit(ctx, c.rules, name, input) {
		c.turn.RecordCall(name, input, "", run.Status(run.Denied))
		return failure(fmt.Errorf("the call to %s was not allowed", name))
	}
	result, status := c.perform(ctx, call, own), run.Succeeded
	if result.IsError {
		status = run.Failed
	}
	c.turn.RecordCall(name, input, textOf(result), status)
	return result
}

func (c *caller) perform(ctx context.Context, call *sdk.CallToolRequest, own func(context.Context) (sdk.Result, error)) *sdk.CallToolResult {
	var result sdk.Result
	var err error
	var isOwn bool
	server, tool, _ := strings.Cut(call.Params.Name, "_")
	if upstream := c.gateway.upstream(server); upstream != nil && c.has(server) {
		result, err = upstream.call(ctx, tool, call.Params.Arguments, c.note)
	} else {
		result, err = own(ctx)
		isOwn = true
	}
	outcome, ok := result.(*sdk.CallToolResult)
	if err != nil || !ok || outcome == nil {
		outcome = failure(cmp.Or(err, errors.New("the tool gave no result")))
	}
	for _, content := range outcome.Content { // text may be JSON itself, with escapes of its own
		if text, ok := content.(*sdk.TextContent); ok {
			text.Text = c.parts.Redactor.String(text.Text)
			if isOwn && outcome.IsError { // The message may quote the arguments.
				text.Text = httplimit.Shorten(text.Text, httplimit.MaxMessage)
			}
		}
	}
	if outcome, err = masked(c.parts.Redactor, outcome); err != nil {
		return failure(err)
	}
	return outcome
}

// masked returns a copy of value without the config's secrets, wherever in it they may be.
func masked[T any](redactor *redact.Redactor, value *T) (*T, error) {
	raw, err := json.Marshal(value)
	if clean := redactor.String(string(raw)); err == nil && clean != string(raw) {
		value = new(T)
		err = json.Unmarshal([]byte(clean), value)
	}
	if err != nil {
		return nil, errors.New("the answer was withheld, since it could not be checked for secrets")
	}
	return value, nil
}

// reportProgress keeps a client from giving up on a call that waits, as for a person.
func reportProgress(ctx context.Context, call *sdk.CallToolRequest) {
	token := call.Params.GetProgressToken()
	for waited := progressGap; token != nil; waited += progressGap {
		select {
		case <-time.After(progressGap):
			_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: waited.Seconds()})
		case <-ctx.Done():
			return
		}
	}
}

// add offers a tool whose result is text. Its error goes to the model to read.
func add[In any](server *sdk.Server, name, description string, do func(context.Context, In) (string, error)) {
	sdk.AddTool(server, &sdk.Tool{Name: name, Description: description}, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		text, err := do(ctx, in)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
	})
}

func failure(err error) *sdk.CallToolResult {
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: err.Error()}}}
}

func textOf(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch content := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, content.Text)
		case *sdk.ImageContent:
			parts = append(parts, fmt.Sprintf("[%s of %d bytes]", content.MIMEType, len(content.Data)))
		default:
			parts = append(parts, "[other content]")
		}
	}
	return strings.Join(parts, "\n")
}
