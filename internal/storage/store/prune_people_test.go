package store

import (
	"strings"
	"testing"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/identity"
)

func testAuditAndPrunePeople(t *testing.T, s *DB) {
	const day = 24 * time.Hour
	now, ann := time.Now(), identity.Person{Name: "ann"}
	must(t, s.write(func(w *tx) error {
		for name, age := range map[string]time.Duration{"old": 70 * day, "new": day} {
			at := now.Add(-age)
			_ = AuditOp{domain.AuditEntry{ID: firstID(at), At: at, Subject: name}}.apply(w, "")
			_ = Spend{Person: ann, Day: at.Format(time.DateOnly), Agent: "coder"}.apply(w, "")
			w.exec(`INSERT INTO raises (account, day, cost, tokens) VALUES ('ann', $1, 1, 1)`, at.Format(time.DateOnly))
			w.exec(`INSERT INTO group_members (person, group_chat, seen) VALUES ('ann', $1, $2)`, name, micros(at))
		}
		for id, expires := range map[string]time.Time{"expired": now.Add(-time.Hour), "valid": now.Add(time.Hour), "lasting": {}} {
			w.exec(`INSERT INTO credentials (hash, id, kind, person, note, created, expires, used) VALUES ($1, $1, 'token', 'ann', '', 1, $2, 0)`, id, micros(expires))
		}
		return nil
	}))
	must(t, s.Audit.Add("ann", "flow.publish", strings.Repeat("长", 200), ""))
	newest := mustGet(s.Audit.List("", 1))[0]
	assertEqual(t, "a long subject", newest.Subject, strings.Repeat("长", maxAuditText/3))
	assertEqual(t, "older entries", len(mustGet(s.Audit.List(newest.ID, 10))), 2)

	assertEqual(t, "removed with no retention", mustGet(s.PrunePeople(t.Context(), 0, 14*day)),
		map[string]int{"credentials": 1, "group_members": 1, "spending_days": 1, "raise_days": 1})
	assertEqual(t, "removed with one", mustGet(s.PrunePeople(t.Context(), 30*day, 14*day)), map[string]int{"audit_entries": 1})
	assertEqual(t, "the entry that stays", mustGet(s.Audit.List(newest.ID, 10))[0].Subject, "new")
	assertEqual(t, "groups", mustGet(s.People.Groups(ann, time.Time{}, 10)), []string{"new"})
	assertEqual(t, "spenders", mustGet(s.Spending.People(now.Add(-day).Format(time.DateOnly))), []identity.Person{ann})
	assertEqual(t, "credentials", mustGet(list(s.db, scanValue[string], `SELECT id FROM credentials ORDER BY id`)), []string{"lasting", "valid"})
}
