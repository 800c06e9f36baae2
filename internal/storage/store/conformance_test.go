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
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/postgres"
	"errand/internal/text/i18n"
)

// conformance lists the cases that both databases must pass. Together they run every query of the stores.
var conformance = map[string]func(*testing.T, *DB){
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
	conform := func(t *testing.T, open func(*testing.T) *DB) {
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
		conform(t, func(t *testing.T) *DB {
			s := open(t, t.TempDir())
			t.Cleanup(func() { must(t, s.Close()) })
			return s
		})
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		server := postgres.Start(t)
		conform(t, func(t *testing.T) *DB { return join(t, server.Database(), "a").DB })
	})
}

// mustGet returns value, and panics if err is set. It takes no testing.T, so that it can wrap a call.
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

// createTurn stores a new turn after applying the given inputs.
func create(s *DB, record run.Run, inputs ...run.Input) run.Change {
	record.ID, record.Agent = s.Runs.NewID(), "echo"
	core := run.New(record, nil, run.Env{Phrases: i18n.For("en")}, time.Now())
	for _, input := range inputs {
		got(0, core.Apply(input, time.Now()))
	}
	change, _ := core.Unsaved()
	got(s.Runs.Create("", change))
	return change
}

func fromChat(sender, conversation string) run.Origin {
	return run.Origin{Source: "chat", Sender: sender, Conversation: conversation, ReplyTo: &run.Destination{Channel: "phone", Account: "bot"}}
}

func aKeyStartsOneRun(t *testing.T, s *DB) {
	ids := make([]string, 20)
	var all sync.WaitGroup
	for i := range ids {
		all.Go(func() { ids[i] = got(s.Runs.Create("key", received(s.Runs.NewID()))) })
	}
	all.Wait()
	same(t, "runs", slices.Compact(ids), idsOf(s.Runs.ListUnfinished()))

	reply := run.Message{ID: run.MessageID(s.Runs.NewID(), 1), Text: "hello"}
	same(t, "a reply under a used key", got(s.Deliveries.Create("key", reply)), false)
	same(t, "a reply", got(s.Deliveries.Create("other", reply)), true)
	must(t, s.Inbox.Record("ignored"))
	for key, want := range map[string]bool{"key": true, "other": true, "ignored": true, "KEY": false} {
		_, known, err := s.Inbox.Lookup(key)
		same(t, key, got(known, err), want)
	}
	must(t, errors.Join(s.Inbox.SetBookmark("bot", "1"), s.Inbox.SetBookmark("bot", "2")))
	same(t, "bookmarks", got(s.Inbox.Bookmark("bot"))+got(s.Inbox.Bookmark("other")), "2")
}

func anyTextComesBack(t *testing.T, s *DB) {
	for _, text := range []string{"a\x00b", "\xff\xc3(", "\U0010ff00 \U0010ffff \ufffd", `?' $1 :key \x00`, strings.Repeat("好", 1<<20)} {
		change := received(s.Runs.NewID())
		change.Run.Prompt = text
		id := got(s.Runs.Create(fmt.Sprintf("%.100s", text), change))
		if back := got(s.Runs.Get(id)).Prompt; back != text {
			t.Errorf("%.100q came back as %.100q", text, back)
		}
	}
}

func runsAreListedAndSearched(t *testing.T, s *DB) {
	first := create(s, run.Run{Prompt: "100% Émile_said HELLO " + strings.Repeat("好", 300)}).Run.ID
	second := create(s, run.Run{Prompt: "hello"}, run.Cancel{}).Run.ID
	for filter, want := range map[RunFilter][]string{
		{}: {second, first}, {Status: run.Queued}: {first}, {Status: run.Cancelled}: {second}, {Status: run.Failed}: nil, {Status: run.Succeeded}: nil,
		{Search: "hEllo"}: {second, first}, {Search: "0% Émile_"}: {first}, {Search: "h_llo"}: nil, {Search: "émile"}: nil,
	} {
		same(t, fmt.Sprint(filter), idsOf(s.Runs.List(t.Context(), filter, "", 10)), want)
	}
	older := got(s.Runs.List(t.Context(), RunFilter{}, second, 10))
	same(t, "characters of a listed prompt", len([]rune(older[0].Prompt)), 200)
	same(t, "status", got(s.Runs.Status(second)), run.Cancelled)
	same(t, "steps", len(got(s.Runs.Steps(second, -1, 10))), 0)
	_, err := s.Runs.Get("none")
	refused(t, err, errs.ErrNotFound)

	change := received(first)
	change.Run.Prompt, change.Amended, change.RunChanged = "amended", true, true
	must(t, s.Runs.Commit(change))
	same(t, "prompt", got(s.Runs.Get(first)).Prompt, "amended")
	runs, _, err := s.Runs.Counts()
	same(t, "counts", got(runs, err), map[string]int{"queued": 1})
}

