package store

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/postgres"
	"errand/internal/text/i18n"
)

// conformance is what both databases must do alike. Between them, its cases make every query of a Store.
var conformance = map[string]func(*testing.T, *Store){
	"an earlier owner is refused":  anEarlierOwnerIsRefused,
	"a key starts one run":         aKeyStartsOneRun,
	"any text comes back":          anyTextComesBack,
	"runs are listed and searched": runsAreListedAndSearched,
	"people's runs":                peoplesRuns,
	"a delivery's life":            aDeliverysLife,
	"questions":                    questionsOpenAndClose,
	"conversations":                conversationsRemember,
	"history is bounded":           historyIsBounded,
	"pairings and bindings":        pairingsAndBindings,
	"flows have versions":          flowsHaveVersions,
	"a tick is stored once":        aTickIsStoredOnce,
	"what is old is pruned":        whatIsOldIsPruned,
}

func TestConformance(t *testing.T) {
	t.Parallel()
	conform := func(t *testing.T, open func(*testing.T) *Store) {
		for name, test := range conformance {
			t.Run(name, func(t *testing.T) {
				s := open(t)
				test(t, s)
				if err := errors.Join(s.Check(), s.Fault()); err != nil || s.Size() == 0 {
					t.Errorf("it has %d bytes, and %v", s.Size(), err)
				}
			})
		}
	}
	t.Run("SQLite", func(t *testing.T) {
		conform(t, func(t *testing.T) *Store {
			s := open(t, t.TempDir())
			t.Cleanup(func() { must(t, s.Close()) })
			return s
		})
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		server := postgres.Start(t)
		conform(t, func(t *testing.T) *Store { return join(t, server.Database(), "a").Store })
	})
}

// got returns a value whose error must be nil. It panics, so that it can wrap a call.
func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func refused(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got %v, want %v", err, kind)
	}
}

func idsOf(runs []run.Run, err error) (ids []string) {
	for _, r := range got(runs, err) {
		ids = append(ids, r.ID)
	}
	return ids
}

// create stores a turn as it is received, after some inputs.
func create(s *Store, record run.Run, inputs ...run.Input) run.Change {
	record.ID, record.Agent = s.NewID(), "echo"
	core := run.New(record, nil, run.Surroundings{Phrases: i18n.For("en")}, time.Now())
	for _, input := range inputs {
		got(0, core.Apply(input, time.Now()))
	}
	change, _ := core.Unsaved()
	got(s.Create("", change))
	return change
}

func fromChat(sender, conversation string) run.Origin {
	return run.Origin{Source: "chat", Sender: sender, Conversation: conversation, ReplyTo: &run.Destination{Channel: "phone", Account: "bot"}}
}

func aKeyStartsOneRun(t *testing.T, s *Store) {
	ids := make([]string, 20)
	var all sync.WaitGroup
	for i := range ids {
		all.Go(func() { ids[i] = got(s.Create("key", received(s.NewID()))) })
	}
	all.Wait()
	same(t, "runs", slices.Compact(ids), idsOf(s.Unfinished()))

	reply := run.Message{ID: run.MessageID(s.NewID(), 1), Text: "hello"}
	same(t, "a reply under a used key", got(s.Reply("key", reply)), false)
	same(t, "a reply", got(s.Reply("other", reply)), true)
	must(t, s.Note("ignored"))
	for key, want := range map[string]bool{"key": true, "other": true, "ignored": true, "KEY": false} {
		_, known, err := s.Received(key)
		same(t, key, got(known, err), want)
	}
	must(t, errors.Join(s.SetBookmark("bot", "1"), s.SetBookmark("bot", "2")))
	same(t, "bookmarks", got(s.Bookmark("bot"))+got(s.Bookmark("other")), "2")
}

func anyTextComesBack(t *testing.T, s *Store) {
	for _, text := range []string{"a\x00b", "\xff\xc3(", "\U0010ff00 \U0010ffff \ufffd", `?' $1 :key \x00`, strings.Repeat("好", 1<<20)} {
		change := received(s.NewID())
		change.Run.Prompt = text
		id := got(s.Create(fmt.Sprintf("%.100s", text), change))
		if back := got(s.Run(id)).Prompt; back != text {
			t.Errorf("%.100q came back as %.100q", text, back)
		}
	}
}

