package hermes

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"sync"

	"errand/internal/agent"
	"errand/internal/agent/openai"
)

// maxChains is how many responses Hermes stores.
const maxChains = 100

// respond runs a turn with the Responses API. It continues from the previous response, which includes tool
// results. If Hermes does not have that response, it sends Errand's history of prompts and answers.
func (a *Agent) respond(ctx context.Context, api *openai.Client, req openai.Request, turn agent.Turn, host agent.Host) error {
	detector := &failureDetector{Host: host}
	req.Store, req.Previous = true, a.chains.previous(turn)
	id, err := api.Respond(ctx, req, detector)
	if req.Previous != "" && openai.Status(err) == http.StatusNotFound {
		host.Observe(agent.Note("Hermes has dropped the last response; sending the history, without its tool results"))
		req.Previous = ""
		id, err = api.Respond(ctx, req, detector)
	}
	if err == nil {
		err = detector.err()
	}
	if err == nil {
		a.chains.record(turn, id)
	}
	return err
}

// chains stores the latest response of each key.
type chains struct {
	mu     sync.Mutex
	latest map[string]lastResponse
}

type lastResponse struct{ session, prompt, response string }

// previous returns the id of the response to the turn's last exchange, or "" if it is unknown.
func (c *chains) previous(turn agent.Turn) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	end, history := c.latest[turn.Key], turn.History
	if len(history) == 0 || end.session != turn.Session || end.prompt != history[len(history)-1].Prompt {
		return ""
	}
	return end.response
}

func (c *chains) record(turn agent.Turn, response string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.latest[turn.Key]; !known && (c.latest == nil || len(c.latest) >= maxChains) {
		c.latest = map[string]lastResponse{}
	}
	c.latest[turn.Key] = lastResponse{turn.Session, turn.Prompt, response}
}

func (c *chains) forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.latest, key)
}

// A failureDetector finds failed tool calls and turns, because Hermes reports all of them as completed.
type failureDetector struct {
	agent.Host
	answer   string // the start of the answer
	hasUsage bool
}

func (d *failureDetector) Observe(event agent.Event) {
	switch e := event.(type) {
	case agent.Text:
		if len(d.answer) < 8*maxQuoteLength {
			d.answer += string(e)
		}
	case agent.ToolStarted:
		d.answer = ""
	case agent.ToolEnded:
		event = d.checkTool(e)
	case agent.Usage:
		d.hasUsage = true
	}
	d.Host.Observe(event)
}

func (d *failureDetector) checkTool(tool agent.ToolEnded) agent.ToolEnded {
	var result map[string]json.RawMessage
	var reason string
	_ = json.Unmarshal([]byte(tool.Result), &result) // A result in another format counts as a success.
	_ = json.Unmarshal(result["error"], &reason)
	if string(result["approval_pending"]) == "true" {
		d.Host.Observe(agent.Note("Hermes skipped a command that needs approval, which only api: runs can ask for"))
	}
	code := string(result["exit_code"])
	tool.Failed = tool.Failed || reason != "" || string(result["success"]) == "false" || code != "" && code != "0" && code != "null"
	if reason != "" && len(result) == 1 {
		tool.Result = reason
	}
	return tool
}

// An answer that matches possibleError is an error if it used no tokens. An answer that matches certainError
// has Hermes's own wording, so it is an error even if earlier model calls used tokens.
var (
	possibleError = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\W*(HTTP [45]\d\d\b|Error code: [45]\d\d\b|Error: |Connection error|Request timed out)`)
	})
	certainError = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\W*(API call failed after \d+ retries|Provider authentication failed:)`)
	})
)

func (d *failureDetector) err() error {
	if certainError().MatchString(d.answer) || !d.hasUsage && possibleError().MatchString(d.answer) {
		return providerError(d.answer)
	}
	return nil
}
