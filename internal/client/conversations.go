package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
)

// A Conversation is a named series of messages that the API's caller has with an agent or flow.
type Conversation struct {
	Name     string `json:"name"`
	InChat   bool   `json:"in_chat,omitempty" doc:"It is a chat's conversation, and its name is that chat's address."`
	Answerer string `json:"answerer" doc:"The agent or flow that gets its next message."`
	Project  string `json:"project,omitempty" doc:"What it works on. Absent in lists."`
	Latest   *Run   `json:"latest,omitempty" doc:"Its latest run, as lists have runs."`
}

// A Message is what a person types in a conversation: a prompt, an answer to a question, or a command.
type Message struct {
	Text    string   `json:"text,omitempty"`
	Agent   string   `json:"agent,omitempty" doc:"Who answers, from this message on."`
	Files   []string `json:"files,omitempty" doc:"The ids of uploads."`
	Project string   `json:"project,omitempty" doc:"What to work on, from this message on, or none. Another project starts a new session."`

	Reviewed string `json:"reviewed,omitempty" maxLength:"64" doc:"The state of the changes that you have looked at. /undo, /push and /pr then fail in any other state."`
}

// An Outcome is the result of posting a Message.
type Outcome struct {
	Run   *Run   `json:"run,omitempty" doc:"The run that it started, if any."`
	Reply string `json:"reply,omitempty" doc:"What Errand itself says to it, in Markdown."`
}

// A Command describes a slash command. The same commands work in a Message and in chat.
type Command struct {
	Name  string `json:"name"`
	Args  string `json:"args,omitempty"`
	Help  string `json:"help"`
	Agent string `json:"agent,omitempty" doc:"Set if it is this agent's own command, and not Errand's."`
}

func conversationPath(name, rest string) string {
	return "/api/conversations/" + url.PathEscape(name) + rest
}

// Conversations returns a page of the conversations that have runs, most recent first.
func (c *Client) Conversations(ctx context.Context, cursor string, limit int) (Page[Conversation], error) {
	return getPage[Conversation](ctx, c, "/api/conversations", url.Values{}, cursor, limit)
}

// Conversation returns a conversation by name. An unused name gives an empty conversation.
func (c *Client) Conversation(ctx context.Context, name string) (Conversation, error) {
	return call[Conversation](ctx, c, http.MethodGet, conversationPath(name, ""), nil)
}

// History returns a page of a conversation's runs, newest first, with their full prompts and outputs.
func (c *Client) History(ctx context.Context, name, cursor string, limit int) (Page[Run], error) {
	return getPage[Run](ctx, c, conversationPath(name, "/runs"), url.Values{}, cursor, limit)
}

// PostMessage posts a message to a conversation.
func (c *Client) PostMessage(ctx context.Context, name string, message Message) (Outcome, error) {
	return call[Outcome](ctx, c, http.MethodPost, conversationPath(name, "/messages"), message)
}

// CommandsIn yields the slash commands of a conversation, with those of its agent. agent may name another one.
func (c *Client) CommandsIn(ctx context.Context, conversation, agent string) iter.Seq2[Command, error] {
	return listAll[Command](ctx, c, "/api/commands?"+url.Values{"conversation": {conversation}, "agent": {agent}}.Encode())
}

// Commands yields Errand's own slash commands.
func (c *Client) Commands(ctx context.Context) iter.Seq2[Command, error] {
	return listAll[Command](ctx, c, "/api/commands")
}
