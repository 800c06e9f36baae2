package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/server/auth"
	"errand/internal/source/chat"
)

// apiConversationKind is the first part of the key of each conversation that is held through the API.
const apiConversationKind = "api"

// findConversation returns the conversation of a chat if name is its address, and else the person's own with that name.
func (d *Deps) findConversation(p identity.Principal, name string) (chat.Conversation, error) {
	switch in, err := d.Chat.FindChat(p, name); {
	case err != nil || name == "":
		return chat.Conversation{}, err
	case in != nil:
		return chat.Conversation{Key: in.Conversation, Chat: in}, nil
	}
	return chat.Conversation{Key: p.KeyPrefix() + run.Key(apiConversationKind, name)}, nil
}

// conversationName returns the name of a person's own conversation, or "" for other kinds of key.
func conversationName(of identity.Person, key string) (name string) {
	if escaped, own := strings.CutPrefix(key, of.KeyPrefix()+apiConversationKind+"/"); own {
		name, _ = url.PathUnescape(escaped) // run.Key escaped the name, so this cannot fail.
	}
	return name
}

// conversationOf is the reverse of findConversation, for a run. The name is empty if the person cannot open it.
func (d *Deps) conversationOf(p identity.Principal, origin run.Origin) (name string, conversation chat.Conversation, err error) {
	conversation.Key = cmp.Or(origin.Conversation, origin.StartedIn)
	if name = conversationName(p.Person, conversation.Key); name == "" {
		name, conversation.Chat, err = d.Chat.FindAddress(p, conversation.Key)
	}
	return name, conversation, err
}

type conversationHandler struct{ *Deps }

func (h conversationHandler) register(api huma.API) {
	route(api, "listConversations", http.MethodGet, "/api/conversations", "List your conversations, the latest first", h.list)
	route(api, "getConversation", http.MethodGet, "/api/conversations/{id}", "Get a conversation, which may be new", h.get)
	route(api, "listConversationRuns", http.MethodGet, "/api/conversations/{id}/runs", "List a conversation's runs, whole and newest first", h.listRuns)
	route(api, "say", http.MethodPost, "/api/conversations/{id}/messages", "Write a prompt, an answer or a command, as in a chat", h.postMessage)
	route(api, "listCommands", http.MethodGet, "/api/commands", "List the commands that a message can be", h.listCommands)
}

// ConversationParam is the path parameter that names a conversation.
type ConversationParam struct {
	Name string `path:"id" maxLength:"200"`
}

func (h conversationHandler) list(ctx context.Context, in *PageParams) (*pageResponse[client.Conversation], error) {
	by := auth.Principal(ctx)
	var rows []run.Run
	var err error
	if by.Can(identity.StartRuns) {
		own, errOwn := h.Runs.ListConversations(by.Person, by.KeyPrefix()+apiConversationKind, in.Cursor, in.Limit+1)
		inChats, errChats := h.Chat.LatestInChats(by, in.Cursor, in.Limit+1)
		rows, err = slices.Concat(own, inChats), errors.Join(errOwn, errChats)
		slices.SortFunc(rows, func(a, b run.Run) int { return cmp.Compare(b.ID, a.ID) })
	}
	listed := newPage(rows, in.Limit, func(r run.Run) client.Conversation {
		conversation, failed := h.describe(by, r)
		err = cmp.Or(err, failed)
		return conversation
	}, func(r run.Run) string { return r.ID })
	listed.Body.Items = slices.DeleteFunc(listed.Body.Items, func(c client.Conversation) bool { return c.Name == "" })
	return listed, err
}

// describe returns the conversation of a run. Its name is empty if the person cannot open it.
func (h conversationHandler) describe(by identity.Principal, latest run.Run) (client.Conversation, error) {
	name, conversation, err := h.conversationOf(by, latest.Origin)
	if name == "" {
		return client.Conversation{}, err
	}
	target, err := h.Chat.Target(by, conversation)
	return client.Conversation{Name: name, InChat: conversation.Chat != nil, Answerer: target.Name(), Latest: new(h.toRun(latest))}, err
}

func (h conversationHandler) get(ctx context.Context, in *ConversationParam) (*response[client.Conversation], error) {
	conversation, err := h.findConversation(auth.Principal(ctx), in.Name)
	if err != nil {
		return nil, err
	}
	target, errTarget := h.Chat.Target(auth.Principal(ctx), conversation)
	own, errCheckout := h.Chat.Checkout(auth.Principal(ctx), conversation)
	out := client.Conversation{Name: in.Name, InChat: conversation.Chat != nil, Answerer: target.Name(), Project: own.Project}
	return &response[client.Conversation]{out}, cmp.Or(errTarget, errCheckout)
}

func (h conversationHandler) listRuns(ctx context.Context, in *struct {
	ConversationParam
	PageParams
},
) (*pageResponse[client.Run], error) {
	by := auth.Principal(ctx)
	conversation, err := h.findConversation(by, in.Name)
	if err != nil {
		return nil, err
	}
	scope := identity.Scope{People: []identity.Person{by.Person}}
	if inChat := conversation.Chat; inChat != nil && inChat.ReplyTo.Group {
		scope.Groups = []string{inChat.ReplyTo.GroupKey()}
	} else if inChat != nil {
		scope.People = append(scope.People, inChat.Person())
	}
	rows, err := h.Runs.ListInConversation(scope, conversation.Key, in.Cursor, in.Limit+1)
	return newPage(rows, in.Limit, h.toRun, func(r run.Run) string { return r.ID }), err
}

func (h conversationHandler) postMessage(ctx context.Context, in *struct {
	ConversationParam
	IdempotencyParam
	Body client.Message
},
) (*response[client.Outcome], error) {
	conversation, err := h.findConversation(auth.Principal(ctx), in.Name)
	if err != nil {
		return nil, err
	}
	outcome, err := h.Chat.Handle(auth.Principal(ctx), chat.Message{
		Conversation: conversation.Key, Chat: conversation.Chat, Project: in.Body.Project, Key: in.key(ctx, "say", in.Name), Agent: in.Body.Agent, Text: in.Body.Text, Files: in.Body.Files,
		Reviewed: in.Body.Reviewed, TraceParent: trace.ParentIn(ctx),
	})
	out := client.Outcome{Reply: h.Redactor.String(outcome.Reply)}
	if err == nil && outcome.Run != "" {
		var r run.Run
		r, err = h.Runs.Get(outcome.Run)
		out.Run = new(h.toRun(r))
	}
	return &response[client.Outcome]{out}, err
}

func (h conversationHandler) listCommands(ctx context.Context, in *struct {
	Conversation string `query:"conversation" maxLength:"200" doc:"Adds the own commands of this conversation's agent."`
	Agent        string `query:"agent" maxLength:"200" doc:"Takes the place of the conversation's agent."`
	PageParams
},
) (_ *pageResponse[client.Command], err error) {
	by := auth.Principal(ctx)
	commands := h.Chat.Commands(by)
	if in.Conversation != "" {
		var conversation chat.Conversation
		if conversation, err = h.findConversation(by, in.Conversation); err == nil {
			commands, err = h.Chat.CommandsIn(by, conversation, in.Agent)
		}
	}
	return slicePage(commands, err, in.PageParams, func(c client.Command) client.Command { return c })
}
