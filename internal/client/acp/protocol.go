package acp

import (
	"encoding/json"
	"time"
)

// This file has the parts of the protocol's messages that Errand uses.

// params holds the parameters of every method that the editor calls.
type params struct {
	SessionID string `json:"sessionId"`
	Cwd       string `json:"cwd"`
	Cursor    string `json:"cursor"`
	ConfigID  string `json:"configId"`
	Value     string `json:"value"`
	Prompt    []struct {
		Type, Text, URI, Name, MimeType string
		Data                            []byte
		Resource                        struct {
			URI, Text string
			Blob      []byte
		}
	} `json:"prompt"`
}

type initializeResult struct {
	ProtocolVersion   int             `json:"protocolVersion"`
	AgentCapabilities json.RawMessage `json:"agentCapabilities"`
	AgentInfo         agentInfo       `json:"agentInfo"`
}

type agentInfo struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Version string `json:"version"`
}

const capabilities = `{"loadSession": true, "promptCapabilities": {"image": true, "embeddedContext": true}, "sessionCapabilities": {"list": {}, "close": {}}}`

type sessionResult struct {
	SessionID     string         `json:"sessionId,omitempty"`
	ConfigOptions []configOption `json:"configOptions"`
}

type configOption struct {
	ID           string         `json:"id"`
	Name         string         `json:"name"`
	Type         string         `json:"type"`
	CurrentValue string         `json:"currentValue"`
	Options      []configChoice `json:"options"`
}

type configChoice struct {
	Value string `json:"value"`
	Name  string `json:"name"`
}

type listResult struct {
	Sessions   []sessionInfo `json:"sessions"`
	NextCursor string        `json:"nextCursor,omitempty"`
}

type sessionInfo struct {
	SessionID string    `json:"sessionId"`
	Cwd       string    `json:"cwd"`
	Title     string    `json:"title"`
	UpdatedAt time.Time `json:"updatedAt"`
}

type promptResult struct {
	StopReason string `json:"stopReason"`
}

type notification struct {
	SessionID string `json:"sessionId"`
	Update    update `json:"update"`
}

// An update has the fields that its Kind needs. Content is a textBlock for a chunk, and a list for a tool call.
type update struct {
	Kind    string `json:"sessionUpdate,omitempty"`
	Content any    `json:"content,omitempty"`

	ToolCallID string          `json:"toolCallId,omitempty"`
	Title      string          `json:"title,omitempty"`
	ToolKind   string          `json:"kind,omitempty"`
	Status     string          `json:"status,omitempty"`
	RawInput   json.RawMessage `json:"rawInput,omitempty"`
	Locations  []location      `json:"locations,omitempty"`

	Entries       []planEntry    `json:"entries,omitzero"`
	Commands      []command      `json:"availableCommands,omitzero"`
	ConfigOptions []configOption `json:"configOptions,omitzero"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// A toolContent is either a block of text or a diff. A diff without OldText is a new file.
type toolContent struct {
	Type    string    `json:"type"`
	Content textBlock `json:"content,omitzero"`
	Path    string    `json:"path,omitempty"`
	OldText *string   `json:"oldText,omitempty"`
	NewText *string   `json:"newText,omitempty"`
}

func textContent(markdown string) toolContent {
	return toolContent{Type: "content", Content: textBlock{"text", markdown}}
}

type location struct {
	Path string `json:"path"`
}

type planEntry struct {
	Content  string `json:"content"`
	Priority string `json:"priority"`
	Status   string `json:"status"`
}

type command struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Input       struct {
		Hint string `json:"hint"`
	} `json:"input,omitzero"`
}

type permissionRequest struct {
	SessionID string             `json:"sessionId"`
	ToolCall  update             `json:"toolCall"`
	Options   []permissionOption `json:"options"`
}

type permissionOption struct {
	ID   string `json:"optionId"`
	Name string `json:"name"`
	Kind string `json:"kind"`
}

type permissionResult struct {
	Outcome struct{ Outcome, OptionID string }
}
