package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/postgres"
)

func joinOptions(t *testing.T, url, name string) JoinOptions {
	return JoinOptions{URL: url, Dir: t.TempDir(), Name: name, Serving: true, Lease: time.Hour, Committed: func([]Change) {}}
}

func joinCluster(t *testing.T, url, name string) *Cluster {
	t.Helper()
	s, err := Join(joinOptions(t, url, name))
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func expireLease(t *testing.T, by, node *Cluster) {
	must(t, by.pg.exec(`UPDATE nodes SET expires = now() - interval '1 second' WHERE id = $1`, node.ID))
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	server := postgres.Start(t)
	for name, test := range map[string]func(t *testing.T, server *postgres.Server, url string){
		"nodes start together":                   testConcurrentJoin,
		"a name has one node":                    testNodeNamesAreUnique,
		"an evicted node stores nothing":         testEvictedNodeCannotWrite,
		"an interrupted commit happens once":     testInterruptedCommitHappensOnce,
		"event numbers across nodes":             testEventNumbersAcrossNodes,
		"a bot's values across nodes":            testBotValuesAcrossNodes,
		"calls wait for the database":            testCallsWaitForTheDatabase,
		"an import is complete and happens once": testImport,
		"spending survives the upgrade":          testSpendingSurvivesTheUpgrade,
		"nodes count each run once":              testNodesIndexEachRunOnce,
		"a slow query fails":                     testSlowQueryFails,
		"a query ends with its caller":           testQueryEndsWithItsCaller,
		"a lock has one node":                    testLocks,
		"other nodes hear of commits":            testNotifications,
		"a newer database is refused":            testNewerDatabaseIsRefused,
	} {
		t.Run(name, func(t *testing.T) { test(t, server, server.Database()) })
	}
}

func testConcurrentJoin(t *testing.T, _ *postgres.Server, url string) {
	tokens := make([]string, 5)
	var all sync.WaitGroup
	for i := range tokens {
		all.Go(func() {
			s := mustGet(Join(joinOptions(t, url, fmt.Sprint(i))))
			defer s.Close()
			tokens[i] = mustGet(s.Token(fmt.Sprint("token ", i)))
		})
	}
	all.Wait()
	for _, token := range tokens {
		assertEqual(t, "token", token, tokens[0])
	}
}

func testNodeNamesAreUnique(t *testing.T, _ *postgres.Server, url string) {
	first := joinOptions(t, url, "a")
	crashed := mustGet(Join(first))
	must(t, crashed.Close())
	_, err := Join(joinOptions(t, url, "a"))
	assertErrorIs(t, err, ErrNameTaken)

	again := mustGet(Join(first)) // from the same directory
	defer again.Close()
	expireLease(t, again, again)
	elsewhere := joinCluster(t, url, "a")
	if nodes := mustGet(elsewhere.Nodes()); len(nodes) != 1 || nodes[0].ID != elsewhere.ID {
		t.Errorf("nodes: %+v", nodes)
	}
}

func testEvictedNodeCannotWrite(t *testing.T, _ *postgres.Server, url string) {
	frozen, other := joinCluster(t, url, "a"), joinCluster(t, url, "b")
	inside, thaw, result := make(chan struct{}), make(chan struct{}), make(chan error)
	enter := sync.OnceFunc(func() { close(inside) }) // the write is tried again after its connection is ended
	go func() {
		result <- frozen.write(func(t *tx) error {
			_, err := t.recordKey("key", "run")
			enter()
			<-thaw
			return err
		})
	}()
	<-inside
	expireLease(t, other, frozen)
	must(t, other.EvictExpired())
	close(thaw)
	assertErrorIs(t, <-result, ErrEvicted)
	assertErrorIs(t, frozen.RenewLease(0), ErrEvicted)
	assertEqual(t, "keys", countRows(t, other.DB, "inbox"), 0)
}

func testInterruptedCommitHappensOnce(t *testing.T, server *postgres.Server, url string) {
	wire := server.StartProxy(url)
	s := joinCluster(t, wire.URL, "a")
	for _, arrives := range []bool{true, false} {
		wire.CutAt("COMMIT\x00", arrives)
		must(t, s.Events.Add("run", trace.Event{Type: trace.Note}))
		assertEqual(t, "it was cut", wire.HasCut(), true)
	}
	assertEqual(t, "events", countRows(t, s.DB, "events"), 2)
}

func testEventNumbersAcrossNodes(t *testing.T, _ *postgres.Server, url string) {
	var all sync.WaitGroup
	nodes := []*Cluster{joinCluster(t, url, "a"), joinCluster(t, url, "b")}
	for i := range 200 { // the batches lock the runs in any order
		all.Go(func() { mustGet(0, nodes[i%2].Events.Add(fmt.Sprint(i%5), trace.Event{Type: trace.Note})) })
	}
	all.Wait()
	for id := range 5 {
		events := mustGet(nodes[0].Events.List(fmt.Sprint(id), 0, 100))
		assertEqual(t, "events", []int{len(events), int(events[len(events)-1].Seq)}, []int{40, 40})
	}
}

func testCallsWaitForTheDatabase(t *testing.T, server *postgres.Server, url string) {
	waiting, abandoned := joinCluster(t, url, "a"), joinCluster(t, url, "b")
	must(t, waiting.Inbox.SetBookmark("bot", "confirmed"))
	server.Crash()
	results := map[*Cluster]chan error{waiting: make(chan error), abandoned: make(chan error)}
	for s, result := range results {
		go func() { result <- s.Inbox.Record(s.ID) }()
		for s.Fault() == nil {
			time.Sleep(retryDelay) // Fault has no signal to wait on
		}
	}
	_, err := Join(joinOptions(t, url, "c"))
	assertErrorIs(t, err, ErrUnreachable)
	abandoned.Abandon()
	assertErrorIs(t, <-results[abandoned], ErrEvicted)
	server.Resume()
	must(t, errors.Join(<-results[waiting], waiting.Fault()))
	assertEqual(t, "bookmark", mustGet(waiting.Inbox.Bookmark("bot")), "confirmed")
	assertEqual(t, "keys", countRows(t, waiting.DB, "inbox"), 1)
}

func testImport(t *testing.T, _ *postgres.Server, url string) {
	from := joinOptions(t, url, "a")
	local := openStore(t, from.Dir)
	for _, fill := range []func(*testing.T, *DB){testDeliveryLifecycle, testQuestions, testConversations, testHistoryLimits, testFlowVersions, testTextRoundTrip} {
		fill(t, local)
	}
	must(t, local.Schedules.SaveTicks([]domain.Tick{{Schedule: "daily", At: time.Now(), Manual: true}}))
	ended := createTurn(local, run.Run{}, answer("Forty-two.")...).Run.ID
	indexAll(t, local)
	must(t, local.Close())
	if _, err := Join(from); err == nil || !strings.Contains(err.Error(), "errand migrate") {
		t.Errorf("before the import: %v", err)
	}

	local = openStore(t, from.Dir)
	defer local.Close()
	path := filepath.Join(from.Dir, "report.bin")
	files := map[string]string{"kept/1": path}
	_, err := Import(t.Context(), local, url, "token", files)
	assertErrorIs(t, err, fs.ErrNotExist)
	must(t, os.WriteFile(path, []byte("\x00\xff"), 0o600))
	counts := mustGet(Import(t.Context(), local, url, "token", files))
	_, err = Import(t.Context(), local, url, "token", files)
	assertErrorIs(t, err, errs.ErrConflict)

	shared := joinCluster(t, url, "b")
	for table, count := range counts {
		assertEqual(t, table, countRows(t, shared.DB, table), int(count))
	}
	for _, id := range idsOf(local.Runs.ListUnfinished()) {
		assertEqual(t, "a run", mustGet(shared.Runs.Claim(id)), mustGet(local.Runs.Claim(id)))
	}
	indexAll(t, shared.DB)
	assertEqual(t, "a search", find(t, shared.DB, everyone, "forty"), []string{ended})
	all := UsageQuery{Scope: everyone.Scope, Name: identity.Person.String}
	assertEqual(t, "usage", mustGet(shared.Runs.Usage(t.Context(), all)), mustGet(local.Runs.Usage(t.Context(), all)))
	assertEqual(t, "pending", mustGet(shared.Deliveries.ListPending()), mustGet(local.Deliveries.ListPending()))
	assertEqual(t, "ticks", mustGet(shared.Schedules.Ticks("daily", time.Time{}, 9)), mustGet(local.Schedules.Ticks("daily", time.Time{}, 9)))
	assertEqual(t, "token", mustGet(shared.Token("another")), "token")
	name, content, err := shared.Files.Get("kept/1")
	assertEqual(t, "the file", mustGet(name+string(content), err), "report.bin\x00\xff")

	assertEqual(t, "their size", mustGet(shared.Files.Size()), int64(2))

	for _, keep := range [][]string{{"kept/1"}, nil} {
		must(t, shared.Files.Prune(time.Now(), keep))
		assertEqual(t, "files", countRows(t, shared.DB, "files"), len(keep))
	}
}

func testNewerDatabaseIsRefused(t *testing.T, _ *postgres.Server, url string) {
	must(t, joinCluster(t, url, "a").pg.exec(`INSERT INTO migrations (version_id, is_applied) VALUES (9999, TRUE)`))
	if _, err := Join(joinOptions(t, url, "b")); err == nil || !strings.Contains(err.Error(), "upgrade Errand") {
		t.Errorf("got %v", err)
	}
}

func testSlowQueryFails(t *testing.T, _ *postgres.Server, url string) {
	s := joinCluster(t, url, "a")
	s.pg.queryTimeout = 50 * time.Millisecond
	assertErrorIs(t, s.pg.exec(`SELECT pg_sleep(3600)`), errQueryTimeout)
	if err := s.exec(`SELECT pg_sleep(3600)`); err == nil || !strings.Contains(err.Error(), "timeout") {
		t.Errorf("a slow write: %v", err)
	}
	s.pg.queryTimeout = time.Minute
	must(t, errors.Join(s.Inbox.Record("key"), s.Fault()))
}

func testQueryEndsWithItsCaller(t *testing.T, server *postgres.Server, url string) {
	s := joinCluster(t, url, "a")
	locker := mustGet(s.pg.dial())
	defer locker.Close(t.Context())
	mustGet(locker.Exec(t.Context(), `BEGIN; LOCK TABLE runs`))
	awaitBlocked := func(count string) {
		for server.SQL(url, `SELECT count(*) FROM pg_locks WHERE NOT granted`) != count {
			time.Sleep(retryDelay) // the server has no signal to wait on
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := s.Runs.Usage(ctx, UsageQuery{Scope: everyone.Scope})
		result <- err
	}()
	awaitBlocked("1")
	cancel()
	assertErrorIs(t, <-result, context.Canceled)
	awaitBlocked("0")
}

func testLocks(t *testing.T, _ *postgres.Server, url string) {
	a, b := joinCluster(t, url, "a"), joinCluster(t, url, "b")
	try := func(nodes ...*Cluster) (locked []bool) {
		for _, s := range nodes {
			locked = append(locked, mustGet(s.TryLock("bot")))
		}
		return locked
	}
	assertEqual(t, "at first", try(a, b, a), []bool{true, false, true})
	must(t, b.Unlock("bot"))
	must(t, b.endConnections(a.ID))
	assertEqual(t, "after another node's unlock and a broken connection", try(b, a), []bool{false, true})
	must(t, a.Unlock("bot"))
	assertEqual(t, "after an unlock", try(b, a), []bool{true, false})
	expireLease(t, a, b)
	must(t, a.EvictExpired())
	assertEqual(t, "after an eviction", try(b, a), []bool{false, true})
}

func testNotifications(t *testing.T, _ *postgres.Server, url string) {
	a, b := joinCluster(t, url, "a"), joinCluster(t, url, "b")
	connected, heard := make(chan struct{}, 9), make(chan Change, 9)
	go b.Listen(func() { connected <- struct{}{} }, func(c Change) { heard <- c })
	<-connected

	must(t, b.Apply(Change{QueueWoken, "its own"}))
	assertErrorIs(t, a.write(func(t *tx) error { t.announce(QueueWoken, "rolled back"); return ErrStale }), ErrStale)
	odd := Change{QueueWoken, "api/two words \x00\xff 好"}
	must(t, a.Apply(odd))
	assertEqual(t, "the first change", <-heard, odd)

	must(t, a.endConnections(b.ID))
	<-connected
	changed, stop := b.Events.Watch("run")
	defer stop()
	must(t, a.Events.Add("run", trace.Event{Type: trace.Note}))
	<-changed
	assertEqual(t, "after a reconnect", <-heard, Change{Watched, "run"})
}

func TestEscapeRoundTrip(t *testing.T) {
	chunks := []string{"a", "好", "\x00", "\xf4", "\x8f", "\xbc", "\xbf", "\U0010ff41", "\U0010f000", "\ufffd"}
	for n := range 10_000 { // every sequence of four
		text := chunks[n%10] + chunks[n/10%10] + chunks[n/100%10] + chunks[n/1000]
		if escaped := escapeUnstorableBytes(text); unescape(escaped) != text || strings.ToValidUTF8(escaped, "") != escaped || strings.Contains(escaped, "\x00") {
			t.Fatalf("%q became %q, and then %q", text, escaped, unescape(escaped))
		}
	}
}
