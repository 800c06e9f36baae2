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
	"errand/internal/config"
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
	"an earlier owner is refused":      testStaleCommitIsRefused,
	"a key starts one run":             testKeyStartsOneRun,
	"text round trip":                  testTextRoundTrip,
	"runs are listed":                  testListRuns,
	"runs are searched":                testSearch,
	"a search keeps to its filter":     testSearchFilters,
	"usage equals the sum of the runs": testUsage,
	"usage is read in pages":           testUsagePages,
	"an agent's spending":              testAgentSpending,
	"an answer is stored once":         testAnswerIsStoredOnce,
	"people's runs":                    testRunsByPerson,
	"delivery lifecycle":               testDeliveryLifecycle,
	"questions":                        testQuestions,
	"conversations":                    testConversations,
	"sessions":                         testSessions,
	"conversations in chats":           testChatConversations,
	"history is bounded":               testHistoryLimits,
	"pairings and bindings":            testPairingsAndBindings,
	"flows have versions":              testFlowVersions,
	"a tick is stored once":            testTickIsStoredOnce,
	"the audit log and its pruning":    testAuditAndPrunePeople,
	"a trigger's history":              testFirings,
	"a bot's values":                   testBotValues,
	"what is old is pruned":            testPrune,
	"a schedule's name is taken once":  testScheduleIsAddedOnce,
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
			s := openStore(t, t.TempDir())
			t.Cleanup(func() { must(t, s.Close()) })
			return s
		})
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		server := postgres.Start(t)
		conform(t, func(t *testing.T) *DB { return joinCluster(t, server.Database(), "a").DB })
	})
}

// mustGet returns value, and panics if err is set. It takes no testing.T, so that it can wrap a call.
func mustGet[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func assertEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func assertErrorIs(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got %v, want %v", err, kind)
	}
}

func idsOf(runs []run.Run, err error) (ids []string) {
	for _, r := range mustGet(runs, err) {
		ids = append(ids, r.ID)
	}
	return ids
}

// createTurn stores a new turn after applying the given inputs.
func createTurn(s *DB, record run.Run, inputs ...run.Input) run.Change {
	record.ID, record.Agent = s.Runs.NewID(), "echo"
	core := run.New(record, nil, run.Env{Phrases: i18n.For("en")}, time.Now())
	for _, input := range inputs {
		mustGet(0, core.Apply(input, time.Now()))
	}
	change, _ := core.Unsaved()
	mustGet(s.Runs.Create("", change))
	return change
}

func fromChat(sender, conversation string) run.Origin {
	return run.Origin{Source: "chat", Sender: sender, Conversation: conversation, ReplyTo: &run.Destination{Channel: "phone", Account: "bot"}}
}

func testKeyStartsOneRun(t *testing.T, s *DB) {
	ids := make([]string, 20)
	var all sync.WaitGroup
	for i := range ids {
		all.Go(func() { ids[i] = mustGet(s.Runs.Create("key", newChange(s.Runs.NewID()))) })
	}
	all.Wait()
	assertEqual(t, "runs", slices.Compact(ids), idsOf(s.Runs.ListUnfinished()))

	reply := run.Message{ID: run.MessageID(s.Runs.NewID(), 1), Text: "hello"}
	assertEqual(t, "a reply under a used key", mustGet(s.Deliveries.Create("key", reply)), false)
	assertEqual(t, "a reply", mustGet(s.Deliveries.Create("other", reply)), true)
	must(t, s.Inbox.Record("ignored"))
	for key, want := range map[string]bool{"key": true, "other": true, "ignored": true, "KEY": false} {
		_, known, err := s.Inbox.Lookup(key)
		assertEqual(t, key, mustGet(known, err), want)
	}
	must(t, errors.Join(s.Inbox.SetBookmark("bot", "1"), s.Inbox.SetBookmark("bot", "2")))
	assertEqual(t, "bookmarks", mustGet(s.Inbox.Bookmark("bot"))+mustGet(s.Inbox.Bookmark("other")), "2")
}

