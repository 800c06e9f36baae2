package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/text/search"
)

const (
	// searchChunk is how many candidates one query reads.
	searchChunk = 64
	// fewCandidates are quicker to read than to narrow down with another term, which may be a common one.
	fewCandidates = 16
	// searchTimeout ends a search that the index cannot narrow down, such as one for a rare phrase of common words.
	searchTimeout = 10 * time.Second
)

var errSearchTooSlow = errs.Refuse(errs.ErrInvalid, "the search was stopped after %s, because too many runs have its words; add a rarer word", searchTimeout)

// A Hit is the summary of a run that a search has found.
type Hit struct {
	run.Run
	Passage search.Passage
}

// Search is List for the runs that match a query, in the order in which they were stored. isPartial means
// that so many runs wait to be indexed that some were not searched.
//
// The index only proposes candidates. Each is then tested against the filter and the query, exactly as a run
// that is not indexed yet.
func (s Runs) Search(ctx context.Context, filter RunFilter, query search.Query, before string, limit int) (hits []Hit, isPartial bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, searchTimeout, errSearchTooSlow)
	defer cancel()
	defer func() {
		if err != nil && errors.Is(context.Cause(ctx), errSearchTooSlow) {
			err = errSearchTooSlow
		}
	}()
	r := searcher{conn: s.conn, ctx: ctx, filter: filter, parts: scopeParts(filter.Scope), query: query, conditions: termConditions(filter, query)}
	first, last, err := r.arrivals(before)
	if err != nil || len(r.parts) == 0 {
		return nil, false, err
	}
	// These are read first, so that a run which is indexed meanwhile is not missed.
	unindexed, isPartial, err := r.unindexed()
	for partition := last / partitionSize; err == nil && partition >= first/partitionSize && len(hits) < limit; partition-- {
		var candidates []int64
		candidates, err = r.lookUp(partition)
		candidates = slices.DeleteFunc(append(candidates, unindexed...), func(n int64) bool { return n > last || n/partitionSize != partition })
		slices.SortFunc(candidates, func(a, b int64) int { return cmp.Compare(b, a) })
		for chunk := range slices.Chunk(slices.Compact(candidates), searchChunk) {
			if err != nil || len(hits) >= limit {
				break
			}
			var more []Hit
			more, err = r.test(chunk)
			hits = append(hits, more...)
		}
	}
	return hits[:min(len(hits), limit)], isPartial, err
}

// A searcher runs one search.
type searcher struct {
	*conn
	ctx        context.Context
	filter     RunFilter
	parts      []scopePart
	query      search.Query
	conditions []termCondition
}

// reader returns a querier that waits for its turn before each query. So a long search blocks no other.
func (r searcher) reader() querier {
	return querierFunc(func(query string, args []any, read func(rowScanner) error) error {
		done, err := r.awaitScan(r.ctx)
		if err != nil {
			return err
		}
		defer done()
		return r.db.within(r.ctx).query(query, args, read)
	})
}

// arrivals returns the range of the runs that were stored before the given one, or else of all runs.
func (r searcher) arrivals(before string) (first, last int64, err error) {
	err = queryRow(r.reader(), fmt.Sprintf(`SELECT coalesce((SELECT min(%[1]s) FROM runs), 0),
		coalesce((SELECT %[1]s - 1 FROM runs WHERE id >= $1 ORDER BY id LIMIT 1), (SELECT max(%[1]s) FROM runs), 0)`, r.db.terms().arrival),
		cmp.Or(before, maxSuffix)).Scan(&first, &last)
	return first, last, err
}

