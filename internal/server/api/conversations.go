package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/run"
	"errand/internal/server/auth"
	"errand/internal/source/chat"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// ownKind begins the key of each conversation that the token's holder has.
const ownKind = "api"

func conversationKey(name string) string { return run.Key(ownKind, name) }

// conversationName is empty for any other kind of key.
func conversationName(key string) (name string) {
	if escaped, own := strings.CutPrefix(key, ownKind+"/"); own {
		name, _ = url.PathUnescape(escaped) // run.Key escaped it
	}
	return name
}

type conversations struct {
	store    *store.DB
	chat     *chat.Service
	redactor *redact.Redactor
}

func (h conversations) register(api huma.API) {
	route(api, "listConversations", http.MethodGet, "/api/conversations", "List your conversations, the latest first", h.list)
	route(api, "getConversation", http.MethodGet, "/api/conversations/{id}", "Get a conversation, which may be new", h.get)
	route(api, "listConversationRuns", http.MethodGet, "/api/conversations/{id}/runs", "List a conversation's runs, whole and newest first", h.runs)
	route(api, "say", http.MethodPost, "/api/conversations/{id}/messages", "Write a prompt, an answer or a command, as in a chat", h.say)
	route(api, "listCommands", http.MethodGet, "/api/commands", "List the commands that a message can be", h.commands)
}

// InConversation is the parameter of every route about one.
type InConversation struct {
	Name string `path:"id" maxLength:"200"`
}

func (h conversations) list(ctx context.Context, in *Paging) (*reply[client.Page[client.Conversation]], error) {
	rows, err := h.store.Runs.ListOwnerConversations(ownKind, in.Cursor, in.Limit+1)
	listed := page(rows, in.Limit, func(r run.Run) client.Conversation {
		key := cmp.Or(r.Origin.Conversation, r.Origin.StartedIn)
		answerer, failed := h.chat.Target(auth.Principal(ctx), key)
		err = cmp.Or(err, failed)
		return client.Conversation{Name: conversationName(key), Answerer: answerer.Name(), Latest: new(showRun(r))}
	}, func(r run.Run) string { return r.ID })
	return listed, err
}

func (h conversations) get(ctx context.Context, in *InConversation) (*reply[client.Conversation], error) {
	answerer, err := h.chat.Target(auth.Principal(ctx), conversationKey(in.Name))
	return &reply[client.Conversation]{client.Conversation{Name: in.Name, Answerer: answerer.Name()}}, err
}

func (h conversations) runs(_ context.Context, in *struct {
	InConversation
	Paging
},
) (*reply[client.Page[client.Run]], error) {
	rows, err := h.store.Runs.ListOfOwner(conversationKey(in.Name), in.Cursor, in.Limit+1)
	return page(rows, in.Limit, showRun, func(r run.Run) string { return r.ID }), err
}

func (h conversations) say(ctx context.Context, in *struct {
	InConversation
	Repeatable
	Body client.Message
},
) (*reply[client.Outcome], error) {
	outcome, err := h.chat.Handle(auth.Principal(ctx), chat.Message{
		Conversation: conversationKey(in.Name), Key: in.key("say", in.Name), Agent: in.Body.Agent, Text: in.Body.Text, Files: in.Body.Files,
	})
	shown := client.Outcome{Reply: h.redactor.String(outcome.Reply)}
	if err == nil && outcome.Run != "" {
		var r run.Run
		r, err = h.store.Runs.Get(outcome.Run)
		shown.Run = new(showRun(r))
	}
	return &reply[client.Outcome]{shown}, err
}

func (h conversations) commands(_ context.Context, in *Paging) (*reply[client.Page[client.Command]], error) {
	return pageOf(h.chat.Commands(), nil, *in, func(c chat.Command) client.Command { return client.Command(c) })
}