func testTextRoundTrip(t *testing.T, s *DB) {
	for _, text := range []string{"a\x00b", "\xff\xc3(", "\U0010ff00 \U0010ffff \ufffd", `$1' $1 :key \x00`, strings.Repeat("好", 1<<20)} {
		change := newChange(s.Runs.NewID())
		change.Run.Prompt = text
		id := mustGet(s.Runs.Create(fmt.Sprintf("%.100s", text), change))
		if back := mustGet(s.Runs.Get(id)).Prompt; back != text {
			t.Errorf("%.100q came back as %.100q", text, back)
		}
	}
}

func testListRuns(t *testing.T, s *DB) {
	first := createTurn(s, run.Run{Prompt: strings.Repeat("好", 300)}).Run.ID
	second := createTurn(s, run.Run{Prompt: "hello"}, run.Cancel{}).Run.ID
	for status, want := range map[run.Status][]string{"": {second, first}, run.Queued: {first}, run.Cancelled: {second}, run.Failed: nil, run.Succeeded: nil} {
		assertEqual(t, string(status), idsOf(s.Runs.List(t.Context(), RunFilter{identity.Owner().Scope(), status}, "", 10)), want)
	}
	older := mustGet(s.Runs.List(t.Context(), RunFilter{Scope: identity.Owner().Scope()}, second, 10))
	assertEqual(t, "characters of a listed prompt", len([]rune(older[0].Prompt)), 200)
	assertEqual(t, "status", mustGet(s.Runs.Status(second)), run.Cancelled)
	assertEqual(t, "steps", len(mustGet(s.Runs.Steps(second, -1, 10))), 0)
	_, err := s.Runs.Get("none")
	assertErrorIs(t, err, errs.ErrNotFound)

	change := newChange(first)
	change.Run.Prompt, change.Amended, change.RunChanged = "amended", true, true
	must(t, s.Runs.Commit(change))
	assertEqual(t, "prompt", mustGet(s.Runs.Get(first)).Prompt, "amended")
	runs, _, err := s.Runs.Counts()
	assertEqual(t, "counts", mustGet(runs, err), map[string]int{"queued": 1})
}

// answer returns the inputs that make a turn succeed with a text.
func answer(text string) []run.Input {
	return []run.Input{run.Dispatch{}, run.Dispatch{Path: "turn"}, run.Finish{Attempt: run.Attempt{Path: "turn", Serial: 1}, Output: []byte(toJSON(text))}}
}

func testAnswerIsStoredOnce(t *testing.T, s *DB) {
	id := createTurn(s, run.Run{}, answer("Forty-two.")...).Run.ID
	assertEqual(t, "the run's output", string(mustGet(s.Runs.Get(id)).Output), `"Forty-two."`)
	assertEqual(t, "the step's output", string(mustGet(s.Runs.Steps(id, 0, 10))[0].Output), `"Forty-two."`)
	assertEqual(t, "copies", countRows(t, s, `steps WHERE output LIKE '%Forty%'`), 0)
}

func testRunsByPerson(t *testing.T, s *DB) {
	since, alice := time.Now(), identity.Person{Channel: "phone", Sender: "alice"}
	ended := createTurn(s, run.Run{Origin: fromChat("alice", "chat/1")}, run.Cancel{}).Run.ID
	waiting := createTurn(s, run.Run{Origin: fromChat("alice", "chat/2")}).Run.ID
	var own []string
	for _, conversation := range []string{"api/a", "api/a", "api/B", "api-not"} {
		own = append(own, createTurn(s, run.Run{Origin: run.Origin{Source: "api", Conversation: conversation}}).Run.ID)
	}
	assertEqual(t, "last run", mustGet(s.Runs.Last(alice, "chat/1")).ID, ended)
	assertEqual(t, "unfinished", idsOf(s.Runs.ListUnfinishedOf(alice)), []string{waiting})
	assertEqual(t, "runs today", mustGet(s.Runs.CountSince(alice, since)), 2)
	assertEqual(t, "a conversation", idsOf(s.Runs.ListInConversation(identity.Scope{People: []identity.Person{identity.Owner().Person}}, "api/a", "", 10)), []string{own[1], own[0]})
	assertEqual(t, "conversations", idsOf(s.Runs.ListConversations(identity.Owner().Person, "api", "", 10)), []string{own[2], own[1]})
	assertEqual(t, "runs under a key", idsOf(s.Runs.ListUnder(identity.Owner().Person, "api", 10)), []string{own[2], own[1], own[0]})
	assertEqual(t, "runs with a key", idsOf(s.Runs.ListUnder(identity.Owner().Person, "api/a", 10)), []string{own[1], own[0]})
	assertEqual(t, "the outline's first step", mustGet(s.Runs.Outline(ended, 10))[0].Kind, run.Block)
	origins, _, err := s.Runs.FilesInUse()
	assertEqual(t, "origins", len(mustGet(origins, err)), 5)
}

