package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
)

// A UsageQuery selects the runs that Usage sums.
type UsageQuery struct {
	// Scope's groups are ignored.
	Scope identity.Scope
	Since time.Time
	// Name returns the name under which a person's ids are added up.
	Name func(identity.Person) string

	// Zone, if set, splits the sums by day. FromDay, as 2026-12-31, then leaves out the earlier days.
	Zone    *time.Location
	FromDay string
	// FromPerson leaves out the earlier names, if there is no Zone.
	FromPerson string
	// If MinRows is set, the result may end with any day at which it has that many rows. Without a Zone, it may
	// end with any such person.
	MinRows int
}

// Usage sums runs by day, person, agent and project, and sorts the sums in that order. It reads the totals of
// indexed runs. It reads the runs themselves only if they are not indexed, or came less than a quarter of an hour
// after Since.
func (s Runs) Usage(ctx context.Context, q UsageQuery) (all []domain.Usage, err error) {
	if q.Scope.Groups = nil; q.Scope.All {
		done, err := s.awaitScan(ctx)
		if err != nil {
			return nil, err
		}
		defer done()
	}
	q.Since = time.UnixMilli(max(0, q.Since.UnixMilli()))
	err = s.db.snapshot(ctx, func(from querier) error {
		r := usageReader{UsageQuery: q, from: from, sums: map[string]map[usageKey]*usageCounts{}}
		all, err = r.read()
		return err
	})
	return all, err
}

// A usageReader answers one UsageQuery from one snapshot, in which each run is either in the totals or not indexed.
type usageReader struct {
	UsageQuery
	from querier
	// sums is keyed by day, which is empty if there is no Zone.
	sums map[string]map[usageKey]*usageCounts
}

func (r usageReader) read() (all []domain.Usage, err error) {
	firstQuarter := roundUp(r.Since.UnixMilli(), quarterSpan*1000) / 1000
	if err := r.addRuns(time.Unix(firstQuarter, 0)); err != nil {
		return nil, err
	}
	if r.Zone == nil {
		oldest, err := r.nextQuarter(0)
		if err != nil {
			return nil, err
		}
		if oldest >= firstQuarter {
			firstQuarter = 0 // the one endless period will do
		}
		if r.Scope.All && r.MinRows > 0 {
			return r.readPage(firstQuarter)
		}
		err = r.addTotals("", firstQuarter, endlessSpan)
		return slices.DeleteFunc(r.rows(""), func(u domain.Usage) bool { return u.Person < r.FromPerson }), err
	}

	if day, err := time.Parse(time.DateOnly, r.FromDay); err == nil {
		firstQuarter = max(firstQuarter, day.Unix()-daySpan) // no zone is a day ahead
	}
	for start := firstQuarter; r.MinRows == 0 || len(all) < r.MinRows; {
		if start, err = r.nextQuarter(start); err != nil || start == endlessSpan {
			return append(all, r.takeDays(maxSuffix)...), err
		}
		day, end := r.dayOf(time.Unix(start, 0)), start
		for r.dayOf(time.Unix(end, 0)) == day {
			end += quarterSpan
		}
		if day >= r.FromDay {
			if err := r.addTotals(day, start, end); err != nil {
				return nil, err
			}
		}
		all, start = append(all, r.takeDays(day)...), end
	}
	return all, nil
}

func (r usageReader) dayOf(t time.Time) string {
	if r.Zone == nil {
		return ""
	}
	return t.In(r.Zone).Format(time.DateOnly)
}

func (r usageReader) add(day string, key usageKey, counts usageCounts) {
	if r.sums[day] == nil {
		r.sums[day] = map[usageKey]*usageCounts{}
	}
	sum := r.sums[day][key]
	if sum == nil {
		sum = new(usageCounts)
		r.sums[day][key] = sum
	}
	*sum = sum.plus(counts, 1)
}

// nextQuarter returns the start of the first quarter from a time on that has totals, or endlessSpan.
func (r usageReader) nextQuarter(from int64) (int64, error) {
	return scanValue[int64](queryRow(r.from, `SELECT coalesce(min(start), $3) FROM usage_totals WHERE span = $1 AND start >= $2`, quarterSpan, from, int64(endlessSpan)))
}

