package store

import "errors"

// maxBatch bounds how long the first write of a commit waits for the others.
const maxBatch = 256

var errClosed = errors.New("the database is closed")

// A write is one transition. It may be run more than once, all but the last time rolled back.
type write struct {
	apply func(*tx) error
	done  chan error
}

// The writer makes all of a process's commits. It commits all that is waiting at once, so a lone
// write pays for one sync and no delay, and a crowd shares one.
type writer struct {
	db        database
	tx        tx
	committed func(runs []string)

	waiting       chan write
	stop, stopped chan struct{}
}

func newWriter(db database, committed func(runs []string)) *writer {
	w := &writer{db: db, committed: committed, waiting: make(chan write), stop: make(chan struct{}), stopped: make(chan struct{})}
	go w.loop()
	return w
}

func (s *conn) write(apply func(*tx) error) error {
	op := write{apply, make(chan error, 1)}
	select {
	case s.writer.waiting <- op:
		return <-op.done
	case <-s.writer.stop:
		return errClosed
	}
}

func (w *writer) loop() {
	defer close(w.stopped)
	var batch []write
	for {
		select {
		case first := <-w.waiting:
			batch = w.gather(append(batch[:0], first))
		case <-w.stop:
			return
		}
		// One write's error must not fail the others. That is rare enough to sort out afterwards,
		// which spares every commit its savepoints.
		together := w.commit(batch)
		for i, op := range batch {
			if together != nil && len(batch) > 1 {
				op.done <- w.commit(batch[i : i+1])
			} else {
				op.done <- together
			}
		}
		clear(batch)
	}
}

func (w *writer) gather(batch []write) []write {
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

func (w *writer) commit(batch []write) error {
	t := &w.tx
	err := w.db.transact(func(open transaction) (err error) {
		t.transaction, t.traced = open, t.traced[:0]
		for i := 0; err == nil && i < len(batch); i++ {
			err = batch[i].apply(t)
		}
		return err
	})
	if err == nil {
		w.committed(t.traced)
	}
	return err
}

func (w *writer) close() {
	close(w.stop)
	<-w.stopped
}