func testDeliveryLifecycle(t *testing.T, s *DB) {
	live := createTurn(s, run.Run{Origin: fromChat("alice", "chat/1")}).Messages[0]
	change := createTurn(s, run.Run{Origin: fromChat("bob", "chat/2")}, run.Cancel{})
	due := change.Messages[len(change.Messages)-1]
	must(t, s.Deliveries.MarkUnattempted([]string{due.ID}))
	pending := mustGet(s.Deliveries.ListPending())
	if len(pending) != 2 || pending[0].ID != live.ID || !pending[0].Live || pending[1].Text != due.Text || !pending[1].Progress.Idle {
		t.Fatalf("pending: %+v", pending)
	}
	assertEqual(t, "due", mustGet(s.Deliveries.ListFailed(domain.DeliveryDue, "", 10))[0].ID, due.ID)
	_, err := s.Deliveries.Reopen(due.ID)
	assertErrorIs(t, err, errs.ErrConflict)

	changed, stop := s.Events.Watch(due.ID)
	defer stop()
	must(t, s.Deliveries.Save(domain.Delivery{Message: due, State: domain.DeliveryHeld, Ended: time.Now(), Error: "why"}, trace.Event{Type: trace.Note}))
	<-changed
	events := mustGet(s.Events.List(due.Run, int64(len(change.Events)), 10))
	assertEqual(t, "the event", events[0].Type, trace.Note)
	assertEqual(t, "failed", mustGet(s.Deliveries.ListFailed("", "", 10))[0].Error, "why")
	_, counts, err := s.Runs.Counts()
	assertEqual(t, "counts", mustGet(counts, err), map[string]int{"live": 1, "held": 1})
	mustGet(s.Deliveries.Reopen(due.ID))
	assertEqual(t, "reopened", mustGet(s.Deliveries.ListOfRun(due.Run, "", 10))[0].State, domain.DeliveryDue)
}

func testQuestions(t *testing.T, s *DB) {
	change := newChange(s.Runs.NewID())
	id := change.Run.ID
	change.Questions = []run.Question{{ID: id + "-q1", Run: id, Status: run.Open}, {ID: id + "-q2", Run: id, Status: run.Open}}
	mustGet(s.Runs.Create("", change))
	change.Questions[0].Status = run.Allowed
	must(t, s.Runs.Commit(change))
	assertEqual(t, "answered", mustGet(s.Runs.Question(id+"-q1")).Status, run.Allowed)
	for _, open := range [][]run.Question{mustGet(s.Runs.OpenQuestions("", 10)), mustGet(s.Runs.OpenQuestionsOf(id)), mustGet(s.Runs.Claim(id)).Questions} {
		if len(open) != 1 || open[0].ID != id+"-q2" {
			t.Errorf("open: %+v", open)
		}
	}
}

func testConversations(t *testing.T, s *DB) {
	session := agent.Session{ID: "s", Restorable: true}
	for _, key := range []string{"chat/1/echo", "chat/10/echo", "chat/1-/echo"} {
		must(t, s.Conversations.SaveSession(key, session))
	}
	must(t, s.Conversations.Choose("chat/1", domain.Target{Agent: "echo"}))
	id := mustGet(s.Runs.Create("", newChange(s.Runs.NewID()), SetLastRun("chat/1")))
	assertEqual(t, "conversation", mustGet(s.Conversations.Get("chat/1")), domain.Conversation{Chosen: domain.Target{Agent: "echo"}, LastRun: id})
	mustGet(s.Conversations.Reset("chat/1"))
	assertEqual(t, "after a reset", mustGet(s.Conversations.Get("chat/1")), domain.Conversation{Generation: 1, Chosen: domain.Target{Agent: "echo"}})
	for key, want := range map[string]agent.Session{"chat/1/echo": session, "chat/2/echo": {}, "chat/10/echo": session, "chat/1-/echo": session} {
		assertEqual(t, key, mustGet(s.Conversations.Session(key)), want)
	}
}

