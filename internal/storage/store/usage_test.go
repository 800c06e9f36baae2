package store

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/postgres"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// sumRuns is the definition of Usage.
func sumRuns(runs []run.Run, q UsageQuery) []domain.Usage {
	sums := map[domain.Usage]domain.Usage{}
	for _, r := range runs {
		if r.Created.Before(q.Since) || !q.Scope.All && !slices.Contains(q.Scope.People, r.Origin.Person()) {
			continue
		}
		byAgent := map[string]trace.Usage{}
		if r.Agent != "" {
			byAgent[r.Agent] = trace.Usage{}
		}
		maps.Copy(byAgent, r.Metadata.Usage)
		for agent, usage := range byAgent {
			key := domain.Usage{Person: q.Name(r.Origin.Person()), Agent: agent, Project: r.Metadata.Project}
			if q.Zone != nil {
				key.Day = r.Created.In(q.Zone).Format(time.DateOnly)
			}
			one := key
			if one.Runs, one.Usage = 1, usage; usage.PricedTokens == 0 {
				one.UnpricedRuns = 1
			}
			sums[key] = one.Add(sums[key])
		}
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b domain.Usage) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Person, b.Person), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Project, b.Project))
	})
}

func randomRuns(start time.Time, count int) (runs []run.Run) {
	random := rand.New(rand.NewPCG(1, 2))
	origins := []run.Origin{{}, {Name: "ann"}, fromChat("ann", "chat/1"), fromChat("bob", "chat/2")}
	for i := range count {
		start = start.Add(time.Duration(1+random.IntN(600)) * time.Minute / time.Duration(1+i%2*99))
		r := run.Run{ID: firstID(start), Created: start, Agent: []string{"a", "b", ""}[random.IntN(3)], Origin: origins[random.IntN(len(origins))]}
		r.Metadata = run.Metadata{Project: []string{"", "shop"}[random.IntN(2)], Usage: map[string]trace.Usage{}}
		for _, agent := range []string{"a", "b"}[:random.IntN(3)] {
			n, isPriced := 1+random.Int64N(1000), random.Int64N(2)
			r.Metadata.Usage[agent] = trace.Usage{
				InputTokens: 4 * n, OutputTokens: 3 * n, CachedTokens: 2 * n, CacheWriteTokens: n, PricedTokens: 7 * n * isPriced, CostUSD: float64(n*isPriced) / 64,
			}
		}
		runs = append(runs, r)
	}
	return runs
}

func testUsage(t *testing.T, s *DB) {
	start := time.Date(2025, time.August, 28, 0, 0, 0, 0, time.UTC)
	runs := randomRuns(start, 180)
	queries := []UsageQuery{{Scope: identity.Scope{}}}
	// Santiago's clocks skip the midnight of 7 September.
	for _, zone := range []*time.Location{nil, mustGet(time.LoadLocation("Asia/Kathmandu")), mustGet(time.LoadLocation("America/Santiago"))} {
		for _, since := range []time.Time{{}, runs[0].Created.Add(time.Millisecond), runs[61].Created, start.Add(14 * day), start.Add(999 * day)} {
			for _, scope := range []identity.Scope{everyone.Scope, {People: []identity.Person{identity.Owner().Person, {Channel: "phone", Sender: "ann"}}}} {
				queries = append(queries, UsageQuery{Scope: scope, Since: since, Zone: zone})
			}
		}
	}
	check := func(when string, stored []run.Run) {
		for _, q := range queries {
			q.Name = func(p identity.Person) string { return cmp.Or(p.Sender, p.String()) }
			got, want := mustGet(s.Runs.Usage(t.Context(), q)), sumRuns(stored, q)
			if !slices.Equal(got, want) {
				t.Fatalf("%s, %+v: got\n%v, want\n%v", when, q, got, want)
			}
			if q.Zone == nil || len(want) < 30 {
				continue
			}
			q.FromDay, q.MinRows = want[10].Day, 5
			want = slices.DeleteFunc(want, func(u domain.Usage) bool { return u.Day < q.FromDay })
			if got = mustGet(s.Runs.Usage(t.Context(), q)); len(got) < q.MinRows || !slices.Equal(got, want[:len(got)]) {
				t.Fatalf("%s, %+v: got\n%v, want the start of\n%v", when, q, got, want)
			}
		}
	}
	storeEnded(t, s, runs...)
	mustGet(s.Runs.indexNext(t.Context(), 1))
	check("partly indexed", runs)
	indexAll(t, s)
	unfinished := createTurn(s, run.Run{}, run.AddEvents{{Detail: trace.Detail{Agent: "echo", Usage: &trace.Usage{InputTokens: 5}}}}).Run
	runs = append(runs, unfinished)
	check("indexed", runs)
	pruneRunsBefore(t, s, runs[41].Created)
	check("after retention", runs[41:])

	absurd := run.Metadata{Usage: map[string]trace.Usage{"a": {InputTokens: math.MaxInt64, CostUSD: 1e300}}}
	storeEnded(t, s, run.Run{Metadata: absurd, Origin: run.Origin{Name: "eve"}}, run.Run{Metadata: absurd, Origin: run.Origin{Name: "eve"}})
	indexAll(t, s)
	eve := mustGet(s.Runs.Usage(t.Context(), UsageQuery{Scope: identity.Scope{People: []identity.Person{{Name: "eve"}}}, Name: identity.Person.String}))
	assertEqual(t, "absurd reports", eve[0].Usage, trace.Usage{InputTokens: 2 * maxCount, CostUSD: 2 * maxCount / nano})
}

