package domain

import "time"

// An AuditEntry records who did what, and to what.
type AuditEntry struct {
	ID                              string
	At                              time.Time
	Person, Action, Subject, Detail string
}
