package mcp

import (
	"context"
	"errors"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// These limit how many messages and questions one run may send to its chat.
const (
	maxMessages  = 50
	maxQuestions = 50
)

type sendInput struct {
	Text  string   `json:"text,omitempty" jsonschema:"Markdown."`
	Files []string `json:"files,omitempty" jsonschema:"Paths of files inside your working folder."`
}

type directSendInput struct {
	To   string `json:"to" jsonschema:"CHANNEL/CHAT."`
	Text string `json:"text" jsonschema:"Markdown."`
}

type askInput struct {
	Question string   `json:"question" jsonschema:"Markdown."`
	Choices  []string `json:"choices,omitempty" jsonschema:"Short answers to offer as buttons. The person can still answer in their own words."`
	Multiple bool     `json:"multiple,omitempty" jsonschema:"Whether the person may pick several choices."`
}

func (c *caller) addChatTools(server *sdk.Server) {
	if c.isDirect() {
		addTool(server, "send", "Send a message to a chat.", func(_ context.Context, in directSendInput) (string, error) {
			_, err := c.deps.Send(c.principal.Person, in.To, in.Text, nil, "")
			return "It is stored, and on its way.", err
		})
		return
	}
	if c.hasGroup("send") {
		addTool(server, "send", "Send a message or files to this conversation now. Your final answer is sent by itself, so do not repeat it here.", c.send)
	}
	if c.hasGroup("ask") {
		addTool(server, "ask", "Ask the person in this conversation a question, and wait for their answer.", c.ask)
	}
}

func (c *caller) send(_ context.Context, in sendInput) (string, error) {
	err := c.useQuota("messages", maxMessages)
	if err == nil {
		err = c.turn.Send(in.Text, in.Files)
	}
	if c.run().Origin.ReplyTo == nil {
		return "This conversation is not in a chat, so the message is only in its run's trace.", err
	}
	return "It is stored, and on its way.", err
}

func (c *caller) ask(ctx context.Context, in askInput) (string, error) {
	if strings.TrimSpace(in.Question) == "" {
		return "", errors.New("the question is empty")
	}
	if err := c.useQuota("questions", maxQuestions); err != nil {
		return "", err
	}
	return c.turn.Ask(ctx, in.Question, in.Choices, in.Multiple)
}