func runsAreListedAndSearched(t *testing.T, s *Store) {
	first := create(s, run.Run{Prompt: "100% Émile_said HELLO " + strings.Repeat("好", 300)}).Run.ID
	second := create(s, run.Run{Prompt: "hello"}, run.Cancel{}).Run.ID
	for filter, want := range map[RunFilter][]string{
		{}: {second, first}, {Status: run.Queued}: {first}, {Status: run.Cancelled}: {second}, {Status: run.Failed}: nil, {Status: run.Succeeded}: nil,
		{Words: "hEllo"}: {second, first}, {Words: "0% Émile_"}: {first}, {Words: "h_llo"}: nil, {Words: "émile"}: nil,
	} {
		same(t, fmt.Sprint(filter), idsOf(s.Runs(t.Context(), filter, "", 10)), want)
	}
	older := got(s.Runs(t.Context(), RunFilter{}, second, 10))
	same(t, "characters of a listed prompt", len([]rune(older[0].Prompt)), 200)
	same(t, "status", got(s.Status(second)), run.Cancelled)
	same(t, "steps", len(got(s.Steps(second, -1, 10))), 0)
	_, err := s.Run("none")
	refused(t, err, run.ErrNotFound)

	change := received(first)
	change.Run.Prompt, change.Amended, change.RunChanged = "amended", true, true
	must(t, s.Commit(change))
	same(t, "prompt", got(s.Run(first)).Prompt, "amended")
	runs, _, err := s.Counts()
	same(t, "counts", got(runs, err), map[string]int{"queued": 1})
}

func peoplesRuns(t *testing.T, s *Store) {
	since, alice := time.Now(), identity.Person{Channel: "phone", Sender: "alice"}
	ended := create(s, run.Run{Origin: fromChat("alice", "chat/1")}, run.Cancel{}).Run.ID
	waiting := create(s, run.Run{Origin: fromChat("alice", "chat/2")}).Run.ID
	var own []string
	for _, conversation := range []string{"api/a", "api/a", "api/B", "api-not"} {
		own = append(own, create(s, run.Run{Origin: run.Origin{Source: "api", Conversation: conversation}}).Run.ID)
	}
	same(t, "last run", got(s.LastRun(alice, "chat/1")).ID, ended)
	same(t, "unfinished", idsOf(s.UnfinishedRuns(alice)), []string{waiting})
	same(t, "runs today", got(s.RunsSince(alice, since)), 2)
	same(t, "usage", got(s.Usage(t.Context(), since)), []Usage{{Person: "owner", Agent: "echo", Runs: 4}, {Person: "phone/alice", Agent: "echo", Runs: 2}})
	same(t, "one person's usage", len(got(s.UsageOf(alice, since))), 1)
	same(t, "a conversation", idsOf(s.OwnRuns("api/a", "", 10)), []string{own[1], own[0]})
	same(t, "conversations", idsOf(s.OwnConversations("api", "", 10)), []string{own[2], own[1]})
	origins, _, err := s.FilesInUse()
	same(t, "origins", len(got(origins, err)), 5)
}

func aDeliverysLife(t *testing.T, s *Store) {
	live := create(s, run.Run{Origin: fromChat("alice", "chat/1")}).Messages[0]
	change := create(s, run.Run{Origin: fromChat("bob", "chat/2")}, run.Cancel{})
	due := change.Messages[len(change.Messages)-1]
	must(t, s.Rest([]string{due.ID}))
	owed := got(s.Owed())
	if len(owed) != 2 || owed[0].ID != live.ID || !owed[0].Live || owed[1].Text != due.Text || !owed[1].Progress.Idle {
		t.Fatalf("owed: %+v", owed)
	}
	same(t, "due", got(s.Troubled(Due, "", 10))[0].ID, due.ID)
	_, err := s.Reopen(due.ID)
	refused(t, err, run.ErrConflict)

	changed, stop := s.Watch(due.ID)
	defer stop()
	must(t, s.SaveDelivery(Delivery{Message: due, State: Held, Ended: time.Now(), Error: "why"}, trace.Event{Type: trace.Note}))
	<-changed
	events := got(s.Events(due.Run, int64(len(change.Events)), 10))
	same(t, "the event", events[0].Type, trace.Note)
	same(t, "troubled", got(s.Troubled("", "", 10))[0].Error, "why")
	_, counts, err := s.Counts()
	same(t, "counts", got(counts, err), map[string]int{"live": 1, "held": 1})
	got(s.Reopen(due.ID))
	same(t, "reopened", got(s.Deliveries(due.Run, "", 10))[0].State, Due)
}

