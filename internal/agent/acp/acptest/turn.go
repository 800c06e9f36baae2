package acptest

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"errand/internal/agent/agenttest"
)

type turn struct {
	*server
	request   message
	sessionID string
	servers   []mcpServer
	earlier   []string
	cancelled <-chan struct{} // nil after @@deaf

	said    strings.Builder
	tools   int
	retries bool
	usage   object
	after   func() // runs after the turn
}

// run runs the prompt's directives, and returns the response to session/prompt.
func (t *turn) run(prompt string) object {
	if reply, ok := agenttest.ReplyTo(prompt, t.earlier); ok {
		return t.runConformance(reply)
	}
	script := parse(prompt)
	if len(script) == 0 && len(t.earlier) > 0 {
		for _, d := range parse(t.earlier[len(t.earlier)-1]) {
			if d.name == "next" {
				script = parse(d.arg(0))
			}
		}
	}
	if len(script) == 0 {
		t.say(prompt)
	}
	for i, d := range script {
		isRepeat := func(earlier string) bool { return strings.Contains(earlier, "@@once") }
		if i > 0 && script[i-1].name == "once" && slices.ContainsFunc(t.earlier, isRepeat) {
			continue
		}
		if end := t.runDirective(d); end != nil {
			return end
		}
		select {
		case <-t.cancelled:
			return t.stop("cancelled")
		default:
		}
	}
	return t.stop("end_turn")
}

// runDirective returns the response to session/prompt if the directive ends the turn, and otherwise nil.
func (t *turn) runDirective(d directive) object {
	switch d.name {
	case "say":
		t.say(d.args...)
	case "count":
		for i := range d.number(0) {
			t.say(strconv.Itoa(i) + " ")
		}
	case "big":
		t.say(strings.Repeat("x", d.number(0)))
	case "think":
		for _, piece := range d.args {
			t.update("agent_thought_chunk", textContent(piece))
		}
	case "plan":
		entries := []object{}
		for _, item := range d.args {
			entries = append(entries, object{"content": item, "status": "pending", "priority": "medium"})
		}
		t.update("plan", object{"entries": entries})
	case "tool", "fail":
		id := t.newToolID()
		t.startTool(id, d.arg(0))
		t.endTool(id, d.arg(1), d.name == "fail")
	case "ask":
		t.ask(d)
	case "form":
		t.askForm(d.arg(0), d.arg(1))
	case "message":
		content := textContent(d.arg(1))
		content["messageId"] = d.arg(0)
		t.update("agent_message_chunk", content)
	case "call":
		answer := t.call(d.arg(0), object{"sessionId": t.sessionID})
		require(answer.Error != nil, "%s was not offered, yet succeeded", d.arg(0))
		t.say(strconv.Itoa(answer.Error.Code))
	case "mcp":
		t.callTool(d.arg(0), d.arg(1))
	case "retry":
		t.retries = true
	case "next", "once":
	case "tools":
		t.listTools()
	case "token":
		check(os.WriteFile(d.arg(0), []byte(t.mcpServer().Headers[0].Value), 0o600))
		check(os.WriteFile(d.arg(0)+".url", []byte(t.mcpServer().URL), 0o600))
		t.say(t.mcpServer().Headers[0].Value)
	case "usage":
		t.usage = object{"inputTokens": d.number(0), "outputTokens": d.number(1), "totalTokens": d.number(0) + d.number(1)}
	case "cost":
		t.update("usage_update", object{"used": 1, "size": 100, "cost": object{"amount": float64(d.number(0)) / 100, "currency": d.arg(1)}})
	case "mode":
		t.switchMode(d.arg(0))
	case "settings":
		t.saySettings()
	case "after", "background":
		t.runLater(d.arg(0), d.name == "background")
	case "break":
		t.broken.Store(true)
	case "recall":
		t.say(strings.Join(t.earlier, "\n"))
	case "env":
		t.say(strings.Join(os.Environ(), "\n"))
	case "traceparent":
		t.say(t.request.Params.Meta.TraceParent)
	case "pid":
		t.say(strconv.Itoa(os.Getpid()))
	case "child":
		t.say(strconv.Itoa(startChild(d.arg(0) == "detached")))
	case "gate":
		passGate(d.arg(0), d.arg(1), t.cancelled)
	case "pause":
		time.Sleep(time.Duration(d.number(0)) * time.Millisecond)
	case "hang":
		<-t.cancelled
	case "deaf":
		t.cancelled = nil
	case "stall":
		t.stalled.Store(true)
	case "noise":
		t.write([]byte("\nwarning: this is not JSON\n[1]\n"))
		t.send(object{"method": "_acptest/news", "params": object{}}, object{"id": 1 << 30, "result": object{}})
		t.update("weather_update", object{"content": 7, "title": object{}})
	case "stop":
		return t.stop(d.arg(0))
	case "error":
		return errorResponse(t.request, -32603, d.arg(0))
	case "crash":
		crash(d.arg(0))
	default:
		require(false, "unknown directive @@%s", d.name)
	}
	return nil
}

func (t *turn) runConformance(reply agenttest.Reply) object {
	for _, tool := range reply.Tools {
		t.startTool(tool.ID, tool.Title)
	}
	for _, tool := range reply.Tools {
		t.endTool(tool.ID, tool.Result, tool.Failed)
	}
	t.say(reply.Chunks...)
	switch reply.End {
	case agenttest.Fail:
		return errorResponse(t.request, -32603, agenttest.FailureMessage)
	case agenttest.Cut:
		crash("")
	case agenttest.Hang:
		<-t.cancelled
		return t.stop("cancelled")
	case agenttest.Finish:
	}
	return t.stop("end_turn")
}

func (t *turn) update(kind string, fields object) { t.send(update(t.sessionID, kind, fields)) }

func (t *turn) say(pieces ...string) {
	for _, piece := range pieces {
		t.said.WriteString(piece)
		t.update("agent_message_chunk", textContent(piece))
	}
}

func (t *turn) stop(reason string) object {
	return resultResponse(t.request, object{"stopReason": reason, "usage": t.usage})
}

func crash(message string) {
	fmt.Fprintln(os.Stderr, message)
	os.Exit(3)
}

func (t *turn) switchMode(mode string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if mode == "" {
		t.say(t.sessions[t.sessionID].mode)
		return
	}
	t.sessions[t.sessionID].mode = mode
	t.update("current_mode_update", object{"currentModeId": mode})
}