func testPairingsAndBindings(t *testing.T, s *DB) {
	request := domain.Pairing{Sender: "alice", ReplyTo: run.Destination{Account: "bot"}, Code: "code", Expires: time.Now().Add(time.Hour)}
	assertEqual(t, "asked", mustGet(s.Senders.RequestPairing(request, 1)), true)
	assertEqual(t, "one too many", mustGet(s.Senders.RequestPairing(domain.Pairing{Sender: "bob", ReplyTo: request.ReplyTo}, 1)), false)
	request.Approved, request.ApprovedBy = time.Now(), "owner"
	for _, first := range []bool{true, false} {
		assertEqual(t, "approved", mustGet(s.Senders.ApprovePairing(request, run.Message{ID: "welcome"})), first)
	}
	assertEqual(t, "by", mustGet(s.Senders.Pairing("bot", "alice")).ApprovedBy, "owner")
	assertEqual(t, "revoked", mustGet(s.Senders.RevokePairing("bot", "alice")), true)
	assertEqual(t, "left", len(mustGet(s.Senders.Pairings("bot"))), 0)

	ofChat := domain.Binding{Scope: "chat", ID: "1", Target: domain.Target{Agent: "a"}, Session: "chat"}
	ofSender := domain.Binding{Scope: "sender", ID: "alice", Target: domain.Target{Flow: "f"}, Session: "fixed"}
	must(t, errors.Join(s.Senders.Bind("bot", ofSender), s.Senders.Bind("bot", domain.Binding{Scope: "chat", ID: "1"}), s.Senders.Bind("bot", ofChat)))
	assertEqual(t, "bindings", mustGet(s.Senders.Bindings("bot")), []domain.Binding{ofChat, ofSender})
	assertEqual(t, "the chat's comes first", mustGet(s.Senders.Binding("bot", "1", "alice")), ofChat)
	assertEqual(t, "unbound", mustGet(s.Senders.Unbind("bot", "chat", "1")), true)
	assertEqual(t, "then the sender's", mustGet(s.Senders.Binding("bot", "1", "alice")), ofSender)
}

func testFlowVersions(t *testing.T, s *DB) {
	program := domain.Program{ID: "p", File: "f.yaml", Source: "steps: []", Uses: map[string]string{"other@0": "q"}}
	must(t, errors.Join(s.Flows.SaveProgram(program), s.Flows.SaveProgram(program)))
	assertEqual(t, "program", mustGet(s.Flows.Program("p")), program)
	publish := func(name, program string) int {
		v, _, err := s.Flows.Publish(name, program)
		return mustGet(v, err).Number
	}
	assertEqual(t, "numbers", []int{publish("a", "p"), publish("a", "p"), publish("a", "q"), publish("B", "p")}, []int{1, 1, 2, 1})
	if flows := mustGet(s.Flows.List("", 10)); len(flows) != 2 || flows[0].Name != "B" || flows[1].Number != 2 {
		t.Errorf("flows: %+v", flows)
	}
	assertEqual(t, "an older version", mustGet(s.Flows.Version("a", 1)).Program, "p")
	assertEqual(t, "versions", len(mustGet(s.Flows.Versions("a", 0, 10))), 2)
	must(t, s.Flows.Remove("a"))
	assertErrorIs(t, s.Flows.Remove("a"), errs.ErrNotFound)
	assertEqual(t, "no number twice", publish("a", "p"), 3)
}

