package store

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/text/search"
)

// A planRecorder collects SQLite's plan for each query that passes through it.
type planRecorder struct {
	database
	steps []string
}

func (p *planRecorder) within(context.Context) querier { return p }

func (p *planRecorder) snapshot(_ context.Context, read func(querier) error) error { return read(p) }

func (p *planRecorder) query(query string, args []any, read func(rowScanner) error) error {
	steps, err := list(p.database, func(row scanner) (step string, err error) {
		var unused int
		err = row.Scan(&unused, &unused, &unused, &step)
		return step, err
	}, "EXPLAIN QUERY PLAN "+query, args...)
	if err != nil {
		return err
	}
	p.steps = append(p.steps, steps...)
	return p.database.query(query, args, read)
}

// allowedReads matches the plans that do not read everyone's runs or totals. The index of unindexed runs is small.
var allowedReads = regexp.MustCompile(`runs_of_person \(person=\?|runs_of_group \(group_chat=\?|runs_unindexed \(ended|\((row)?id=\?\)$|` +
	`usage_totals USING PRIMARY KEY \(span=\? AND start(=\? AND person=|>)`)

func TestAMembersQueriesUseIndexes(t *testing.T) {
	s := openStore(t, t.TempDir())
	defer func() { must(t, s.Close()) }()
	createTurn(s, run.Run{Origin: run.Origin{Name: "ann"}}, answer("text")...)
	indexAll(t, s)
	plans := &planRecorder{database: s.Runs.db}
	runs := Runs{&conn{db: plans, scans: make(chan struct{}, 1)}}
	ann := identity.Person{Name: "ann"}
	scope := identity.Scope{People: []identity.Person{ann, {Channel: "work", Sender: "1"}}, Groups: []string{"bot/team"}}
	check := func(what string, err error) {
		t.Helper()
		must(t, err)
		reads := 0
		for _, step := range plans.steps {
			if !strings.Contains(step, " runs") && !strings.Contains(step, " usage_totals") {
				continue
			}
			reads++
			if !allowedReads.MatchString(step) {
				t.Errorf("%s: %s", what, step)
			}
		}
		if reads == 0 {
			t.Errorf("%s has read no runs: %q", what, plans.steps)
		}
		t.Logf("%s: %q", what, plans.steps)
		plans.steps = nil
	}
	for _, status := range []run.Status{"", run.Succeeded, run.Failed, run.Waiting} {
		_, err := runs.List(t.Context(), RunFilter{scope, status}, "", 50)
		check("list "+string(status), err)
		_, _, err = runs.Search(t.Context(), RunFilter{scope, status}, search.Parse("text"), "", 50)
		plans.steps = slices.DeleteFunc(plans.steps, func(step string) bool { // these read one row, for the range of arrivals
			return step == "SEARCH runs" || strings.HasSuffix(step, "COVERING INDEX sqlite_autoindex_runs_1 (id>?)")
		})
		check("search "+string(status), err)
	}
	_, err := runs.ListUnfinishedOf(ann)
	check("unfinished", err)
	_, err = runs.Usage(t.Context(), UsageQuery{Scope: scope, Zone: time.UTC, Name: identity.Person.String})
	check("usage", err)
	_, err = runs.ListConversations(ann, ann.KeyPrefix()+"api", "", 50)
	check("conversations", err)
	_, err = runs.ListChatConversations(scope.People, time.Now(), "", 50)
	check("conversations in chats", err)
	_, err = runs.ListInConversation(identity.Scope{People: []identity.Person{ann}}, ann.KeyPrefix()+"api/main", "", 50)
	check("one conversation", err)
}