// addRuns adds the runs that the totals from firstQuarter on do not count.
func (r usageReader) addRuns(firstQuarter time.Time) error {
	// A run's id is made a moment before it is received.
	const idMargin = time.Minute
	isBacklog, err := hasBacklog(r.from)
	read := func(condition string, args ...any) error {
		return r.from.query(`SELECT `+runUsageColumns+` FROM runs WHERE created >= $2 AND `+condition, args, func(rows rowScanner) error {
			for rows.Next() {
				var u runUsage
				if err := rows.Scan(u.columns()...); err != nil {
					return err
				}
				for key, counts := range u.counts {
					r.add(r.dayOf(u.created), key, counts)
				}
			}
			return nil
		})
	}
	for _, part := range scopeParts(r.Scope) {
		unindexed := `NOT is_indexed AND ended >= 0 AND ` + withoutIndex(part.filter)
		if isBacklog && !r.Scope.All {
			unindexed = part.filter + ` AND ` + withoutIndex(`NOT is_indexed`)
		}
		err = cmp.Or(err, read(unindexed, part.value, r.Since.UnixMicro()),
			read(part.filter+` AND is_indexed AND created < $3 AND id >= $4 AND id < $5`,
				part.value, r.Since.UnixMicro(), firstQuarter.UnixMicro(), firstID(r.Since.Add(-idMargin)), firstID(firstQuarter.Add(idMargin))))
	}
	return err
}

const (
	selectTotals = `SELECT person, agent, project, ` + countColumns + ` FROM `
	// The queries below take a periodRange first.
	selectEveryonesTotals = selectTotals + `usage_totals WHERE span = $1 AND start >= $2 AND start < $3`
	// selectByPeriod lists the periods first, so that a condition on person can skip everyone else's rows.
	selectByPeriod = `WITH RECURSIVE periods (first) AS (SELECT min(start) FROM usage_totals WHERE span = $1 AND start >= $2 AND start < $3
		UNION ALL SELECT (SELECT min(start) FROM usage_totals WHERE span = $1 AND start > first AND start < $3) FROM periods WHERE first IS NOT NULL) ` +
		selectTotals + `periods CROSS JOIN usage_totals WHERE span = $1 AND start = first AND `
	selectPersonsTotals = selectByPeriod + `person = $4`
	selectRangesTotals  = selectByPeriod + `person BETWEEN $4 AND $5`
)

// addTotals adds the scope's totals of a range of seconds to a day.
func (r usageReader) addTotals(day string, from, to int64) (err error) {
	if r.Scope.All {
		return r.addSelected(day, from, to, selectEveryonesTotals)
	}
	for _, part := range scopeParts(r.Scope) {
		err = cmp.Or(err, r.addSelected(day, from, to, selectPersonsTotals, part.value))
	}
	return err
}

// addSelected runs a query for each periodRange of a range of seconds, and adds the totals to a day.
func (r usageReader) addSelected(day string, from, to int64, query string, args ...any) (err error) {
	add := func(rows rowScanner) error {
		var key usageKey
		var c usageCounts
		into := []any{&key.person, &key.agent, &key.project}
		for i := range c { // database/sql would set a *int64 through reflection
			into = append(into, columnFunc[int64](func(count int64) error { c[i] = count; return nil }))
		}
		for rows.Next() {
			if err := rows.Scan(into...); err != nil {
				return err
			}
			r.add(day, key, c)
		}
		return nil
	}
	for _, periods := range coverRange(from, to) {
		err = cmp.Or(err, r.from.query(query, append([]any{periods.span, periods.from, periods.to}, args...), add))
	}
	return err
}

// takeDays returns the rows of the days from FromDay to last, and forgets their sums.
func (r usageReader) takeDays(last string) (all []domain.Usage) {
	for _, day := range slices.Sorted(maps.Keys(r.sums)) {
		if day > last {
			break
		}
		if day >= r.FromDay {
			all = append(all, r.rows(day)...)
		}
		delete(r.sums, day)
	}
	return all
}

func (r usageReader) nameOf(id string) string {
	return r.Name(identity.ParsePerson(cmp.Or(id, config.OwnerName)))
}

// rows returns a day's sums under people's names, in order.
func (r usageReader) rows(day string) []domain.Usage {
	type namedSum struct {
		usageKey
		counts *usageCounts
	}
	named := make([]namedSum, 0, len(r.sums[day]))
	for key, counts := range r.sums[day] {
		key.person = r.nameOf(key.person)
		named = append(named, namedSum{key, counts})
	}
	slices.SortFunc(named, func(a, b namedSum) int {
		if order := strings.Compare(a.person, b.person); order != 0 {
			return order
		}
		return cmp.Or(strings.Compare(a.agent, b.agent), strings.Compare(a.project, b.project))
	})
	rows := make([]domain.Usage, 0, len(named))
	for i, sum := range named {
		if i+1 < len(named) && named[i+1].usageKey == sum.usageKey { // two ids of one person
			named[i+1].counts = new(named[i+1].counts.plus(*sum.counts, 1))
		} else {
			rows = append(rows, sum.counts.toUsage(sum.usageKey, day))
		}
	}
	return rows
}
