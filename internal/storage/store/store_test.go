package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/core/flow"
	"errand/internal/core/run"
)

func open(t *testing.T, dir string) *DB {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func received(id string) run.Change {
	change, _ := run.New(run.Run{ID: id}, flow.OneTurn("echo", "hi"), run.Env{}, time.Now()).Unsaved()
	return change
}

func TestOneProcessOwnsADirectory(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "odd name?#%20 数据")
	s := open(t, dir)
	if _, err := Open(dir); !errors.Is(err, ErrLocked) {
		t.Errorf("got %v", err)
	}
	var synchronous int
	must(t, s.write(func(t *tx) error { return t.row(`PRAGMA synchronous`).Scan(&synchronous) }))
	if info, err := os.Stat(filepath.Join(dir, "errand.db-wal")); err != nil || info.Mode().Perm()&0o077 != 0 || synchronous != 2 {
		t.Errorf("the log is %v, %v, with synchronous=%d", info, err, synchronous)
	}
	must(t, s.Close())
	must(t, open(t, dir).Close())
}

func TestAFileThatCannotBeUsedIsExplained(t *testing.T) {
	t.Parallel()
	newer, damaged := t.TempDir(), t.TempDir()
	s := open(t, newer)
	must(t, s.exec(`INSERT INTO migrations (version_id, is_applied) VALUES (9999, TRUE)`))
	must(t, s.Close())
	must(t, os.WriteFile(filepath.Join(damaged, "errand.db"), []byte(strings.Repeat("not a database", 100)), 0o600))
	for dir, want := range map[string]string{newer: "upgrade Errand", damaged: "damaged"} {
		before, _ := os.ReadFile(filepath.Join(dir, "errand.db"))
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if after, _ := os.ReadFile(filepath.Join(dir, "errand.db")); string(after) != string(before) {
			t.Errorf("%s: the file was changed", want)
		}
	}
}

func TestAFailedWriteTakesNoOtherWithIt(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		defer s.Close()
		hold, refused := make(chan struct{}), errors.New("refused")
		var writes sync.WaitGroup
		writes.Go(func() { _ = s.write(func(*tx) error { <-hold; return nil }) })
		synctest.Wait()
		errs := make([]error, 3)
		for i := range errs {
			writes.Go(func() {
				errs[i] = s.write(func(t *tx) error {
					if _, err := t.receive(fmt.Sprint(i), "run"); err != nil || i != 1 {
						return err
					}
					return refused
				})
			})
		}
		synctest.Wait()
		close(hold)
		writes.Wait()
		for i, err := range errs {
			if _, known, _ := s.Inbox.Lookup(fmt.Sprint(i)); known == (i == 1) || errors.Is(err, refused) != (i == 1) {
				t.Errorf("write %d: stored %v, with %v", i, known, err)
			}
		}
	})
}

func TestAFailedStatementFailsItsTransaction(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	defer s.Close()
	err := s.write(func(t *tx) error {
		t.exec(`INSERT INTO inbox (key, run, at) VALUES ('before', '', 0)`)
		t.exec(`INSERT OR ROLLBACK INTO inbox (key, run, at) VALUES ('before', '', 0)`)
		t.exec(`INSERT INTO inbox (key, run, at) VALUES ('after', '', 0)`)
		return nil
	})
	if err == nil || rowsIn(t, s, "inbox") != 0 {
		t.Errorf("got %v and %d rows", err, rowsIn(t, s, "inbox"))
	}
	must(t, s.Inbox.Record("next"))
}

func TestAFullDiskIsNamedAndPasses(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	defer s.Close()
	limit := func(pages int) {
		must(t, s.exec(fmt.Sprint(`PRAGMA max_page_count = `, pages)))
	}
	change := received(s.Runs.NewID())
	change.Run.Prompt = strings.Repeat("x", 100_000)
	limit(1)
	if _, err := s.Runs.Create("key", change); err == nil || !strings.Contains(err.Error(), "disk is full") || s.Fault() == nil {
		t.Fatalf("got %v", err)
	}
	limit(1 << 20)
	if id, err := s.Runs.Create("key", change); id != change.Run.ID || err != nil || s.Fault() != nil {
		t.Errorf("got %s, %v", id, err)
	}
}

func TestScansTakeTurnsAndHoldUpNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		defer s.Close()
		done := got(s.awaitScan(t.Context()))
		impatient, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		same(t, "a plain list", len(got(s.Runs.List(impatient, RunFilter{Status: run.Failed}, "", 1))), 0)
		_, err := s.Runs.List(impatient, RunFilter{Search: "rare"}, "", 1)
		refused(t, err, context.DeadlineExceeded)
		_, err = s.Runs.Usage(impatient, time.Time{})
		refused(t, err, context.DeadlineExceeded)
		done()
		same(t, "a search in its turn", len(got(s.Runs.List(t.Context(), RunFilter{Search: "rare"}, "", 1))), 0)
	})
}

func TestAKeyIsKnownForThirtyDays(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		defer s.Close()
		first, err := s.Runs.Create("key", received(s.Runs.NewID()))
		must(t, err)
		for _, repeat := range []bool{true, false} {
			time.Sleep(InboxRetention - time.Hour)
			got(s.Prune(t.Context(), 0))
			if id, err := s.Runs.Create("key", received(s.Runs.NewID())); err != nil || (id == first) != repeat {
				t.Errorf("got %s after %s, %v", id, first, err)
			}
		}
	})
}

func TestIDsRiseWhenTheClockIsSetBack(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir)
	last, err := s.Runs.Create("", received(s.Runs.NewID()))
	must(t, err)
	must(t, s.Close())
	synctest.Test(t, func(t *testing.T) { // whose clock starts in 2000
		s := open(t, dir)
		defer s.Close()
		for range 100 {
			id := s.Runs.NewID()
			if id <= last || len(id) != 16 {
				t.Fatalf("%s came after %s", id, last)
			}
			last = id
		}
	})
}

func TestALostDatabaseDoesNotStartAfresh(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(file string) error{
		"cut to nothing":  func(file string) error { return os.Truncate(file, 0) },
		"cut to one byte": func(file string) error { return os.Truncate(file, 1) },
		"only its log":    func(file string) error { return os.Rename(file, file+"-wal") },
	} {
		dir := t.TempDir()
		must(t, open(t, dir).Close())
		must(t, lose(filepath.Join(dir, FileName)))
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "to start afresh") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNothingIsAcceptedOnceTheDatabaseIsGone(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be removed")
	}
	for name, lose := range map[string]func(dir string) error{
		"the folder is removed": os.RemoveAll,
		"the log is removed":    func(dir string) error { return os.Remove(filepath.Join(dir, FileName+"-wal")) },
		"the file is emptied":   func(dir string) error { return os.Truncate(filepath.Join(dir, FileName), 0) },
	} {
		dir := t.TempDir()
		s := open(t, dir)
		must(t, lose(dir))
		if s.Fault() == nil {
			t.Errorf("%s: no fault is reported", name)
		}
		if _, err := s.Runs.Create("key", received(s.Runs.NewID())); err == nil {
			t.Errorf("%s: a run was accepted", name)
		}
		_ = s.Close()
	}
}

func TestCheckLeavesTheOwnersFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "probe"), []byte("mine"), 0o600))
	s := open(t, dir)
	defer s.Close()
	must(t, s.Check())
	same(t, "the file", string(got(os.ReadFile(filepath.Join(dir, "probe")))), "mine")
}
