package acp

import "encoding/json"

// This file defines the parts of the ACP messages that Errand uses.

const (
	protocolVersion = 1

	methodUpdate        = "session/update"
	methodClaudeMessage = "_claude/sdkMessage"
	updateMessage       = "agent_message_chunk"
	updateThought       = "agent_thought_chunk"

	codeAuthRequired   = -32000
	codeMethodNotFound = -32601
	codeInvalidParams  = -32602
	codeInternalError  = -32603
)

type initializeParams struct {
	ProtocolVersion int `json:"protocolVersion"`
	// Errand offers no file or terminal methods, because agents have their own.
	ClientCapabilities struct {
		Session struct {
			// With notices enabled, an agent sends its warnings separately from its answer.
			Notices struct{} `json:"notices"`
		} `json:"session"`
		Elicitation struct {
			Form struct{} `json:"form"`
		} `json:"elicitation"`
	} `json:"clientCapabilities"`
	ClientInfo implementation `json:"clientInfo"`
}

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type initializeResult struct {
	ProtocolVersion   int            `json:"protocolVersion"`
	AgentInfo         implementation `json:"agentInfo"`
	AgentCapabilities struct {
		LoadSession bool `json:"loadSession"`
		Prompt      struct {
			Image bool `json:"image"`
			Audio bool `json:"audio"`
		} `json:"promptCapabilities"`
		MCP struct {
			HTTP bool `json:"http"`
		} `json:"mcpCapabilities"`
		Session struct {
			Resume       *struct{} `json:"resume"`
			Close        *struct{} `json:"close"`
			SystemPrompt *struct{} `json:"systemPrompt"`
		} `json:"sessionCapabilities"`
	} `json:"agentCapabilities"`
	AuthMethods []struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	} `json:"authMethods"`
	Meta struct {
		Steering struct {
			Supported bool `json:"supported"`
		} `json:"steering"`
	} `json:"_meta"`
}

func (r *initializeResult) canRestore() bool {
	return r.AgentCapabilities.LoadSession || r.AgentCapabilities.Session.Resume != nil
}

type sessionParams struct {
	SessionID    string          `json:"sessionId,omitempty"`
	Cwd          string          `json:"cwd"`
	MCPServers   []mcpServer     `json:"mcpServers"`
	SystemPrompt *systemPrompt   `json:"systemPrompt,omitempty"`
	Meta         json.RawMessage `json:"_meta,omitempty"`
}

type listParams struct {
	Cwd string `json:"cwd"`
}

type systemPrompt struct {
	Mode    string         `json:"mode"`
	Content []contentBlock `json:"content"`
}

type setModelParams struct {
	SessionID string `json:"sessionId"`
	ModelID   string `json:"modelId"`
}

type setModeParams struct {
	SessionID string `json:"sessionId"`
	ModeID    string `json:"modeId"`
}

type setOptionParams struct {
	SessionID string `json:"sessionId"`
	ConfigID  string `json:"configId"`
	Value     string `json:"value"`
}

type mcpServer struct {
	Type    string   `json:"type"`
	Name    string   `json:"name"`
	URL     string   `json:"url"`
	Headers []header `json:"headers"`
}

type header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type sessionRef struct {
	SessionID string `json:"sessionId"`
}

type promptParams struct {
	SessionID string `json:"sessionId"`
	Prompt    []any  `json:"prompt"` // of contentBlock, mediaBlock and linkBlock
	Meta      struct {
		TraceParent string `json:"traceparent"`
	} `json:"_meta,omitzero"`
}

type contentBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type promptResult struct {
	StopReason string       `json:"stopReason"`
	Usage      *tokenCounts `json:"usage"`
}

type updateParams struct {
	SessionID string `json:"sessionId"`
	Update    update `json:"update"`
	// Message comes with _claude/sdkMessage.
	Message claudeMessage `json:"message"`
}

type update struct {
	Type      string `json:"sessionUpdate"`
	MessageID string `json:"messageId"`
	toolCall
	usageUpdate
	Entries []struct {
		Content string `json:"content"`
		Status  string `json:"status"`
	} `json:"entries"`
	CurrentModeID     string             `json:"currentModeId"`
	ConfigOptions     []configOption     `json:"configOptions"`
	AvailableCommands []availableCommand `json:"availableCommands"`
	// Description is the body of a notice.
	Description string `json:"description"`
	Meta        struct {
		codexMeta
		Usage *tokenCounts `json:"usage"` // from Qwen Code
	} `json:"_meta"`
}

type toolCall struct {
	ToolCallID string `json:"toolCallId"`
	Title      string `json:"title"`
	Kind       string `json:"kind"`
	Status     string `json:"status"`
	Locations  []struct {
		Path string `json:"path"`
	} `json:"locations"`
	// Content is a list of toolContent in a tool call, and one contentBlock in a chunk.
	Content   json.RawMessage `json:"content"`
	RawInput  json.RawMessage `json:"rawInput"`
	RawOutput json.RawMessage `json:"rawOutput"`
}

type toolContent struct {
	Content contentBlock `json:"content"`
	// These are set for a diff. OldText is nil if the agent writes the whole file.
	Path    string  `json:"path"`
	OldText *string `json:"oldText"`
	NewText *string `json:"newText"`
}

type permissionParams struct {
	SessionID string `json:"sessionId"`
	ToolCall  struct {
		toolCall
		Meta struct {
			geminiMeta
			qwenMeta
		} `json:"_meta"`
	} `json:"toolCall"`
	Meta struct {
		ForMCP bool `json:"is_mcp_tool_approval"` // from Codex
	} `json:"_meta"`
	Options []struct {
		OptionID string `json:"optionId"`
		Kind     string `json:"kind"`
	} `json:"options"`
}

type permissionResult struct {
	Outcome permissionOutcome `json:"outcome"`
	// Answers are for Qwen Code, by the index of the question.
	Answers map[string]string `json:"answers,omitempty"`
}

type permissionOutcome struct {
	Outcome  string `json:"outcome"`
	OptionID string `json:"optionId,omitempty"`
}
