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

// listUsage's cursor is OFFSET, OFFSET.DAY or OFFSET.PERSON. The offset counts from the first row of that day or
// person, so that a page need not sum the rows before it.
func (h statusHandler) listUsage(ctx context.Context, in *struct {
	PageParams
	Since time.Time `query:"since" doc:"Only runs received from this time on. By default, all."`
	ByDay bool      `query:"by_day" doc:"Give each day its own totals."`
},
) (*pageResponse[UsageTotal], error) {
	var from string
	in.Cursor, from, _ = strings.Cut(in.Cursor, ".")
	offset, err := in.numericCursor()
	if err != nil {
		return nil, err
	}
	query := store.UsageQuery{Scope: auth.Principal(ctx).Scope(), Since: in.Since, Name: h.Access.Name, MinRows: int(offset) + in.Limit + 1}
	groupOf := func(u domain.Usage) string { return u.Person }
	if in.ByDay {
		query.Zone, query.FromDay = h.Access.Config().Location(), from
		groupOf = func(u domain.Usage) string { return u.Day }
	} else {
		query.FromPerson = from
	}
	all, err := h.Runs.Usage(ctx, query)
	page, err := slicePage(all, err, in.PageParams, func(u domain.Usage) UsageTotal { return UsageTotal(u) })
	if page.Body.Next != "" {
		next := int(offset) + in.Limit
		first := slices.IndexFunc(all, func(u domain.Usage) bool { return groupOf(u) == groupOf(all[next]) })
		page.Body.Next = fmt.Sprintf("%d.%s", next-first, groupOf(all[next]))
	}
	return page, err
}
