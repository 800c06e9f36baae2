package store

import (
	"cmp"
	"strings"
	"time"

	"errand/internal/core/domain"
)

// maxAuditText limits each text of an entry, in bytes.
const maxAuditText = 500

// An AuditOp is a TxOp that adds an entry to the audit log. It must hold no secret and no private text.
type AuditOp struct{ entry domain.AuditEntry }

func (op AuditOp) apply(t *tx, _ string) error {
	cut := func(text string) string {
		return strings.ToValidUTF8(text[:min(len(text), maxAuditText)], "")
	}
	e := op.entry
	t.exec(`INSERT INTO audit (id, at, person, action, subject, detail) VALUES ($1, $2, $3, $4, $5, $6)`,
		e.ID, micros(e.At), cut(e.Person), cut(e.Action), cut(e.Subject), cut(e.Detail))
	return nil
}

// Op returns an entry that is committed with a run's change. See Add.
func (s Audit) Op(person, action, subject, detail string) AuditOp {
	return AuditOp{domain.AuditEntry{ID: s.newID(), At: time.Now(), Person: person, Action: action, Subject: subject, Detail: detail}}
}

// Add records that a person has done something. An action has the form KIND.VERB, such as flow.publish.
func (s Audit) Add(person, action, subject, detail string) error {
	op := s.Op(person, action, subject, detail)
	return s.write(func(t *tx) error { return op.apply(t, "") })
}

// List lists up to limit entries with ids below before, newest first.
func (s Audit) List(before string, limit int) ([]domain.AuditEntry, error) {
	return list(s.db, func(from scanner) (e domain.AuditEntry, err error) {
		err = from.Scan(&e.ID, asTime(&e.At), &e.Person, &e.Action, &e.Subject, &e.Detail)
		return e, err
	}, `SELECT id, at, person, action, subject, detail FROM audit WHERE id < $1 ORDER BY id DESC LIMIT $2`, cmp.Or(before, maxSuffix), limit)
}
