package api

import (
	"cmp"
	"strconv"

	"errand/internal/client"
	"errand/internal/core/errs"
)

// Paging are the parameters of every list.
type Paging struct {
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"500"`
}

// page makes a Page of rows, which were read with a limit one above the page's.
func page[Row, Item any](rows []Row, limit int, item func(Row) Item, cursor func(Row) string) *reply[client.Page[Item]] {
	result := client.Page[Item]{Items: make([]Item, min(len(rows), limit))}
	for i := range result.Items {
		result.Items[i] = item(rows[i])
	}
	if len(rows) > limit {
		result.Next = cursor(rows[limit-1])
	}
	return &reply[client.Page[Item]]{result}
}

// number reads a cursor that is one.
func (p Paging) number() (int64, error) {
	n, err := strconv.ParseUint(cmp.Or(p.Cursor, "0"), 10, 63)
	if err != nil {
		err = errs.Refuse(errs.ErrInvalid, "the cursor is not one that this list gave")
	}
	return int64(n), err
}

// pageOf makes a Page from a whole list that is small.
func pageOf[Row, Item any](all []Row, failed error, paging Paging, item func(Row) Item) (*reply[client.Page[Item]], error) {
	from, err := paging.number()
	next := func(Row) string { return strconv.FormatInt(from+int64(paging.Limit), 10) }
	return page(all[min(from, int64(len(all))):], paging.Limit, item, next), cmp.Or(failed, err)
}