func questionsOpenAndClose(t *testing.T, s *Store) {
	change := received(s.NewID())
	id := change.Run.ID
	change.Questions = []run.Question{{ID: id + "-q1", Run: id, Status: run.Open}, {ID: id + "-q2", Run: id, Status: run.Open}}
	got(s.Create("", change))
	change.Questions[0].Status = run.Allowed
	must(t, s.Commit(change))
	same(t, "answered", got(s.Question(id+"-q1")).Status, run.Allowed)
	for _, open := range [][]run.Question{got(s.OpenQuestions("", 10)), got(s.OpenQuestionsOf(id)), got(s.Claim(id)).Questions} {
		if len(open) != 1 || open[0].ID != id+"-q2" {
			t.Errorf("open: %+v", open)
		}
	}
}

func conversationsRemember(t *testing.T, s *Store) {
	session := agent.Session{ID: "s", Restorable: true}
	for _, key := range []string{"chat/1/echo", "chat/10/echo", "chat/1-/echo"} {
		must(t, s.SaveSession(key, session))
	}
	must(t, s.Choose("chat/1", Target{Agent: "echo"}))
	id := got(s.Create("", received(s.NewID()), Latest("chat/1")))
	same(t, "conversation", got(s.Conversation("chat/1")), Conversation{Chosen: Target{Agent: "echo"}, LastRun: id})
	must(t, s.Renew("chat/1"))
	same(t, "renewed", got(s.Conversation("chat/1")), Conversation{Generation: 1, Chosen: Target{Agent: "echo"}})
	for key, want := range map[string]agent.Session{"chat/1/echo": {}, "chat/10/echo": session, "chat/1-/echo": session} {
		same(t, key, got(s.Session(key)), want)
	}
}

func pairingsAndBindings(t *testing.T, s *Store) {
	request := Pairing{Sender: "alice", ReplyTo: run.Destination{Account: "bot"}, Code: "code", Expires: time.Now().Add(time.Hour)}
	same(t, "asked", got(s.AskPairing(request, 1)), true)
	same(t, "one too many", got(s.AskPairing(Pairing{Sender: "bob", ReplyTo: request.ReplyTo}, 1)), false)
	request.Approved, request.ApprovedBy = time.Now(), "owner"
	for _, first := range []bool{true, false} {
		same(t, "approved", got(s.ApprovePairing(request, run.Message{ID: "welcome"})), first)
	}
	same(t, "by", got(s.Pairing("bot", "alice")).ApprovedBy, "owner")
	same(t, "revoked", got(s.RevokePairing("bot", "alice")), true)
	same(t, "left", len(got(s.Pairings("bot"))), 0)

	ofChat, ofSender := Binding{"chat", "1", Target{Agent: "a"}, "chat"}, Binding{"sender", "alice", Target{Flow: "f"}, "fixed"}
	must(t, errors.Join(s.Bind("bot", ofSender), s.Bind("bot", Binding{Scope: "chat", ID: "1"}), s.Bind("bot", ofChat)))
	same(t, "bindings", got(s.Bindings("bot")), []Binding{ofChat, ofSender})
	same(t, "the chat's comes first", got(s.Binding("bot", "1", "alice")), ofChat)
	same(t, "unbound", got(s.Unbind("bot", "chat", "1")), true)
	same(t, "then the sender's", got(s.Binding("bot", "1", "alice")), ofSender)
}

func flowsHaveVersions(t *testing.T, s *Store) {
	program := Program{ID: "p", File: "f.yaml", Source: "steps: []", Uses: map[string]string{"other@0": "q"}}
	must(t, errors.Join(s.SaveProgram(program), s.SaveProgram(program)))
	same(t, "program", got(s.Program("p")), program)
	publish := func(name, program string) int {
		v, _, err := s.Publish(name, program)
		return got(v, err).Number
	}
	same(t, "numbers", []int{publish("a", "p"), publish("a", "p"), publish("a", "q"), publish("B", "p")}, []int{1, 1, 2, 1})
	if flows := got(s.Flows("", 10)); len(flows) != 2 || flows[0].Name != "B" || flows[1].Number != 2 {
		t.Errorf("flows: %+v", flows)
	}
	same(t, "an older version", got(s.Version("a", 1)).Program, "p")
	same(t, "versions", len(got(s.Versions("a", 0, 10))), 2)
	must(t, s.RemoveFlow("a"))
	refused(t, s.RemoveFlow("a"), run.ErrNotFound)
	same(t, "no number twice", publish("a", "p"), 3)
}

