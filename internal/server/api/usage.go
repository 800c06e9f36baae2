package api

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/server/auth"
	"errand/internal/storage/store"
)

// UsageTotal renames client.Usage in the OpenAPI document, where Usage means an agent's token counts.
type UsageTotal client.Usage

// listUsage's cursor is OFFSET or OFFSET.DAY. The offset counts from that day's first row, so that a page need
// not sum the days before it.
func (h statusHandler) listUsage(ctx context.Context, in *struct {
	PageParams
	Since time.Time `query:"since" doc:"Only runs received from this time on. By default, all."`
	ByDay bool      `query:"by_day" doc:"Give each day its own totals."`
},
) (*pageResponse[UsageTotal], error) {
	query := store.UsageQuery{Scope: auth.Principal(ctx).Scope(), Since: in.Since, Name: h.Access.Name}
	in.Cursor, query.FromDay, _ = strings.Cut(in.Cursor, ".")
	offset, err := in.numericCursor()
	if err != nil {
		return nil, err
	}
	if in.ByDay {
		query.Zone, query.MinRows = h.Access.Config().Location(), int(offset)+in.Limit+1
	}
	all, err := h.Runs.Usage(ctx, query)
	page, err := slicePage(all, err, in.PageParams, func(u domain.Usage) UsageTotal { return UsageTotal(u) })
	if in.ByDay && page.Body.Next != "" {
		next := int(offset) + in.Limit
		first := slices.IndexFunc(all, func(u domain.Usage) bool { return u.Day == all[next].Day })
		page.Body.Next = fmt.Sprintf("%d.%s", next-first, all[next].Day)
	}
	return page, err
}
