package store

import (
	"fmt"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/setting"
)

func testChatConversations(t *testing.T, s *DB) {
	add := func(sender, conversation string) string {
		change := newChange(s.Runs.NewID())
		change.Run.Origin = run.Origin{Sender: sender, Conversation: conversation, ReplyTo: &run.Destination{Channel: "work"}}
		return mustGet(s.Runs.Create("", change))
	}
	add("ann", "chat/bot/ann/")
	fixed, continued := add("ann", "sender/bot/ann"), add("", "chat/bot/ann/")
	add("bob", "chat/bot/bob/")
	add("", "api/own")
	listed := func(before string, since time.Time) (ids []string) {
		for _, r := range mustGet(s.Runs.ListChatConversations([]identity.Person{{Owner: true}, {Channel: "work", Sender: "ann"}}, since, before, 10)) {
			ids = append(ids, r.ID)
		}
		return ids
	}
	assertEqual(t, "first page", listed("", time.Now().Add(-time.Hour)), []string{continued, fixed})
	assertEqual(t, "next page", listed(continued, time.Now().Add(-time.Hour)), []string{fixed})
	assertEqual(t, "too old", len(listed("", time.Now().Add(time.Hour))), 0)
}

func testSessions(t *testing.T, s *DB) {
	start := time.Now().Add(-48 * time.Hour).Truncate(time.Second)
	addTurn := func(conversation string, generation int, session domain.Session) {
		start = start.Add(time.Second)
		session.Key, session.Conversation, session.Generation = fmt.Sprintf("%s/echo/%d", conversation, generation), conversation, generation
		session.Used, session.Turns = start, 1
		must(t, s.Conversations.write(func(t *tx) error { return AddTurn(session).apply(t, "") }))
	}
	must(t, s.Conversations.SaveSession("chat/1/echo/0", agent.Session{ID: "s", Restorable: true}))
	addTurn("chat/10", 0, domain.Session{})
	addTurn("chat/1", 0, domain.Session{Title: "first", CostUSD: 0.25, ContextTokens: 5, ContextSize: 100})
	addTurn("chat/1", 0, domain.Session{Title: "second", CostUSD: 0.5, UnpricedTurns: 1, Agent: "echo"})
	assertEqual(t, "sessions", mustGet(s.Conversations.Sessions("chat/1")), []domain.Session{{
		Key: "chat/1/echo/0", Conversation: "chat/1", Agent: "echo", Title: "first", Restorable: true, Used: start,
		Turns: 2, UnpricedTurns: 1, CostUSD: 0.75, ContextTokens: 5, ContextSize: 100,
	}})
	must(t, s.Conversations.SaveControls(map[string]agent.Controls{"chat/1/echo/0": {Title: "its own"}}))
	assertEqual(t, "the agent's title", mustGet(s.Conversations.Sessions("chat/1"))[0].Title, "its own")

	assertEqual(t, "next", mustGet(s.Conversations.Reset("chat/1")), 1)
	must(t, s.Conversations.Resume("chat/1", 0, "shop"))
	assertEqual(t, "resumed", mustGet(s.Conversations.Get("chat/1")).Generation, 0)
	for generation := 2; generation < 2+MaxGenerations; generation++ {
		assertEqual(t, "after the highest", mustGet(s.Conversations.Reset("chat/1")), generation)
		addTurn("chat/1", generation, domain.Session{})
	}
	assertEqual(t, "kept", mustGet(s.Conversations.Controls("chat/1/echo/0")), &agent.Controls{Title: "its own"})
	mustGet(s.Conversations.Reset("chat/1"))
	assertEqual(t, "at the limit", len(mustGet(s.Conversations.Sessions("chat/1"))), MaxGenerations)
	assertEqual(t, "dropped", mustGet(s.Conversations.Controls("chat/1/echo/0")) == nil, true)
	assertEqual(t, "another conversation", len(mustGet(s.Conversations.Sessions("chat/10"))), 1)

	must(t, s.Conversations.Resume("chat/1", 5, ""))
	assertEqual(t, "project", mustGet(s.Conversations.Get("chat/1")).Project, "shop")
	assertEqual(t, "pruned", mustGet(s.Prune(t.Context(), time.Hour))["earlier_sessions"], MaxGenerations-1)

	for _, change := range []SetSetting{{Name: setting.Model, Value: "big"}, {Name: setting.Mode, Value: "auto"}, {Name: setting.Mode, From: "plan"}} {
		change.Conversation, change.Agent = "chat/2", "echo"
		must(t, s.Conversations.Set(change))
	}
	assertEqual(t, "settings", mustGet(s.Conversations.Get("chat/2")).Settings, map[string]setting.Values{"echo": {Model: "big", Mode: "auto"}})
}
