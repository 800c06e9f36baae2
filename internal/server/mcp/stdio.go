package mcp

import (
	"context"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/agent"
	"errand/internal/config"
)

// Relay offers, on standard input and output, the tools that the server at url gives the holder of its
// token. It returns when the input ends or ctx is done.
func Relay(ctx context.Context, url, token, version string) error {
	self := &sdk.Implementation{Name: agent.ToolServer, Version: version}
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	authorised := &http.Client{Transport: withHeaders{transport, map[string]config.Secret{"Authorization": config.Secret("Bearer " + token)}}}
	session, err := sdk.NewClient(self, nil).Connect(ctx, &sdk.StreamableClientTransport{Endpoint: url + Path, HTTPClient: authorised, DisableStandaloneSSE: true}, nil)
	if err != nil {
		return err
	}
	defer session.Close()

	server := sdk.NewServer(self, &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}})
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if call, ok := request.(*sdk.CallToolRequest); ok && call.Params != nil {
				return session.CallTool(ctx, forward(call.Params.Name, call.Params.Arguments))
			}
			result, err := next(ctx, method, request)
			if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
				var theirs *sdk.ListToolsResult
				if theirs, err = session.ListTools(ctx, nil); err == nil {
					list.Tools = theirs.Tools
				}
			}
			return result, err
		}
	})
	return server.Run(ctx, &sdk.StdioTransport{})
}
