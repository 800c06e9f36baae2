package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/core/run"
	"errand/internal/server/httplimit"
	"errand/internal/text/redact"
)

// progressInterval is the time between progress notifications for a long call.
const progressInterval = 15 * time.Second

// handleCall handles every tool call. During a turn it asks for permission first, and traces the call.
func (c *caller) handleCall(ctx context.Context, call *sdk.CallToolRequest, builtIn func(context.Context) (sdk.Result, error)) (result *sdk.CallToolResult) {
	defer func() {
		if result != nil && result.IsError && c.turn != nil && c.turn.IsHandedOver() {
			result = errorResult(errors.New("the call was broken off, because Errand is restarting; make the same call again, and it will wait for Errand"))
		}
	}()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.requestCtx, cancel)()
	go reportProgress(ctx, call)
	name, input := call.Params.Name, string(call.Params.Arguments)
	if c.isDirect() {
		return c.execute(ctx, call, builtIn)
	}

	var done func()
	var admitted bool
	if c.turn != nil {
		done, admitted = c.turn.beginCall()
	}
	if !admitted {
		return errorResult(errors.New("tools work only during a turn, and this session has none under way"))
	}
	defer done()
	defer context.AfterFunc(c.turn.ctx, cancel)()
	if _, err := c.scope(); err != nil { // The run's person may have lost their rights.
		return errorResult(err)
	}
	if err := c.turn.Permit(ctx, c.rules, name, input); err != nil {
		c.turn.RecordCall(name, input, "", run.Status(run.Denied))
		return errorResult(err)
	}
	result, status := c.execute(ctx, call, builtIn), run.Succeeded
	if result.IsError {
		status = run.Failed
	}
	c.turn.RecordCall(name, input, resultText(result), status)
	return result
}

func (c *caller) execute(ctx context.Context, call *sdk.CallToolRequest, builtIn func(context.Context) (sdk.Result, error)) *sdk.CallToolResult {
	var result sdk.Result
	var err error
	server, tool, _ := strings.Cut(call.Params.Name, "_")
	upstream := c.gateway.upstream(server)
	isBuiltIn := upstream == nil || !c.hasGroup(server)
	if isBuiltIn {
		result, err = builtIn(ctx)
	} else {
		result, err = upstream.call(ctx, tool, call.Params.Arguments, c.note)
	}
	outcome, ok := result.(*sdk.CallToolResult)
	if err != nil || !ok || outcome == nil {
		outcome = errorResult(cmp.Or(err, errors.New("the tool gave no result")))
	}
	for _, content := range outcome.Content { // Text is masked first, because JSON in it would be escaped twice.
		if text, ok := content.(*sdk.TextContent); ok {
			text.Text = c.deps.Redactor.String(text.Text)
			if isBuiltIn && outcome.IsError { // The message may quote the arguments.
				text.Text = httplimit.Shorten(text.Text, httplimit.MaxMessage)
			}
		}
	}
	if outcome, err = redactJSON(c.deps.Redactor, outcome); err != nil {
		return errorResult(err)
	}
	return outcome
}

// redactJSON returns value with the config's secrets masked in all of its fields. It does not modify value.
func redactJSON[T any](redactor *redact.Redactor, value *T) (*T, error) {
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

// reportProgress keeps the client from timing out while a call waits, for example for a person.
func reportProgress(ctx context.Context, call *sdk.CallToolRequest) {
	token := call.Params.GetProgressToken()
	for waited := progressInterval; token != nil; waited += progressInterval {
		select {
		case <-time.After(progressInterval):
			_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: waited.Seconds()})
		case <-ctx.Done():
			return
		}
	}
}

func errorResult(err error) *sdk.CallToolResult {
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: err.Error()}}}
}

func resultText(result *sdk.CallToolResult) string {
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
