package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"errand/internal/agent"
)

// This file handles behaviour that is specific to one agent.

// geminiModePrefix starts the text in which Gemini CLI announces a change of mode.
const geminiModePrefix = "[MODE_UPDATE] "

// codexMeta is Codex's addition to a session_info_update.
type codexMeta struct {
	Codex struct {
		ThreadStatus struct {
			Type string `json:"type"`
		} `json:"threadStatus"`
	} `json:"codex"`
}

// A codexFailure detects an error that Codex reports as an answer. Codex sets its thread's status to
// systemError, sends the error as text, and ends the turn normally.
type codexFailure struct {
	failed  bool
	message string
}

func (b *codexFailure) update(meta codexMeta) {
	switch meta.Codex.ThreadStatus.Type {
	case "systemError":
		b.failed = true
	case "active":
		*b = codexFailure{}
	}
}

// capture reports whether text is part of the error message, and stores it if so.
func (b *codexFailure) capture(text string) bool {
	if b.failed && len(b.message) <= agent.MaxQuote {
		b.message += text
	}
	return b.failed
}

func (b *codexFailure) err() error {
	return errors.New("its model failed: " + cmp.Or(agent.Truncate(strings.TrimSpace(b.message)), "it gave no reason"))
}

// refreshOpenCodeConnection keeps opencode from losing the next message. opencode passes each message to its own
// HTTP server, which closes a connection after six idle seconds. A message that arrives just then fails, or is
// dropped if it answers a permission request. opencode does retry a read, and that leaves a fresh connection.
func (s *session) refreshOpenCodeConnection(ctx context.Context) {
	if s.peer.product() == openCode {
		_ = s.peer.call(ctx, "session/list", listParams{Cwd: s.dir}, nil) // The next message may work in any case.
	}
}

// geminiCommand returns the command line of a request from Gemini CLI, which sends it only as the title. The
// title can also be a description that the model wrote. So the title is used only if the folder and the
// description come separately as content: then it is known to be the bare command.
func geminiCommand(from implementation, call *toolCall) string {
	var parts []toolContent
	if from.Name != "gemini-cli" || call.Kind != "execute" || json.Unmarshal(call.Content, &parts) != nil || len(parts) != 1 {
		return ""
	}
	if details := parts[0].Content.Text; strings.HasPrefix(details, "[current working directory ") || strings.HasPrefix(details, "[in ") {
		return call.Title
	}
	return ""
}

// codexCommand returns the command line of a request from Codex if Codex has quoted all of it as one word, which
// it does for a line with both kinds of quotes. The title then has the line itself.
func codexCommand(product string, call *toolState) string {
	if product != codex || call.kind != "execute" {
		return ""
	}
	var word strings.Builder
	var quote byte
	for i, line := 0, call.command; i < len(line); i++ {
		switch c := line[i]; {
		case quote == 0 && c == ' ':
			return ""
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case c == quote:
			quote = 0
		case c == '\\' && quote != '\'' && i+1 < len(line):
			i++
			word.WriteByte(line[i])
		default:
			word.WriteByte(c)
		}
	}
	if word.String() != call.title {
		return ""
	}
	return call.title
}

// geminiMeta is Gemini CLI's addition to a tool call.
type geminiMeta struct {
	Gemini struct {
		MCP struct {
			Server string `json:"server_name"`
		} `json:"mcp"`
	} `json:"gemini-cli"`
}

// mcpTitles match the titles that agents give to calls of Errand's tools. The agent builds these titles from
// the server's name and the tool's name, so the model cannot choose them. The key is a part of the agent's
// name.
var mcpTitles = map[string]*regexp.Regexp{
	"claude":   regexp.MustCompile(`^mcp__errand__([\w-]+)$`),
	"opencode": regexp.MustCompile(`^errand_([\w-]+)$`),
	"qwen":     regexp.MustCompile(`^([\w-]+) \(errand MCP Server\)(?:: \{.*\})?$`),
}

// isErrandTool reports whether a request is for one of Errand's own tools. ACP has no field for this.
func isErrandTool(tools *agent.Tools, from implementation, request *permissionParams, call *toolState) bool {
	var input struct{ Server string }
	switch {
	case tools == nil:
		return false
	case request.Meta.ForMCP:
		return json.Unmarshal([]byte(call.input), &input) == nil && input.Server == agent.ToolServer
	}
	for name, title := range mcpTitles {
		if found := title.FindStringSubmatch(call.title); found != nil && strings.Contains(strings.ToLower(from.Name), name) {
			return call.kind == "other" && call.command == "" && tools.Has(found[1])
		}
	}
	return request.ToolCall.Meta.Gemini.MCP.Server == agent.ToolServer
}
