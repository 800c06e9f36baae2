package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/text/search"
)

var everyone = RunFilter{Scope: identity.Owner().Scope()}

// indexAll indexes every ended run.
func indexAll(t *testing.T, s *DB) {
	for count := 1; count > 0; {
		count = mustGet(s.Runs.indexNext(t.Context(), 1))
	}
}

// find returns the ids of all runs that a search finds. It reads them in small pages.
func find(t *testing.T, s *DB, filter RunFilter, query string) (ids []string) {
	t.Helper()
	const pageSize = 30
	for before := ""; ; before = ids[len(ids)-1] {
		hits, isPartial, err := s.Runs.Search(t.Context(), filter, search.Parse(query), before, pageSize)
		assertEqual(t, "is partial", mustGet(isPartial, err), false)
		for _, hit := range hits {
			ids = append(ids, hit.ID)
		}
		if len(hits) < pageSize {
			return ids
		}
	}
}

// storeEnded stores runs that have ended, in one commit, without their steps and events. It fills in what is missing.
func storeEnded(t *testing.T, s *DB, runs ...run.Run) (ids []string) {
	for i := range runs {
		r := &runs[i]
		if r.Created.IsZero() {
			r.ID, r.Created = s.Runs.NewID(), time.Now()
		}
		r.Status, r.Ended = run.Succeeded, r.Created
		ids = append(ids, r.ID)
	}
	must(t, s.write(func(t *tx) error {
		for _, r := range runs {
			t.insertRun(r)
		}
		return nil
	}))
	return ids
}

func pruneRunsBefore(t *testing.T, s *DB, cutoff time.Time) {
	p := pruner{store: s, removed: map[string]int{}}
	must(t, p.apply(t.Context(), retentionRules[0], cutoff))
}

// startPartition makes the next runs go into a new partition of the index.
func startPartition(t *testing.T, s *DB) {
	if _, isSQLite := s.db.(*sqliteDB); isSQLite {
		id := storeEnded(t, s, run.Run{})[0]
		must(t, s.exec(`UPDATE runs SET rowid = rowid + $1 WHERE id = $2`, partitionSize, id))
	} else {
		must(t, s.exec(`SELECT setval('runs_arrival_seq', last_value + $1) FROM runs_arrival_seq`, partitionSize))
	}
}