func peoplesRuns(t *testing.T, s *DB) {
	since, alice := time.Now(), identity.Person{Channel: "phone", Sender: "alice"}
	ended := create(s, run.Run{Origin: fromChat("alice", "chat/1")}, run.Cancel{}).Run.ID
	waiting := create(s, run.Run{Origin: fromChat("alice", "chat/2")}).Run.ID
	var own []string
	for _, conversation := range []string{"api/a", "api/a", "api/B", "api-not"} {
		own = append(own, create(s, run.Run{Origin: run.Origin{Source: "api", Conversation: conversation}}).Run.ID)
	}
	same(t, "last run", got(s.Runs.Last(alice, "chat/1")).ID, ended)
	same(t, "unfinished", idsOf(s.Runs.ListUnfinishedOf(alice)), []string{waiting})
	same(t, "runs today", got(s.Runs.CountSince(alice, since)), 2)
	same(t, "usage", got(s.Runs.Usage(t.Context(), since)), []domain.Usage{{Person: "owner", Agent: "echo", Runs: 4}, {Person: "phone/alice", Agent: "echo", Runs: 2}})
	same(t, "one person's usage", len(got(s.Runs.UsageOf(alice, since))), 1)
	same(t, "a conversation", idsOf(s.Runs.ListOfOwner("api/a", "", 10)), []string{own[1], own[0]})
	same(t, "conversations", idsOf(s.Runs.ListOwnerConversations("api", "", 10)), []string{own[2], own[1]})
	origins, _, err := s.Runs.FilesInUse()
	same(t, "origins", len(got(origins, err)), 5)
}

func aDeliverysLife(t *testing.T, s *DB) {
	live := create(s, run.Run{Origin: fromChat("alice", "chat/1")}).Messages[0]
	change := create(s, run.Run{Origin: fromChat("bob", "chat/2")}, run.Cancel{})
	due := change.Messages[len(change.Messages)-1]
	must(t, s.Deliveries.MarkUnattempted([]string{due.ID}))
	owed := got(s.Deliveries.ListPending())
	if len(owed) != 2 || owed[0].ID != live.ID || !owed[0].Live || owed[1].Text != due.Text || !owed[1].Progress.Idle {
		t.Fatalf("owed: %+v", owed)
	}
	same(t, "due", got(s.Deliveries.ListFailed(domain.DeliveryDue, "", 10))[0].ID, due.ID)
	_, err := s.Deliveries.Reopen(due.ID)
	refused(t, err, errs.ErrConflict)

	changed, stop := s.Events.Watch(due.ID)
	defer stop()
	must(t, s.Deliveries.Save(domain.Delivery{Message: due, State: domain.DeliveryHeld, Ended: time.Now(), Error: "why"}, trace.Event{Type: trace.Note}))
	<-changed
	events := got(s.Events.List(due.Run, int64(len(change.Events)), 10))
	same(t, "the event", events[0].Type, trace.Note)
	same(t, "troubled", got(s.Deliveries.ListFailed("", "", 10))[0].Error, "why")
	_, counts, err := s.Runs.Counts()
	same(t, "counts", got(counts, err), map[string]int{"live": 1, "held": 1})
	got(s.Deliveries.Reopen(due.ID))
	same(t, "reopened", got(s.Deliveries.ListOfRun(due.Run, "", 10))[0].State, domain.DeliveryDue)
}

func questionsOpenAndClose(t *testing.T, s *DB) {
	change := received(s.Runs.NewID())
	id := change.Run.ID
	change.Questions = []run.Question{{ID: id + "-q1", Run: id, Status: run.Open}, {ID: id + "-q2", Run: id, Status: run.Open}}
	got(s.Runs.Create("", change))
	change.Questions[0].Status = run.Allowed
	must(t, s.Runs.Commit(change))
	same(t, "answered", got(s.Runs.Question(id+"-q1")).Status, run.Allowed)
	for _, open := range [][]run.Question{got(s.Runs.OpenQuestions("", 10)), got(s.Runs.OpenQuestionsOf(id)), got(s.Runs.Claim(id)).Questions} {
		if len(open) != 1 || open[0].ID != id+"-q2" {
			t.Errorf("open: %+v", open)
		}
	}
}