// unindexed returns the arrivals of the scope's unfinished runs, and of its latest runs that wait to be indexed.
func (r searcher) unindexed() (all []int64, isPartial bool, err error) {
	isBacklog, err := hasBacklog(r.reader())
	read := func(part scopePart, condition string, limit int) int {
		var found []int64
		if err == nil {
			found, err = list(r.reader(), scanValue[int64], `SELECT `+r.db.terms().arrival+` FROM runs WHERE `+condition+` LIMIT $2`, part.value, limit)
		}
		all = append(all, found...)
		return len(found)
	}
	for _, part := range r.parts {
		read(part, `ended = 0 AND `+withoutIndex(part.filter), math.MaxInt32)
		waiting := isUnindexed + ` AND ` + withoutIndex(part.filter) + ` ORDER BY ended DESC`
		if isBacklog && !r.filter.Scope.All {
			waiting = part.filter + ` AND ` + withoutIndex(isUnindexed) + ` ORDER BY id DESC`
		}
		isPartial = read(part, waiting, maxUnindexed+1) > maxUnindexed || isPartial
	}
	return all, isPartial, err
}

// A termCondition holds for the runs that have any of some terms, or else a term that starts with a prefix.
type termCondition struct {
	terms  []string
	prefix string
}

// termConditions returns what the index must have for a run that matches.
func termConditions(filter RunFilter, query search.Query) (all []termCondition) {
	if !filter.Scope.All {
		var tags []string
		for _, part := range scopeParts(filter.Scope) {
			tags = append(tags, scopeTag(part.value))
		}
		all = append(all, termCondition{terms: tags})
	}
	for _, prefix := range query.Prefixes() {
		all = append(all, termCondition{[]string{tooLongTag}, prefix})
	}
	if filter.Status != "" || len(all) == 0 {
		all = append(all, termCondition{prefix: statusTag + string(filter.Status)})
	}
	return all
}

// lookUp returns the arrivals of a partition's indexed runs that may match.
func (r searcher) lookUp(partition int64) ([]int64, error) {
	d := r.db.terms()
	find := func(limit int, conditions ...termCondition) ([]int64, error) {
		return list(r.reader(), scanValue[int64], d.lookup+` LIMIT $2`, d.expression(partition, conditions), limit)
	}
	for i := 0; i < len(r.conditions) && len(r.conditions) > 1; i++ {
		if found, err := find(fewCandidates+1, r.conditions[i]); err != nil || len(found) <= fewCandidates {
			r.conditions[0], r.conditions[i] = r.conditions[i], r.conditions[0] // it is probably rare in the next partition too
			return found, err
		}
	}
	return find(partitionSize, r.conditions...)
}

// test reads up to searchChunk candidates, and returns those that match, the latest first.
func (r searcher) test(candidates []int64) (hits []Hit, err error) {
	args, params := make([]any, searchChunk), make([]string, searchChunk)
	for i := range args { // always as many, so that the statement is prepared once
		args[i], params[i] = candidates[min(i, len(candidates)-1)], fmt.Sprint("$", i+1)
	}
	arrival := r.db.terms().arrival
	query := r.selectDocuments() + arrival + ` IN (` + strings.Join(params, ", ") + `) ORDER BY ` + arrival + ` DESC`
	err = r.reader().query(query, args, func(rows rowScanner) error {
		for hits = nil; rows.Next(); {
			d, err := scanDocument(rows)
			if err != nil {
				return err
			}
			if !r.selects(d) {
				continue
			}
			if passage, ok := r.query.Match(d.fields()); ok {
				hits = append(hits, Hit{summarize(d.Run), passage})
			}
		}
		return nil
	})
	return hits, err
}

// selects reports whether a run passes the filter.
func (r searcher) selects(d document) bool {
	scope := r.filter.Scope
	isInScope := scope.All || d.group != "" && slices.Contains(scope.Groups, d.group)
	for _, p := range scope.People {
		isInScope = isInScope || personColumn(p) == d.person
	}
	return isInScope && (r.filter.Status == "" || r.filter.Status == d.Status)
}

// summarize leaves what selectRunSummaries would read.
func summarize(r run.Run) run.Run {
	r.Prompt, r.Input, r.Output = fmt.Sprintf("%.200s", r.Prompt), nil, nil
	return r
}
