package client

import (
	"context"
	"net/url"
	"time"
)

// An AuditEntry records who did what, and to what.
type AuditEntry struct {
	ID      string    `json:"id"`
	At      time.Time `json:"at"`
	Person  string    `json:"person" doc:"A name, CHANNEL/SENDER, owner, or errand.yaml for an edit of the config."`
	Action  string    `json:"action" doc:"Such as flow.publish."`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail,omitempty"`
}

// Audit returns one page of the audit log, newest first.
func (c *Client) Audit(ctx context.Context, cursor string, limit int) (Page[AuditEntry], error) {
	return getPage[AuditEntry](ctx, c, "/api/audit", url.Values{}, cursor, limit)
}
