package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/postgres"
)

func joining(t *testing.T, url, name string) JoinOptions {
	return JoinOptions{URL: url, Dir: t.TempDir(), Name: name, Serving: true, Lease: time.Hour, Committed: func([]string) {}}
}

func join(t *testing.T, url, name string) *Cluster {
	t.Helper()
	s, err := Join(joining(t, url, name))
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func expire(t *testing.T, by, node *Cluster) {
	must(t, by.pg.do(`UPDATE nodes SET expires = now() - interval '1 second' WHERE id = ?`, node.ID))
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	server := postgres.Start(t)
	for name, test := range map[string]func(t *testing.T, server *postgres.Server, url string){
		"nodes start together":                 nodesStartTogether,
		"a name has one node":                  aNameHasOneNode,
		"an evicted node stores nothing":       anEvictedNodeStoresNothing,
		"a cut commit happens once":            aCutCommitHappensOnce,
		"nodes number a trace together":        nodesNumberATraceTogether,
		"a duty has one holder":                aDutyHasOneHolder,
		"signals arrive whole and in order":    signalsArriveWholeAndInOrder,
		"calls wait for the database":          callsWaitForTheDatabase,
		"an import is whole, and happens once": anImportIsWhole,
		"a newer database is refused":          aNewerDatabaseIsRefused,
	} {
		t.Run(name, func(t *testing.T) { test(t, server, server.Database()) })
	}
}

func nodesStartTogether(t *testing.T, _ *postgres.Server, url string) {
	tokens := make([]string, 5)
	var all sync.WaitGroup
	for i := range tokens {
		all.Go(func() {
			s := got(Join(joining(t, url, fmt.Sprint(i))))
			defer s.Close()
			tokens[i] = got(s.Token(fmt.Sprint("token ", i)))
		})
	}
	all.Wait()
	for _, token := range tokens {
		same(t, "token", token, tokens[0])
	}
}

func aNameHasOneNode(t *testing.T, _ *postgres.Server, url string) {
	first := joining(t, url, "a")
	crashed := got(Join(first))
	must(t, crashed.Close())
	_, err := Join(joining(t, url, "a"))
	refused(t, err, ErrNameTaken)

	again := got(Join(first)) // from the same directory
	defer again.Close()
	expire(t, again, again)
	elsewhere := join(t, url, "a")
	if nodes := got(elsewhere.Nodes()); len(nodes) != 1 || nodes[0].ID != elsewhere.ID {
		t.Errorf("nodes: %+v", nodes)
	}
}

func anEvictedNodeStoresNothing(t *testing.T, _ *postgres.Server, url string) {
	frozen, other := join(t, url, "a"), join(t, url, "b")
	inside, thaw, result := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		result <- frozen.write(func(t *tx) error {
			_, err := t.receive("key", "run")
			close(inside)
			<-thaw
			return err
		})
	}()
	<-inside
	expire(t, other, frozen)
	must(t, other.EvictExpired())
	close(thaw)
	refused(t, <-result, ErrEvicted)
	refused(t, frozen.RenewLease(0), ErrEvicted)
	same(t, "keys", rowsIn(t, other.DB, "inbox"), 0)
}

func aCutCommitHappensOnce(t *testing.T, server *postgres.Server, url string) {
	wire := server.Wire(url)
	s := join(t, wire.URL, "a")
	for _, arrives := range []bool{true, false} {
		wire.CutAt("commit\x00", arrives)
		must(t, s.Events.Add("run", trace.Event{Type: trace.Note}))
		same(t, "it was cut", wire.HasCut(), true)
	}
	same(t, "events", rowsIn(t, s.DB, "events"), 2)
}

func nodesNumberATraceTogether(t *testing.T, _ *postgres.Server, url string) {
	var all sync.WaitGroup
	nodes := []*Cluster{join(t, url, "a"), join(t, url, "b")}
	for i := range 200 { // whose batches lock the runs in any order
		all.Go(func() { got(0, nodes[i%2].Events.Add(fmt.Sprint(i%5), trace.Event{Type: trace.Note})) })
	}
	all.Wait()
	for id := range 5 {
		events := got(nodes[0].Events.List(fmt.Sprint(id), 0, 100))
		same(t, "events", []int{len(events), int(events[len(events)-1].Seq)}, []int{40, 40})
	}
}

func aDutyHasOneHolder(t *testing.T, _ *postgres.Server, url string) {
	a, b := join(t, url, "a"), join(t, url, "b")
	var assigned []Assignment
	to := func(node *Cluster) Assign {
		return func(_ pgx.Tx, d *Assignment) error {
			assigned = append(assigned, *d)
			d.Workflow, d.Assignee = "w", node.ID
			return nil
		}
	}
	const line = "chat/1"
	var changes []run.Change
	for _, id := range []string{"later", "earlier"} { // ids come from the nodes' clocks
		change := received(id)
		change.Run.Origin.Conversation = line
		got(b.Runs.Create("", change, EnsureAssignment{"duty", to(a)}))
		changes = append(changes, change)
	}
	same(t, "the line", idsOf(a.Assignments.Queue(line)), []string{"later", "earlier"})
	same(t, "held", []bool{got(a.Assignments.Acquire("duty", "old")), got(a.Assignments.Acquire("duty", "w")), got(b.Assignments.Acquire("duty", "w"))}, []bool{false, true, false})
	same(t, "adopted from the living", got(b.Assignments.Adopt("duty", to(b))), false)

	must(t, errors.Join(a.Assignments.SetHome("duty", "a"), b.Assignments.SetHome("duty", "not its own"), a.Leave()))
	same(t, "orphans", got(b.Assignments.Orphans()), []Assignment{{"duty", "w", a.ID, "a"}})
	same(t, "adopted and held", got(b.Assignments.Adopt("duty", to(b))) && got(b.Assignments.Acquire("duty", "w")), true)
	for _, change := range changes {
		same(t, "discharged with work left", got(b.Assignments.Release("duty", line, true)), false)
		change.Run.Ended, change.RunChanged = time.Now(), true
		must(t, b.Runs.Commit(change))
	}
	same(t, "discharged", got(b.Assignments.Release("duty", line, true)), true)
	must(t, b.Assignments.Ensure(EnsureAssignment{"duty", to(b)}))
	same(t, "assignments", assigned, []Assignment{{Key: "duty"}, {"duty", "w", a.ID, "a"}, {Key: "duty", Home: "a"}})
}