func conversationsRemember(t *testing.T, s *DB) {
	session := agent.Session{ID: "s", Restorable: true}
	for _, key := range []string{"chat/1/echo", "chat/10/echo", "chat/1-/echo"} {
		must(t, s.Conversations.SaveSession(key, session))
	}
	must(t, s.Conversations.Choose("chat/1", domain.Target{Agent: "echo"}))
	id := got(s.Runs.Create("", received(s.Runs.NewID()), SetLastRun("chat/1")))
	same(t, "conversation", got(s.Conversations.Get("chat/1")), domain.Conversation{Chosen: domain.Target{Agent: "echo"}, LastRun: id})
	must(t, s.Conversations.Reset("chat/1"))
	same(t, "renewed", got(s.Conversations.Get("chat/1")), domain.Conversation{Generation: 1, Chosen: domain.Target{Agent: "echo"}})
	for key, want := range map[string]agent.Session{"chat/1/echo": {}, "chat/10/echo": session, "chat/1-/echo": session} {
		same(t, key, got(s.Conversations.Session(key)), want)
	}
}

func pairingsAndBindings(t *testing.T, s *DB) {
	request := domain.Pairing{Sender: "alice", ReplyTo: run.Destination{Account: "bot"}, Code: "code", Expires: time.Now().Add(time.Hour)}
	same(t, "asked", got(s.Senders.RequestPairing(request, 1)), true)
	same(t, "one too many", got(s.Senders.RequestPairing(domain.Pairing{Sender: "bob", ReplyTo: request.ReplyTo}, 1)), false)
	request.Approved, request.ApprovedBy = time.Now(), "owner"
	for _, first := range []bool{true, false} {
		same(t, "approved", got(s.Senders.ApprovePairing(request, run.Message{ID: "welcome"})), first)
	}
	same(t, "by", got(s.Senders.Pairing("bot", "alice")).ApprovedBy, "owner")
	same(t, "revoked", got(s.Senders.RevokePairing("bot", "alice")), true)
	same(t, "left", len(got(s.Senders.Pairings("bot"))), 0)

	ofChat, ofSender := domain.Binding{"chat", "1", domain.Target{Agent: "a"}, "chat"}, domain.Binding{"sender", "alice", domain.Target{Flow: "f"}, "fixed"}
	must(t, errors.Join(s.Senders.Bind("bot", ofSender), s.Senders.Bind("bot", domain.Binding{Scope: "chat", ID: "1"}), s.Senders.Bind("bot", ofChat)))
	same(t, "bindings", got(s.Senders.Bindings("bot")), []domain.Binding{ofChat, ofSender})
	same(t, "the chat's comes first", got(s.Senders.Binding("bot", "1", "alice")), ofChat)
	same(t, "unbound", got(s.Senders.Unbind("bot", "chat", "1")), true)
	same(t, "then the sender's", got(s.Senders.Binding("bot", "1", "alice")), ofSender)
}

func flowsHaveVersions(t *testing.T, s *DB) {
	program := domain.Program{ID: "p", File: "f.yaml", Source: "steps: []", Uses: map[string]string{"other@0": "q"}}
	must(t, errors.Join(s.Flows.SaveProgram(program), s.Flows.SaveProgram(program)))
	same(t, "program", got(s.Flows.Program("p")), program)
	publish := func(name, program string) int {
		v, _, err := s.Flows.Publish(name, program)
		return got(v, err).Number
	}
	same(t, "numbers", []int{publish("a", "p"), publish("a", "p"), publish("a", "q"), publish("B", "p")}, []int{1, 1, 2, 1})
	if flows := got(s.Flows.List("", 10)); len(flows) != 2 || flows[0].Name != "B" || flows[1].Number != 2 {
		t.Errorf("flows: %+v", flows)
	}
	same(t, "an older version", got(s.Flows.Version("a", 1)).Program, "p")
	same(t, "versions", len(got(s.Flows.Versions("a", 0, 10))), 2)
	must(t, s.Flows.Remove("a"))
	refused(t, s.Flows.Remove("a"), errs.ErrNotFound)
	same(t, "no number twice", publish("a", "p"), 3)
}

