package mcp

import (
	"context"
	"maps"
	"net/http"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/policy"
	"errand/internal/server/auth"
)

// A caller is the sender of one request: an agent's session, or a person who uses the API directly.
type caller struct {
	*Server
	requestCtx context.Context
	// principal is the zero value for an agent's session, whose rights come from its turn.
	principal identity.Principal
	// groups names the built-in tool groups and the upstream servers that the caller may use.
	groups []string
	rules  config.CommandRules
	// turn is nil for a direct call, and between a session's turns.
	turn *activeTurn
	// hasCheckout and hasForge decide which of the checkout's tools are listed.
	hasCheckout, hasForge bool
}

func (s *Server) newCaller(r *http.Request) *caller {
	c := &caller{Server: s, requestCtx: r.Context()}
	if token, name := s.verifyToken(r); token != "" {
		c.groups, c.rules = s.toolsOf(name)
		if active, ok := s.turns.Load(token); ok {
			c.turn = active.(*activeTurn)
			c.hasCheckout, c.hasForge = c.turn.HasCheckout(), c.turn.HasForge()
		} else if name, ok := s.spares.Load(token); ok {
			project := s.config.Load().Projects[*name.(*string)]
			c.hasCheckout, c.hasForge = true, project != nil && project.Forge != ""
		}
	} else if principal := auth.Principal(r.Context()); principal.Can(identity.Administer) {
		c.principal, c.groups = principal, slices.AppendSeq(slices.Clone(config.ToolGroups), maps.Keys(s.config.Load().MCP))
	}
	return c
}

// isDirect reports whether a person calls the tools through the API, outside any turn.
func (c *caller) isDirect() bool { return c.principal.Can(identity.Administer) }

func (c *caller) hasGroup(groups ...string) bool {
	return slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(c.groups, group) })
}

// run returns the current turn's run, or the zero value if there is no turn.
func (c *caller) run() run.Run {
	if c.turn == nil {
		return run.Run{}
	}
	return c.turn.Run
}

// newMCPServer returns an MCP server with only the tools that this caller may use.
func (c *caller) newMCPServer(schemas *sdk.SchemaCache) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: agent.ToolServer, Version: c.deps.Version}, &sdk.ServerOptions{
		SchemaCache: schemas, Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	c.addChatTools(server)
	c.addScheduleTools(server)
	c.addFlowTools(server)
	c.addWebTools(server)
	c.addCheckoutTools(server)
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if call, ok := request.(*sdk.CallToolRequest); ok && call.Params != nil {
				return c.handleCall(ctx, call, func(ctx context.Context) (sdk.Result, error) { return next(ctx, method, request) }), nil
			}
			result, err := next(ctx, method, request)
			if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
				list.Tools = append(list.Tools, c.gateway.listTools(ctx, c.groups, c.note)...)
				list.Tools = slices.DeleteFunc(list.Tools, func(t *sdk.Tool) bool { return policy.DecideTool(c.rules, t.Name) == policy.Deny })
			}
			return result, err
		}
	})
	return server
}

func (c *caller) note(text string) {
	if c.turn != nil {
		c.turn.noteIfActive(text)
	}
}

// addTool registers a tool that returns text. The tool's error is shown to the model.
func addTool[In any](server *sdk.Server, name, description string, do func(context.Context, In) (string, error)) {
	sdk.AddTool(server, &sdk.Tool{Name: name, Description: description}, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		text, err := do(ctx, in)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
	})
}
