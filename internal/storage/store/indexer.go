package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"errand/internal/core/run"
)

const (
	// indexBatch is how many ended runs are indexed in one commit. Fewer are left waiting, because queries read
	// those directly. So indexing needs no timer, and one commit in that many turns.
	indexBatch = 64
	// indexBatchBytes ends a batch of long runs early, so that it does not hold the writer for long.
	indexBatchBytes = 96 << 10
	// maxUnindexed is how many ended runs may wait before they count as a backlog, as after an upgrade.
	maxUnindexed = 1000
	// A burst of turns gets all of the CPU. Indexing starts after a burstPause without writes, or after maxBurst.
	burstPause = 500 * time.Millisecond
	maxBurst   = 30 * time.Second

	// isUnindexed selects the ended runs that wait to be indexed, through the index runs_unindexed.
	isUnindexed = `NOT is_indexed AND ended > 0`
	// indexLock guards the totals against other nodes.
	indexLock = "index"
)

var errAlreadyIndexed = errors.New("a run was indexed by another node, or removed")

// An endCounter signals after each indexBatch runs that have ended in this process.
type endCounter struct {
	count atomic.Int64
	batch chan struct{}
}

func (c *endCounter) add(r run.Run) {
	if r.Status.Ended() && c.count.Add(1)%indexBatch == 0 {
		select {
		case c.batch <- struct{}{}:
		default:
		}
	}
}

// KeepIndexed adds ended runs to the search index and the usage totals, in the order in which they ended,
// until ctx is done. Each batch is one transaction, so the next start goes on where this one stopped. It passes
// errors to report, and tries again later.
func (s Runs) KeepIndexed(ctx context.Context, report func(error)) {
	for ctx.Err() == nil {
		count, err := s.indexNext(ctx, indexBatch)
		var batchEnded <-chan struct{}
		var retry <-chan time.Time
		switch {
		case errors.Is(err, errAlreadyIndexed):
			retry = time.After(5 * time.Second)
		case err != nil && ctx.Err() == nil:
			report(err)
			retry = time.After(time.Minute)
		case count > 0:
			continue
		default:
			batchEnded = s.ends.batch
		}
		select {
		case <-batchEnded:
			s.writer.awaitPause(ctx, burstPause, maxBurst)
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// An indexEntry is what the search index gets for one run.
type indexEntry struct {
	id      string
	arrival int64
	terms   string
}

// indexNext indexes one batch if at least the given number of runs wait, and returns its size.
func (s Runs) indexNext(ctx context.Context, atLeast int) (int, error) {
	if waiting, err := countUnindexed(s.db.within(ctx), atLeast); err != nil || waiting < atLeast {
		return 0, err
	}
	entries, usage, err := s.readBatch(ctx)
	if err != nil || len(entries) == 0 {
		return 0, err
	}
	// SQLite writes a new segment of its index whenever the numbers do not ascend.
	slices.SortFunc(entries, func(a, b indexEntry) int { return cmp.Compare(a.arrival, b.arrival) })
	return len(entries), s.writeInBackground(ctx, func(t *tx) error {
		t.lock(indexLock)
		for _, e := range entries {
			t.expect(errAlreadyIndexed, `UPDATE runs SET is_indexed = TRUE WHERE id = $1 AND NOT is_indexed`, e.id)
		}
		t.addTotals(usage)
		for _, e := range entries {
			t.exec(s.db.terms().insert, e.arrival, e.terms)
		}
		return nil
	})
}

// readBatch does all of a batch's work that does not need the writer.
func (s Runs) readBatch(ctx context.Context) (entries []indexEntry, usage periodTotals, err error) {
	query := s.selectDocuments() + isUnindexed + ` ORDER BY ended LIMIT $1`
	err = s.db.within(ctx).query(query, []any{indexBatch}, func(rows rowScanner) error {
		entries, usage = nil, periodTotals{}
		for size := 0; size < indexBatchBytes && rows.Next(); {
			d, err := scanDocument(rows)
			if err != nil {
				return err
			}
			entry := indexEntry{d.ID, d.arrival, d.terms()}
			entries, size = append(entries, entry), size+len(entry.terms)
			usage.add(runUsage{d.person, d.Agent, d.Created, d.Metadata}, 1)
		}
		return nil
	})
	return entries, usage, err
}

// deleteRun runs a statement that may delete one run, and takes that run out of the search index and the totals.
func (s *conn) deleteRun(t *tx, statement string, args ...any) (deleted bool, err error) {
	var arrival int64
	var isIndexed bool
	t.lock(indexLock)
	found, err := list(t, func(row scanner) (u runUsage, err error) {
		err = row.Scan(append(u.columns(), &arrival, &isIndexed)...)
		return u, err
	}, statement+` RETURNING `+runUsageColumns+`, `+s.db.terms().arrival+`, is_indexed`, args...)
	if err == nil && isIndexed {
		usage := periodTotals{}
		usage.add(found[0], -1)
		t.addTotals(usage)
		t.exec(s.db.terms().remove, arrival)
	}
	return len(found) > 0, err
}

func countUnindexed(from querier, limit int) (int, error) {
	return scanValue[int](queryRow(from, `SELECT count(*) FROM (SELECT 1 FROM runs WHERE `+isUnindexed+` ORDER BY ended LIMIT $1) waiting`, limit))
}

func hasBacklog(from querier) (bool, error) {
	waiting, err := countUnindexed(from, maxUnindexed+1)
	return waiting > maxUnindexed, err
}

// withoutIndex wraps a condition, so that the database does not choose its index.
func withoutIndex(condition string) string { return `CASE WHEN ` + condition + ` THEN 1 END = 1` }