func testUsagePages(t *testing.T, s *DB) {
	runs := randomRuns(time.Date(2025, time.August, 28, 0, 0, 0, 0, time.UTC), 400)
	for i := range runs {
		runs[i].Origin = run.Origin{Name: fmt.Sprintf("p%03d", i*7%150)}
	}
	runs[0].Origin, runs[399].Origin = run.Origin{}, run.Origin{Name: "new"} // The last runs stay unindexed.
	storeEnded(t, s, runs[:390]...)
	indexAll(t, s)
	storeEnded(t, s, runs[390:]...)

	// The second names are in another order than the ids, and most of them have two ids.
	scattered := func(p identity.Person) string { return fmt.Sprint(crc32.ChecksumIEEE([]byte(p.String())) % 80) }
	for _, name := range []func(identity.Person) string{identity.Person.String, scattered} {
		for _, since := range []time.Time{{}, runs[100].Created, runs[360].Created} {
			for _, minRows := range []int{3, 40, 1000} {
				q := UsageQuery{Scope: everyone.Scope, Since: since, Name: name, MinRows: minRows}
				for want := sumRuns(runs, q); len(want) > 0; {
					q.FromPerson = want[0].Person
					got := mustGet(s.Runs.Usage(t.Context(), q))
					if len(got) < min(minRows, len(want)) || len(got) > len(want) || !slices.Equal(got, want[:len(got)]) {
						t.Fatalf("%+v: got\n%v, want the start of\n%v", q, got, want)
					}
					want = want[len(got):]
				}
			}
		}
	}
}

func testAgentSpending(t *testing.T, s *DB) {
	today := time.Now().Format("2006-01-") + "02"
	for i, day := range []string{"2001-01-01", today[:8] + "01", today, today} {
		spend := Spend{Person: identity.Person{Name: fmt.Sprint("p", i)}, Day: day, Agent: "coder", Amount: domain.Amount{USD: 0.5, Tokens: 10}}
		must(t, s.write(func(t *tx) error { return spend.apply(t, "") }))
	}
	mustGet(s.PrunePeople(t.Context(), 0, day))
	assertEqual(t, "totals", mustGet(s.Spending.OfAgent("coder", today)), domain.Totals{Day: domain.Amount{USD: 1, Tokens: 20}, Month: domain.Amount{USD: 1.5, Tokens: 30}})
	assertEqual(t, "rows", countRows(t, s, "agent_spending"), 2)
}

// storeEarlierSpending makes a database of format 8, in which two people have spent $0.50 with an agent.
func storeEarlierSpending(t *testing.T, db *sql.DB, dialect goose.Dialect, folder string) {
	defer db.Close()
	provider := mustGet(goose.NewProvider(dialect, db, mustGet(fs.Sub(migrations, "migrations/"+folder)), goose.WithTableName("migrations")))
	mustGet(provider.UpTo(t.Context(), 8))
	mustGet(db.Exec(`INSERT INTO spending VALUES ('ann', '2026-12-30', 'coder', 500000000, 10), ('bob', '2026-12-31', 'coder', 500000000, 10)`))
}

func checkEarlierSpending(t *testing.T, s *DB) {
	want := domain.Totals{Day: domain.Amount{USD: 0.5, Tokens: 10}, Month: domain.Amount{USD: 1, Tokens: 20}}
	assertEqual(t, "totals", mustGet(s.Spending.OfAgent("coder", "2026-12-31")), want)
}

func TestAnAgentsSpendingSurvivesTheUpgrade(t *testing.T) {
	dir := t.TempDir()
	storeEarlierSpending(t, mustGet(connectSQLite(filepath.Join(dir, FileName))), goose.DialectSQLite3, "sqlite")
	s := openStore(t, dir)
	defer s.Close()
	checkEarlierSpending(t, s)
}

func testSpendingSurvivesTheUpgrade(t *testing.T, server *postgres.Server, url string) {
	server.SQL(url, `CREATE SCHEMA `+schema)
	config := mustGet(pgx.ParseConfig(url))
	config.RuntimeParams["search_path"] = schema
	storeEarlierSpending(t, stdlib.OpenDB(*config), goose.DialectPostgres, "postgres")
	checkEarlierSpending(t, joinCluster(t, url, "a").DB)
}

func testNodesIndexEachRunOnce(t *testing.T, _ *postgres.Server, url string) {
	a, b := joinCluster(t, url, "a"), joinCluster(t, url, "b")
	runs := randomRuns(time.Now().Add(-100*day), 5*indexBatch)
	storeEnded(t, a.DB, runs...)
	var all sync.WaitGroup
	all.Go(func() { pruneRunsBefore(t, a.DB, runs[150].Created.Truncate(time.Microsecond)) })
	for _, node := range []*Cluster{a, b} {
		all.Go(func() {
			for {
				count, err := node.Runs.indexNext(t.Context(), 1)
				if err != nil && !errors.Is(err, errAlreadyIndexed) {
					t.Error(err)
					return
				} else if count == 0 {
					return
				}
			}
		})
	}
	all.Wait()
	q := UsageQuery{Scope: everyone.Scope, Name: identity.Person.String}
	assertEqual(t, "usage", mustGet(b.Runs.Usage(t.Context(), q)), sumRuns(runs[150:], q))
	assertEqual(t, "indexed runs", countRows(t, b.DB, "run_terms"), len(runs[150:]))
}
