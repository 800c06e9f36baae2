package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/server/auth"
)

// auditActions holds the action that the audit log gets when an operation succeeds. What chat or a tool can do too
// is not here: answers, pairings and schedules are recorded where they are carried out.
var auditActions = map[string]string{
	"savePerson": "person.save", "removePerson": "person.remove",
	"bind": "binding.save", "unbind": "binding.remove",
	"publishFlow": "flow.publish", "removeFlow": "flow.remove",
	"saveDraft": "draft.save", "removeDraft": "draft.remove",
	"saveEntry": "config.save", "removeEntry": "config.remove",
	"stopServer": "server.stop", "getBackup": "backup.download",
}

// An auditFunc records an operation that has succeeded with the given response.
type auditFunc func(response any) error

type auditKey struct{}

// prepareAudit is the middleware that gives an audited operation its auditFunc. Only here is the path known.
func prepareAudit(d *Deps) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		action := auditActions[ctx.Operation().OperationID]
		if action == "" {
			next(ctx)
			return
		}
		params := slices.DeleteFunc([]string{ctx.Param("section"), ctx.Param("channel"), ctx.Param("scope"), ctx.Param("id")}, func(p string) bool { return p == "" })
		next(huma.WithValue(ctx, auditKey{}, auditFunc(func(response any) error {
			subject, detail := describeChange(strings.Join(params, "/"), response)
			return d.Audit.Add(auth.Principal(ctx.Context()).String(), action, subject, detail)
		})))
	}
}

// audit records an operation before its response is sent, if it is in auditActions.
func audit(ctx context.Context, response any) error {
	if record, ok := ctx.Value(auditKey{}).(auditFunc); ok {
		if err := record(response); err != nil {
			return fmt.Errorf("the request was carried out, but is missing from the audit log: %w", err)
		}
	}
	return nil
}

// describeChange picks names from a response. It takes no free text, which could be private or hold a secret.
func describeChange(path string, out any) (subject, detail string) {
	switch r := out.(type) {
	case *response[client.Flow]:
		return r.Body.Name, fmt.Sprint("version ", r.Body.Version)
	case *response[client.Binding]:
		b := r.Body
		return b.Channel + "/" + b.Scope + "/" + b.ID, "answered by " + b.Agent + b.Flow
	case *response[client.Person]:
		return path, strings.Join(slices.Concat([]string{r.Body.Role}, r.Body.IDs, r.Body.Budget.Keys()), ", ")
	}
	return path, ""
}

type auditHandler struct{ *Deps }

func (h auditHandler) register(api huma.API) {
	route(api, "listAudit", http.MethodGet, "/api/audit", "List the audit log, newest first", h.list)
}

func (h auditHandler) list(_ context.Context, in *PageParams) (*pageResponse[client.AuditEntry], error) {
	entries, err := h.Audit.List(in.Cursor, in.Limit+1)
	convert := func(e domain.AuditEntry) client.AuditEntry { return client.AuditEntry(e) }
	return newPage(entries, in.Limit, convert, func(e domain.AuditEntry) string { return e.ID }), err
}