// Each node checks its own copy of the schedules, which may be out of date.
func testScheduleIsAddedOnce(t *testing.T, s *DB) {
	of := func(owner string) domain.Schedule {
		return domain.Schedule{Name: "daily", ScheduleDefinition: domain.ScheduleDefinition{Spec: &config.Schedule{}, Owner: owner}}
	}
	must(t, s.Schedules.Save([]domain.Schedule{{Name: "daily"}})) // from an earlier config
	must(t, s.Schedules.SaveTicks([]domain.Tick{{Schedule: "daily", At: time.Now()}}))
	assertEqual(t, "added", []bool{mustGet(s.Schedules.Add(of("ann"))), mustGet(s.Schedules.Add(of("bob")))}, []bool{true, false})
	assertEqual(t, "the owner", mustGet(s.Schedules.List())[0].Owner, "ann")
	assertEqual(t, "the earlier ticks", countRows(t, s, "ticks"), 0)

	paused := of("ann")
	paused.Paused = "why"
	must(t, s.Schedules.Save([]domain.Schedule{paused}))
	assertEqual(t, "paused", mustGet(s.Schedules.List())[0].Paused, "why")

	edited := of("ann")
	edited.Spec.Prompt, edited.Revision = "new", "second"
	must(t, s.Schedules.Replace(edited, "", true))
	assertErrorIs(t, s.Schedules.Replace(of("ann"), "", false), errs.ErrConflict)
	assertErrorIs(t, s.Schedules.Save([]domain.Schedule{paused}), errs.ErrConflict)
	stored := mustGet(s.Schedules.List())[0]
	assertEqual(t, "after an edit", stored.Spec.Prompt+" "+stored.Paused, "new why")

	must(t, s.Schedules.Remove("daily"))
	assertErrorIs(t, s.Schedules.Save([]domain.Schedule{paused}), errs.ErrNotFound)
	assertEqual(t, "schedules after a late pause", countRows(t, s, "schedules"), 0)
}

func testTickIsStoredOnce(t *testing.T, s *DB) {
	at := time.Now().Truncate(time.Second)
	must(t, s.Schedules.Save([]domain.Schedule{{Name: "daily", Since: at}, {Name: "daily", Since: at, Paused: "why"}}))
	tick := domain.Tick{Schedule: "daily", At: at, Outcome: domain.TickStarted}
	id := mustGet(s.Runs.Create("", newChange(s.Runs.NewID()), RecordTick(tick)))
	_, err := s.Runs.Create("", newChange(s.Runs.NewID()), RecordTick(tick))
	assertErrorIs(t, err, errs.ErrConflict)
	assertEqual(t, "runs", idsOf(s.Runs.ListUnfinished()), []string{id})
	must(t, s.Schedules.SaveTicks([]domain.Tick{{Schedule: "daily", At: at.Add(time.Second), Manual: true, Outcome: domain.TickRefused, Reason: "no"}}))

	if all := mustGet(s.Schedules.List()); len(all) != 1 || !all[0].LastTick.Equal(at) || all[0].Paused != "why" {
		t.Errorf("schedules: %+v", all)
	}
	if ticks := mustGet(s.Schedules.Ticks("daily", time.Time{}, 10)); len(ticks) != 2 || !ticks[0].Manual || ticks[1].Run != id || ticks[1].Status != run.Queued {
		t.Errorf("ticks: %+v", ticks)
	}
	assertEqual(t, "results", mustGet(s.Schedules.Results("daily", time.Time{}, 10))[0].Reason, "no")
	must(t, s.Schedules.Rewind(domain.Schedule{Name: "daily", Since: at}))
	assertEqual(t, "ticks after a rewind", countRows(t, s, "ticks"), 1)
	must(t, s.Schedules.Remove("daily"))
	assertEqual(t, "left", len(mustGet(s.Schedules.List()))+countRows(t, s, "ticks"), 0)
}

func testPrune(t *testing.T, s *DB) {
	must(t, errors.Join(s.Flows.SaveProgram(domain.Program{ID: "in use"}), s.Flows.SaveProgram(domain.Program{ID: "unused"}), s.Schedules.Save([]domain.Schedule{{Name: "daily"}})))
	must(t, s.Schedules.SaveTicks([]domain.Tick{{Schedule: "daily", At: time.Now()}, {Schedule: "daily", At: time.Now().Add(time.Second)}}))
	reply := run.Message{ID: run.MessageID(s.Runs.NewID(), 1)}
	mustGet(s.Deliveries.Create("", reply))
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
		assertEqual(t, table, countRows(t, s, table), want)
	}
}

func testStaleCommitIsRefused(t *testing.T, s *DB) {
	change := newChange(s.Runs.NewID())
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

func testHistoryLimits(t *testing.T, s *DB) {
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