func testSearch(t *testing.T, s *DB) {
	var manyWords strings.Builder
	for n := range 70_000 {
		fmt.Fprint(&manyWords, " w", n)
	}
	turn := createTurn(s, run.Run{Prompt: strings.Repeat("long ", 1000) + "100% Émile_said getUserNameById \x00\xff"}, answer("请把数据库备份\n<ok> hello")...).Run.ID
	huge := storeEnded(t, s, run.Run{Prompt: manyWords.String() + " hello"})[0]
	startPartition(t, s)
	origin := fromChat("alice", "chat/1")
	origin.Schedule = &run.ScheduleInfo{Name: "nightly"}
	flow := storeEnded(t, s, run.Run{
		Flow: "clean-up", Origin: origin, Input: []byte(`{"sql": "drop_orders_table"}`),
		Outcome: run.Outcome{Output: []byte(`{"rows": [12345, "a\nline"]}`), Error: "it's late"},
	})[0]
	queued := createTurn(s, run.Run{Prompt: "Hello"}).Run.ID

	cases := map[string][]string{
		"hEllo": {queued, huge, turn}, "hell": {queued, huge, turn}, "h_llo": nil, "nowhere": nil,
		"100% émile_": {turn}, "UserName": {turn}, "备份": {turn}, "份": {turn}, "数据库": {turn}, "库据": nil, "<ok>": {turn}, "%": {turn},
		"hello said": {turn}, `"said hello"`: nil, "w69999": {huge}, "\x00\xff": {turn},
		"order": {flow}, "12345 line": {flow}, "it's": {flow}, "phone/alice": {flow}, "nightly": {flow}, "clean-up": {flow}, flow: {flow},
		"echo": {queued, turn}, "_long": nil, `' OR "*) & !(:* \`: nil, "NOT NEAR": nil,
	}
	for _, state := range []string{"unindexed", "indexed"} {
		for query, want := range cases {
			assertEqual(t, state+" "+query, find(t, s, everyone, query), want)
		}
		hits, _, err := s.Runs.Search(t.Context(), everyone, search.Parse("备份"), "", 1)
		assertEqual(t, "the passage", mustGet(hits, err)[0].Passage, search.Passage{
			Field: "output", Parts: []search.Part{{Text: "请把数据库"}, {Text: "备份", IsMatch: true}, {Text: " <ok> hello"}},
		})
		assertEqual(t, "the summary", hits[0].Run, mustGet(s.Runs.List(t.Context(), everyone, huge, 1))[0])
		indexAll(t, s)
	}
	assertEqual(t, "unindexed runs", countRows(t, s, "runs WHERE NOT is_indexed"), 1)

	pruneRunsBefore(t, s, time.Now().Add(day))
	assertEqual(t, "after retention", find(t, s, everyone, "hello"), []string{queued})
	assertEqual(t, "what is left", countRows(t, s, "run_terms")+countRows(t, s, "usage_totals"), 0)
}

func testSearchFilters(t *testing.T, s *DB) {
	team := fromChat("bob", "chat/team")
	team.ReplyTo.Group, team.ReplyTo.Chat = true, "team"
	others := storeEnded(t, s, run.Run{Prompt: "hello"}, run.Run{Prompt: "hello", Origin: fromChat("bob", "chat/2")}, run.Run{Prompt: "hello", Origin: team})
	many := storeEnded(t, s, slices.Repeat([]run.Run{{Prompt: "hello", Origin: fromChat("alice", "chat/1")}}, searchChunk+1)...)
	slices.Reverse(many)
	startPartition(t, s)
	cancelled := createTurn(s, run.Run{Prompt: "hello", Origin: fromChat("alice", "chat/1")}, run.Cancel{}).Run.ID
	queued := createTurn(s, run.Run{Prompt: "hello", Origin: fromChat("bob", "chat/2")}).Run.ID

	alice := identity.Scope{People: []identity.Person{{Channel: "phone", Sender: "alice"}}, Groups: []string{team.ReplyTo.GroupKey()}}
	for range 2 {
		assertEqual(t, "a member's", find(t, s, RunFilter{Scope: alice}, "hello"), slices.Concat([]string{cancelled}, many, others[2:]))
		assertEqual(t, "a member's, about another", find(t, s, RunFilter{Scope: alice}, "bob"), others[2:])
		assertEqual(t, "a member's cancelled", find(t, s, RunFilter{alice, run.Cancelled}, "hello"), []string{cancelled})
		assertEqual(t, "a member's queued", find(t, s, RunFilter{alice, run.Queued}, "hello"), nil)
		assertEqual(t, "everyone's queued", find(t, s, RunFilter{everyone.Scope, run.Queued}, "hello"), []string{queued})
		assertEqual(t, "nobody's", find(t, s, RunFilter{}, "hello"), nil)
		indexAll(t, s)
	}
}

func TestABacklogIsIndexedInTheBackground(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := openStore(t, dir)
		ann := RunFilter{Scope: identity.Scope{People: []identity.Person{{Name: "ann"}}}}
		hay := slices.Repeat([]run.Run{{Agent: "echo", Prompt: "hay"}}, 18*indexBatch-1)
		storeEnded(t, s, hay[:indexBatch]...)
		time.Sleep(time.Second)
		needle := storeEnded(t, s, run.Run{Agent: "echo", Prompt: "needle", Origin: run.Origin{Name: "ann"}})
		time.Sleep(time.Second)
		storeEnded(t, s, hay[indexBatch:]...)
		checkUsage := func() {
			t.Helper()
			assertEqual(t, "everyone's runs", mustGet(s.Runs.Usage(t.Context(), UsageQuery{Scope: everyone.Scope, Name: func(identity.Person) string { return "" }}))[0].Runs, 18*indexBatch)
			assertEqual(t, "a member's runs", mustGet(s.Runs.Usage(t.Context(), UsageQuery{Scope: ann.Scope, Name: identity.Person.String}))[0].Runs, 1)
		}
		assertEqual(t, "the first batch", mustGet(s.Runs.indexNext(t.Context(), indexBatch)), indexBatch)
		hits, isPartial, err := s.Runs.Search(t.Context(), everyone, search.Parse("needle"), "", 10)
		assertEqual(t, "the owner is told", mustGet(isPartial, err) && len(hits) == 0, true)
		assertEqual(t, "a member's own runs", find(t, s, ann, "needle"), needle)
		checkUsage()
		must(t, s.Close())

		s = openStore(t, dir)
		defer s.Close()
		ctx, stop := context.WithCancel(t.Context())
		var indexer sync.WaitGroup
		defer indexer.Wait()
		defer stop()
		indexer.Go(func() { s.Runs.KeepIndexed(ctx, func(err error) { t.Error(err) }) })
		waiting := func() int {
			time.Sleep(time.Hour)
			return countRows(t, s, "runs WHERE NOT is_indexed")
		}
		assertEqual(t, "waiting after a restart", waiting(), 0)
		assertEqual(t, "everyone's runs", find(t, s, everyone, "needle"), needle)
		checkUsage()

		for range indexBatch - 1 {
			createTurn(s, run.Run{}, run.Cancel{})
		}
		assertEqual(t, "waiting with less than a batch", waiting(), indexBatch-1)
		createTurn(s, run.Run{}, run.Cancel{})
		assertEqual(t, "waiting with a batch", waiting(), 0)

		burst := func(turns int) int {
			for range turns {
				createTurn(s, run.Run{}, run.Cancel{})
				time.Sleep(maxBurst / 100)
			}
			return countRows(t, s, "runs WHERE NOT is_indexed")
		}
		assertEqual(t, "waiting in a burst", burst(indexBatch+90), indexBatch+90)
		assertEqual(t, "waiting once the burst has gone on too long", burst(20) < indexBatch, true)
	})
}

// The index refers to rowids, which a copy must not renumber.
func TestABackupCanBeSearched(t *testing.T) {
	t.Parallel()
	s, dir := openStore(t, t.TempDir()), t.TempDir()
	defer s.Close()
	storeEnded(t, s, run.Run{})
	startPartition(t, s)
	ids := storeEnded(t, s, run.Run{Prompt: "needle"})
	indexAll(t, s)
	must(t, s.Copy(t.Context(), filepath.Join(dir, FileName)))
	restored := openStore(t, dir)
	defer restored.Close()
	assertEqual(t, "in the copy", find(t, restored, everyone, "needle"), ids)
	mustGet(restored.db.(*sqliteDB).conn.ExecContext(t.Context(), `VACUUM`))
	assertEqual(t, "after VACUUM", find(t, restored, everyone, "needle"), ids)
}

func TestABackupHasNoWordOfARemovedRun(t *testing.T) {
	t.Parallel()
	s, file := openStore(t, t.TempDir()), filepath.Join(t.TempDir(), FileName)
	defer s.Close()
	old := time.Now().Add(-2 * day)
	storeEnded(t, s, run.Run{ID: firstID(old), Created: old, Prompt: "zebrapassword"})
	storeEnded(t, s, slices.Repeat([]run.Run{{Prompt: "kept"}}, indexBatch-1)...)
	indexAll(t, s)
	pruneRunsBefore(t, s, time.Now().Add(-day))
	must(t, s.Copy(t.Context(), file))
	content := string(mustGet(os.ReadFile(file)))
	assertEqual(t, "the words in the copy", []bool{strings.Contains(content, "zebrapassword"), strings.Contains(content, "kept")}, []bool{false, true})
}
