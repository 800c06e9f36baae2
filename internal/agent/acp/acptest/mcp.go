package acptest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

type mcpServer struct {
	Type, Name, URL string
	Headers         []struct{ Name, Value string }
}

type mcpResult struct {
	Tools   []struct{ Name string }
	Content []struct{ Type, Text string }
	IsError bool
}

func (t *turn) mcpServer() mcpServer {
	require(len(t.servers) == 1 && t.servers[0].Type == "http", "the session has the MCP servers %v, and not one over HTTP", t.servers)
	return t.servers[0]
}

// callMCP sends one request to the MCP server. Cancelling the turn aborts the request.
func (t *turn) callMCP(method string, params object) (result mcpResult) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		select {
		case <-t.cancelled:
			cancel()
		case <-ctx.Done():
		}
	}()
	body, err := json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	check(err)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.mcpServer().URL, bytes.NewReader(body))
	check(err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-06-18"}}
	for _, header := range t.mcpServer().Headers {
		request.Header.Set(header.Name, header.Value)
	}
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		body, err = io.ReadAll(response.Body)
		response.Body.Close()
	}
	if ctx.Err() != nil {
		return result
	}
	if t.retries && (err != nil || bytes.Contains(body, []byte("make the same call again"))) {
		t.retries = false
		return t.callMCP(method, params)
	}
	check(err)
	var answer struct{ Result *mcpResult }
	for line := range bytes.Lines(body) {
		_ = json.Unmarshal(bytes.TrimPrefix(line, []byte("data: ")), &answer) // Other lines are SSE framing.
	}
	require(answer.Result != nil, "%s got no result: %s", method, body)
	return *answer.Result
}

func (t *turn) listTools() {
	var names []string
	for _, tool := range t.callMCP("tools/list", object{}).Tools {
		names = append(names, tool.Name)
	}
	t.say(strings.Join(names, " "))
}

// callTool asks for permission as Gemini CLI does, and then calls the tool. All calls in a turn use the same
// id, so that the text of every result is part of the answer and not narration.
func (t *turn) callTool(name, arguments string) {
	permission := t.call("session/request_permission", object{
		"sessionId": t.sessionID, "options": []object{{"optionId": "once", "name": "Allow", "kind": "allow_once"}},
		"toolCall": object{"toolCallId": "mcp", "title": name, "_meta": object{"gemini-cli": object{"mcp": object{"server_name": t.mcpServer().Name}}}},
	})
	require(permission.Result != nil && permission.Result.Outcome.OptionID == "once", "the client's own tool %s was not allowed", name)
	result := t.callMCP("tools/call", object{"name": name, "arguments": json.RawMessage(cmp.Or(arguments, "{}"))})
	if result.IsError {
		t.say("error: ")
	}
	for _, content := range result.Content {
		t.say(cmp.Or(content.Text, "["+content.Type+"]") + "\n")
	}
}