func signalsArriveWholeAndInOrder(t *testing.T, _ *postgres.Server, url string) {
	s, connected, heard := join(t, url, "a"), make(chan struct{}), make(chan string, 3)
	go s.Listen(func() { close(connected) }, func(text string) { heard <- text })
	<-connected
	texts := []string{"1", toJSON(strings.Repeat("好", 1<<18)), "1"}
	for _, text := range texts {
		must(t, s.Signal(text))
	}
	for _, want := range texts {
		if text := <-heard; text != want || !json.Valid([]byte(text)) {
			t.Errorf("heard %d bytes, want %d", len(text), len(want))
		}
	}
}

func callsWaitForTheDatabase(t *testing.T, server *postgres.Server, url string) {
	patient, abandoned := join(t, url, "a"), join(t, url, "b")
	must(t, patient.Inbox.SetBookmark("bot", "confirmed"))
	server.Crash()
	results := map[*Cluster]chan error{patient: make(chan error), abandoned: make(chan error)}
	for s, result := range results {
		go func() { result <- s.Inbox.Record(s.ID) }()
		for s.Fault() == nil {
			time.Sleep(retryPause) // it gives no signal
		}
	}
	_, err := Join(joining(t, url, "c"))
	refused(t, err, ErrUnreachable)
	abandoned.Abandon()
	refused(t, <-results[abandoned], ErrEvicted)
	server.Resume()
	must(t, errors.Join(<-results[patient], patient.Fault()))
	same(t, "bookmark", got(patient.Inbox.Bookmark("bot")), "confirmed")
	same(t, "keys", rowsIn(t, patient.DB, "inbox"), 1)
}

func anImportIsWhole(t *testing.T, _ *postgres.Server, url string) {
	from := joining(t, url, "a")
	local := open(t, from.Dir)
	for _, fill := range []func(*testing.T, *DB){aDeliverysLife, questionsOpenAndClose, conversationsRemember, historyIsBounded, flowsHaveVersions, anyTextComesBack} {
		fill(t, local)
	}
	must(t, local.Schedules.SaveTicks([]domain.Tick{{Schedule: "daily", At: time.Now(), Manual: true}}))
	must(t, local.Close())
	if _, err := Join(from); err == nil || !strings.Contains(err.Error(), "errand migrate") {
		t.Errorf("before the import: %v", err)
	}

	local = open(t, from.Dir)
	defer local.Close()
	path := filepath.Join(from.Dir, "report.bin")
	files := map[string]string{"kept/1": path}
	_, err := Import(t.Context(), local, url, "token", files)
	refused(t, err, fs.ErrNotExist)
	must(t, os.WriteFile(path, []byte("\x00\xff"), 0o600))
	counts := got(Import(t.Context(), local, url, "token", files))
	_, err = Import(t.Context(), local, url, "token", files)
	refused(t, err, errs.ErrConflict)

	shared := join(t, url, "b")
	for table, count := range counts {
		same(t, table, rowsIn(t, shared.DB, table), int(count))
	}
	for _, id := range idsOf(local.Runs.ListUnfinished()) {
		same(t, "a run", got(shared.Runs.Claim(id)), got(local.Runs.Claim(id)))
	}
	same(t, "owed", got(shared.Deliveries.ListPending()), got(local.Deliveries.ListPending()))
	same(t, "ticks", got(shared.Schedules.Ticks("daily", time.Time{}, 9)), got(local.Schedules.Ticks("daily", time.Time{}, 9)))
	same(t, "token", got(shared.Token("another")), "token")
	name, content, err := shared.Files.Get("kept/1")
	same(t, "the file", got(name+string(content), err), "report.bin\x00\xff")

	same(t, "their size", got(shared.Files.Size()), int64(2))

	for _, spared := range [][]string{{"kept/1"}, nil} {
		must(t, shared.Files.Prune(time.Now(), spared))
		same(t, "files", rowsIn(t, shared.DB, "files"), len(spared))
	}
}

func aNewerDatabaseIsRefused(t *testing.T, _ *postgres.Server, url string) {
	must(t, join(t, url, "a").pg.do(`INSERT INTO migrations (version_id, is_applied) VALUES (9999, TRUE)`))
	if _, err := Join(joining(t, url, "b")); err == nil || !strings.Contains(err.Error(), "upgrade Errand") {
		t.Errorf("got %v", err)
	}
}

func TestEscapedTextIsFitForPostgreSQLAndComesBack(t *testing.T) {
	pieces := []string{"a", "好", "\x00", "\xf4", "\x8f", "\xbc", "\xbf", "\U0010ff41", "\U0010f000", "\ufffd"}
	for n := range 10_000 { // every four of them
		text := pieces[n%10] + pieces[n/10%10] + pieces[n/100%10] + pieces[n/1000]
		if escaped := escape(text); unescape(escaped) != text || strings.ToValidUTF8(escaped, "") != escaped || strings.Contains(escaped, "\x00") {
			t.Fatalf("%q became %q, and then %q", text, escaped, unescape(escaped))
		}
	}
}