func aTickIsStoredOnce(t *testing.T, s *DB) {
	at := time.Now().Truncate(time.Second)
	must(t, s.Schedules.Save([]domain.Schedule{{Name: "daily", Since: at}, {Name: "daily", Since: at, Paused: "why"}}))
	tick := domain.Tick{Schedule: "daily", At: at, Outcome: domain.TickStarted}
	id := got(s.Runs.Create("", received(s.Runs.NewID()), RecordTick(tick)))
	_, err := s.Runs.Create("", received(s.Runs.NewID()), RecordTick(tick))
	refused(t, err, errs.ErrConflict)
	same(t, "runs", idsOf(s.Runs.ListUnfinished()), []string{id})
	must(t, s.Schedules.SaveTicks([]domain.Tick{{Schedule: "daily", At: at.Add(time.Second), Manual: true, Outcome: domain.TickRefused, Reason: "no"}}))

	if all := got(s.Schedules.List()); len(all) != 1 || !all[0].LastTick.Equal(at) || all[0].Paused != "why" {
		t.Errorf("schedules: %+v", all)
	}
	if ticks := got(s.Schedules.Ticks("daily", time.Time{}, 10)); len(ticks) != 2 || !ticks[0].Manual || ticks[1].Run != id || ticks[1].Status != run.Queued {
		t.Errorf("ticks: %+v", ticks)
	}
	same(t, "results", got(s.Schedules.Results("daily", time.Time{}, 10))[0].Reason, "no")
	must(t, s.Schedules.Remove("daily"))
	same(t, "left", len(got(s.Schedules.List()))+rowsIn(t, s, "ticks"), 0)
}

func whatIsOldIsPruned(t *testing.T, s *DB) {
	must(t, errors.Join(s.Flows.SaveProgram(domain.Program{ID: "in use"}), s.Flows.SaveProgram(domain.Program{ID: "unused"}), s.Schedules.Save([]domain.Schedule{{Name: "daily"}})))
	must(t, s.Schedules.SaveTicks([]domain.Tick{{Schedule: "daily", At: time.Now()}, {Schedule: "daily", At: time.Now().Add(time.Second)}}))
	reply := run.Message{ID: run.MessageID(s.Runs.NewID(), 1)}
	got(s.Deliveries.Create("", reply))
	must(t, s.Deliveries.Save(domain.Delivery{Message: reply, State: domain.DeliveryAccepted, Ended: time.Now()}))
	for _, state := range []domain.DeliveryState{"", domain.DeliveryDue, domain.DeliveryHeld, domain.DeliveryAccepted, domain.DeliveryDead} {
		chatRun(t, s, "in use", state)
	}
	must(t, errors.Join(s.Conversations.Choose("idle/1", domain.Target{Agent: "echo"}), s.Conversations.SaveSession("idle/1/echo/0", agent.Session{ID: "old"})))
	must(t, s.write(func(t *tx) error { return AppendHistory{Session: "idle/1/echo/0"}.apply(t, "") }))
	p := pruner{store: s, removed: map[string]int{}, active: map[string]bool{}}
	for _, rule := range append([]pruneRule{inboxRule}, retentionRules...) {
		must(t, p.apply(t.Context(), rule, time.Now().Add(day)))
	}
	for table, want := range map[string]int{"inbox": 0, "runs": 3, "steps": 3, "deliveries": 3, "programs": 1, "ticks": 1, "conversations": 0, "sessions": 0, "history": 0} {
		same(t, table, rowsIn(t, s, table), want)
	}
}

func anEarlierOwnerIsRefused(t *testing.T, s *DB) {
	change := received(s.Runs.NewID())
	_, err := s.Runs.Create("", change)
	must(t, err)
	claimed, err := s.Runs.Claim(change.Run.ID)
	must(t, err)
	if err := s.Runs.Commit(change); !errors.Is(err, ErrStale) {
		t.Errorf("got %v", err)
	}
	change.Run = claimed.Run
	must(t, s.Runs.Commit(change))
	if events, _ := s.Events.List(change.Run.ID, 0, 10); len(events) != 2 || events[1].Seq != 2 {
		t.Errorf("got %+v", events)
	}
}

func historyIsBounded(t *testing.T, s *DB) {
	add := func(count, size int) []agent.Exchange {
		must(t, s.write(func(t *tx) (err error) {
			for i := 0; err == nil && i < count; i++ {
				err = AppendHistory{"chat", agent.Exchange{Prompt: fmt.Sprint(i), Answer: strings.Repeat("x", size)}}.apply(t, "")
			}
			return err
		}))
		history, err := s.Conversations.History("chat")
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