func aTickIsStoredOnce(t *testing.T, s *Store) {
	at := time.Now().Truncate(time.Second)
	must(t, s.SaveSchedules([]Schedule{{Name: "daily", Since: at}, {Name: "daily", Since: at, Paused: "why"}}))
	tick := Tick{Schedule: "daily", At: at, Outcome: Started}
	id := got(s.Create("", received(s.NewID()), tick))
	_, err := s.Create("", received(s.NewID()), tick)
	refused(t, err, run.ErrConflict)
	same(t, "runs", idsOf(s.Unfinished()), []string{id})
	must(t, s.SaveTicks([]Tick{{Schedule: "daily", At: at.Add(time.Second), Manual: true, Outcome: Refused, Reason: "no"}}))

	if all := got(s.Schedules()); len(all) != 1 || !all[0].LastTick.Equal(at) || all[0].Paused != "why" {
		t.Errorf("schedules: %+v", all)
	}
	if ticks := got(s.Ticks("daily", time.Time{}, 10)); len(ticks) != 2 || !ticks[0].Manual || ticks[1].Run != id || ticks[1].Status != run.Queued {
		t.Errorf("ticks: %+v", ticks)
	}
	same(t, "results", got(s.Results("daily", time.Time{}, 10))[0].Reason, "no")
	must(t, s.RemoveSchedule("daily"))
	same(t, "left", len(got(s.Schedules()))+rowsIn(t, s, "ticks"), 0)
}

func whatIsOldIsPruned(t *testing.T, s *Store) {
	must(t, errors.Join(s.SaveProgram(Program{ID: "in use"}), s.SaveProgram(Program{ID: "unused"}), s.SaveSchedules([]Schedule{{Name: "daily"}})))
	must(t, s.SaveTicks([]Tick{{Schedule: "daily", At: time.Now()}, {Schedule: "daily", At: time.Now().Add(time.Second)}}))
	reply := run.Message{ID: run.MessageID(s.NewID(), 1)}
	got(s.Reply("", reply))
	must(t, s.SaveDelivery(Delivery{Message: reply, State: Accepted, Ended: time.Now()}))
	for _, state := range []DeliveryState{"", Due, Held, Accepted, Dead} {
		chatRun(t, s, "in use", state)
	}
	must(t, errors.Join(s.Choose("idle/1", Target{Agent: "echo"}), s.SaveSession("idle/1/echo/0", agent.Session{ID: "old"})))
	must(t, s.write(func(t *tx) error { return Exchange{Session: "idle/1/echo/0"}.ride(t, "") }))
	p := pruner{store: s, removed: map[string]int{}}
	for _, rule := range append([]pruneRule{inboxRule}, retentionRules...) {
		must(t, p.apply(t.Context(), rule, time.Now().Add(day)))
	}
	for table, want := range map[string]int{"inbox": 0, "runs": 3, "steps": 3, "deliveries": 3, "programs": 1, "ticks": 1, "conversations": 0, "sessions": 0, "history": 0} {
		same(t, table, rowsIn(t, s, table), want)
	}
}

func anEarlierOwnerIsRefused(t *testing.T, s *Store) {
	change := received(s.NewID())
	_, err := s.Create("", change)
	must(t, err)
	claimed, err := s.Claim(change.Run.ID)
	must(t, err)
	if err := s.Commit(change); !errors.Is(err, ErrStale) {
		t.Errorf("got %v", err)
	}
	change.Run = claimed.Run
	must(t, s.Commit(change))
	if events, _ := s.Events(change.Run.ID, 0, 10); len(events) != 2 || events[1].Seq != 2 {
		t.Errorf("got %+v", events)
	}
}

func historyIsBounded(t *testing.T, s *Store) {
	add := func(count, size int) []agent.Exchange {
		must(t, s.write(func(t *tx) (err error) {
			for i := 0; err == nil && i < count; i++ {
				err = Exchange{"chat", agent.Exchange{Prompt: fmt.Sprint(i), Answer: strings.Repeat("x", size)}}.ride(t, "")
			}
			return err
		}))
		history, err := s.History("chat")
		must(t, err)
		return history
	}
	if got := add(MaxHistory+5, 1); len(got) != MaxHistory || got[0].Prompt != "5" {
		t.Errorf("got %v", got)
	}
	if got := add(3, MaxHistoryBytes*2/5); len(got) != 2 || got[1].Prompt != "2" {
		t.Errorf("got %d exchanges", len(got))
	}
}
