package store

import (
	"context"
	"strings"
	"testing"
	"time"

	"errand/internal/core/identity"
	"errand/internal/core/run"
)

// A planRecorder collects SQLite's plan for each query that passes through it.
type planRecorder struct {
	database
	steps []string
}

func (p *planRecorder) within(context.Context) querier { return p }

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

// A member's query must not read everyone's runs. The index of unfinished runs is small, so it is allowed too.
func TestAMembersQueriesUseIndexes(t *testing.T) {
	s := openStore(t, t.TempDir())
	defer func() { must(t, s.Close()) }()
	plans := &planRecorder{database: s.Runs.db}
	runs := Runs{&conn{db: plans, scans: make(chan struct{}, 1)}}
	ann := identity.Person{Name: "ann"}
	scope := identity.Scope{People: []identity.Person{ann, {Channel: "work", Sender: "1"}}, Groups: []string{"bot/team"}}
	check := func(what string, err error) {
		t.Helper()
		must(t, err)
		reads := 0
		for _, step := range plans.steps {
			if !strings.Contains(step, " runs") {
				continue
			}
			reads++
			if !strings.Contains(step, "runs_of_person (person=?") && !strings.Contains(step, "runs_of_group (group_chat=?") &&
				!strings.Contains(step, "runs_unfinished") && !strings.HasSuffix(step, "(id=?)") {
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
		for _, search := range []string{"", "text"} {
			_, err := runs.List(t.Context(), RunFilter{Scope: scope, Status: status, Search: search}, "", 50)
			check("list "+string(status)+" "+search, err)
		}
	}
	_, err := runs.Usage(t.Context(), scope, time.Now(), time.UTC, identity.Person.String)
	check("usage", err)
	_, err = runs.ListConversations(ann, ann.KeyPrefix()+"api", "", 50)
	check("conversations", err)
	_, err = runs.ListChatConversations(scope.People, time.Now(), "", 50)
	check("conversations in chats", err)
	_, err = runs.ListInConversation(identity.Scope{People: []identity.Person{ann}}, ann.KeyPrefix()+"api/main", "", 50)
	check("one conversation", err)
}
