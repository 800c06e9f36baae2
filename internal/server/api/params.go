package api

import (
	"cmp"
	"context"
	"strconv"

	"errand/internal/client"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/server/auth"
)

// PageParams are the query parameters of every list route.
type PageParams struct {
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"500"`
}

// newPage converts rows into a page. The caller reads limit+1 rows, so an extra row means a next page.
func newPage[Row, Item any](rows []Row, limit int, item func(Row) Item, cursor func(Row) string) *pageResponse[Item] {
	result := client.Page[Item]{Items: make([]Item, min(len(rows), limit))}
	for i := range result.Items {
		result.Items[i] = item(rows[i])
	}
	if len(rows) > limit {
		result.Next = cursor(rows[limit-1])
	}
	return &pageResponse[Item]{result}
}

// numericCursor parses the cursor as a number. An empty cursor is 0.
func (p PageParams) numericCursor() (int64, error) {
	n, err := strconv.ParseUint(cmp.Or(p.Cursor, "0"), 10, 63)
	if err != nil {
		err = errs.Refuse(errs.ErrInvalid, "the cursor is not one that this list gave")
	}
	return int64(n), err
}

// slicePage returns one page of a short list in memory. listErr is the error from reading the list.
func slicePage[Row, Item any](all []Row, listErr error, paging PageParams, item func(Row) Item) (*pageResponse[Item], error) {
	from, err := paging.numericCursor()
	next := func(Row) string { return strconv.FormatInt(from+int64(paging.Limit), 10) }
	return newPage(all[min(from, int64(len(all))):], paging.Limit, item, next), cmp.Or(listErr, err)
}

// IDParam is the path parameter of every route about a single item.
type IDParam struct {
	ID string `path:"id"`
}

// sublistParams are the parameters of a list that belongs to one item, such as the steps of a run.
type sublistParams struct {
	IDParam
	PageParams
}

// actionParams are the parameters of a repeatable action on one item.
type actionParams struct {
	IDParam
	IdempotencyParam
}

// ChannelIDParams are the path parameters that name a sender or a chat on a channel.
type ChannelIDParams struct {
	Channel string `path:"channel"`
	IDParam
}

// IdempotencyParam is the header that makes a request safe to repeat.
type IdempotencyParam struct {
	Key string `header:"Idempotency-Key" maxLength:"255" doc:"For 30 days, a request with the same key does nothing more."`
}

// key returns the idempotency key with a prefix, so that different kinds of request cannot collide.
// It returns "" if the request has no key.
func (r IdempotencyParam) key(ctx context.Context, kind ...string) string {
	if r.Key == "" {
		return ""
	}
	return auth.Principal(ctx).KeyPrefix() + run.Key(append(kind, r.Key)...)
}
