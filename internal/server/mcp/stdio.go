package mcp

import (
	"context"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/agent"
	"errand/internal/config"
)

// Relay serves MCP on standard input and output, and forwards the requests to the Errand server at url. It
// returns when the input ends or ctx is done.
func Relay(ctx context.Context, url, token, version string) error {
	self := &sdk.Implementation{Name: agent.ToolServer, Version: version}
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	httpClient := &http.Client{Transport: headerTransport{transport, map[string]config.Secret{"Authorization": config.Secret("Bearer " + token)}}}
	session, err := sdk.NewClient(self, nil).Connect(ctx, &sdk.StreamableClientTransport{Endpoint: url + Path, HTTPClient: httpClient, DisableStandaloneSSE: true}, nil)
	if err != nil {
		return err
	}
	defer session.Close()

	server := sdk.NewServer(self, &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}})
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if call, ok := request.(*sdk.CallToolRequest); ok && call.Params != nil {
				return session.CallTool(ctx, callParams(call.Params.Name, call.Params.Arguments))
			}
			result, err := next(ctx, method, request)
			if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
				var remote *sdk.ListToolsResult
				if remote, err = session.ListTools(ctx, nil); err == nil {
					list.Tools = remote.Tools
				}
			}
			return result, err
		}
	})
	return server.Run(ctx, &sdk.StdioTransport{})
}
