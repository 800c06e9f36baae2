package store

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// maxBatch limits the writes in one commit, and so the time that the first write waits for the others.
const maxBatch = 256

var errClosed = errors.New("the database is closed")

// A writeOp is one atomic write. If apply is called several times, only the last call is committed.
type writeOp struct {
	apply func(*tx) error
	done  chan error
}

// The writer makes the commits of the process. It commits all waiting writes together, so a single write has
// no added delay, and concurrent writes share one disk sync.
type writer struct {
	db        database
	tx        tx
	committed func([]Change)

	waiting       chan writeOp
	stop, stopped chan struct{}
	// lastWrite is when the latest write began or ended, in Unix nanoseconds. Background work does not count.
	lastWrite atomic.Int64
}

func newWriter(db database, committed func([]Change)) *writer {
	w := &writer{db: db, committed: committed, waiting: make(chan writeOp), stop: make(chan struct{}), stopped: make(chan struct{})}
	go w.loop()
	return w
}

func (s *conn) write(apply func(*tx) error) error {
	s.writer.lastWrite.Store(time.Now().UnixNano())
	defer func() { s.writer.lastWrite.Store(time.Now().UnixNano()) }()
	return s.writer.submit(apply)
}

// writeInBackground is write for work that nobody waits for, and that is safe to repeat. It keeps out of the way of
// turns, whose commits follow each other closely. It announces no changes.
func (s *conn) writeInBackground(ctx context.Context, apply func(*tx) error) error {
	s.writer.awaitPause(ctx, 10*time.Millisecond, time.Second)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return s.db.writeAside(ctx, s.writer, apply)
}

// awaitPause returns when nothing has been written for the length of a pause, when limit has passed, or when ctx is done.
func (w *writer) awaitPause(ctx context.Context, pause, limit time.Duration) {
	for range limit / pause {
		if time.Since(time.Unix(0, w.lastWrite.Load())) >= pause {
			return
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (w *writer) submit(apply func(*tx) error) error {
	op := writeOp{apply, make(chan error, 1)}
	select {
	case w.waiting <- op:
		return <-op.done
	case <-w.stop:
		return errClosed
	}
}

// writeValue is write for a function that also returns a result.
func writeValue[T any](s *conn, apply func(*tx) (T, error)) (result T, err error) {
	err = s.write(func(t *tx) (err error) {
		result, err = apply(t)
		return err
	})
	return result, err
}

// execAffected commits one statement, and reports whether it changed any row.
func (s *conn) execAffected(query string, args ...any) (bool, error) {
	return writeValue(s, func(t *tx) (bool, error) { return t.execAffected(query, args...) })
}

// exec commits one statement.
func (s *conn) exec(query string, args ...any) error {
	return s.write(func(t *tx) error { t.exec(query, args...); return nil })
}

func (w *writer) loop() {
	defer close(w.stopped)
	var batch []writeOp
	for {
		select {
		case first := <-w.waiting:
			batch = w.fillBatch(append(batch[:0], first))
		case <-w.stop:
			return
		}
		// One write's error must not fail the others, so a failed batch is retried write by write. That is
		// rare, and cheaper than a savepoint for every write.
		batchErr := w.commit(batch)
		for i, op := range batch {
			if batchErr != nil && len(batch) > 1 {
				op.done <- w.commit(batch[i : i+1])
			} else {
				op.done <- batchErr
			}
		}
		clear(batch)
	}
}

func (w *writer) fillBatch(batch []writeOp) []writeOp {
	for len(batch) < maxBatch {
		select {
		case op := <-w.waiting:
			batch = append(batch, op)
		default:
			return batch
		}
	}
	return batch
}

func (w *writer) commit(batch []writeOp) error {
	t := &w.tx
	err := w.db.transact(func(open transaction) (err error) {
		t.transaction, t.changes = open, t.changes[:0]
		for i := 0; err == nil && i < len(batch); i++ {
			err = batch[i].apply(t)
		}
		t.notify(t.changes)
		return err
	})
	if err == nil {
		w.committed(t.changes)
	}
	return err
}

func (w *writer) close() {
	close(w.stop)
	<-w.stopped
}
