package store

import (
	"slices"

	"errand/internal/core/domain"
)

// maxGap is how many other ids a personRange may cover between two that it needs. Reading their totals costs about as
// much as another query.
const maxGap = 32

// A personRange selects the ids from first to last, in the database's order.
type personRange struct{ first, last string }

// A usagePerson is an id that has totals.
type usagePerson struct {
	id, name string
	isRead   bool
}

// readPage returns one page of everyone's usage: at least MinRows rows, if there are that many. Reading the totals
// of all people is slow, so it reads only those of the people on the page.
func (r usageReader) readPage(firstQuarter int64) ([]domain.Usage, error) {
	people, err := list(r.from, func(row scanner) (p usagePerson, err error) {
		err = row.Scan(&p.id)
		p.name = r.nameOf(p.id)
		return p, err
	}, `SELECT DISTINCT person FROM usage_totals WHERE span = $1 AND start = 0 ORDER BY person`, int64(endlessSpan))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, p := range people {
		if p.name >= r.FromPerson {
			names = append(names, p.name)
		}
	}
	slices.Sort(names)

	// Some people have no runs in the range, so more names may be needed.
	for count := r.MinRows; ; count *= 2 {
		isOnPage := func(name string) bool { return name >= r.FromPerson && (count >= len(names) || name <= names[count-1]) }
		for _, ids := range takeRanges(people, isOnPage) {
			if err := r.addSelected("", firstQuarter, endlessSpan, selectRangesTotals, ids.first, ids.last); err != nil {
				return nil, err
			}
		}
		page := slices.DeleteFunc(r.rows(""), func(u domain.Usage) bool { return !isOnPage(u.Person) })
		if len(page) >= r.MinRows || count >= len(names) {
			return page, nil
		}
	}
}

// takeRanges returns ranges that cover the needed people who are not read yet. It marks all people in those ranges as
// read, and never covers them again.
func takeRanges(people []usagePerson, isNeeded func(name string) bool) (ranges []personRange) {
	last := -1 // the end of the range that may still grow
	for i, p := range people {
		switch {
		case p.isRead:
			last = -1
		case !isNeeded(p.name):
		case last >= 0 && i-last-1 <= maxGap:
			for covered := last + 1; covered <= i; covered++ {
				people[covered].isRead = true
			}
			ranges[len(ranges)-1].last, last = p.id, i
		default:
			ranges, last = append(ranges, personRange{p.id, p.id}), i
			people[i].isRead = true
		}
	}
	return ranges
}
