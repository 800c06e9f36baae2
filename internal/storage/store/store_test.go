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
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/text/search"
)

func openStore(t *testing.T, dir string) *DB {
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

func newChange(id string) run.Change {
	change, _ := run.New(run.Run{ID: id}, flow.OneTurn("echo", "hi"), run.Env{}, time.Now()).Unsaved()
	return change
}

func TestOneProcessOwnsADirectory(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "odd name?#%20 数据")
	s := openStore(t, dir)
	if _, err := Open(dir); !errors.Is(err, ErrLocked) {
		t.Errorf("got %v", err)
	}
	var synchronous int
	must(t, s.write(func(t *tx) error { return queryRow(t, `PRAGMA synchronous`).Scan(&synchronous) }))
	if info, err := os.Stat(filepath.Join(dir, "errand.db-wal")); err != nil || info.Mode().Perm()&0o077 != 0 || synchronous != 2 {
		t.Errorf("the log is %v, %v, with synchronous=%d", info, err, synchronous)
	}
	must(t, s.Close())
	must(t, openStore(t, dir).Close())
}

func TestAFileThatCannotBeUsedIsExplained(t *testing.T) {
	t.Parallel()
	newer, damaged := t.TempDir(), t.TempDir()
	s := openStore(t, newer)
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

func TestFailedWriteDoesNotFailItsBatch(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := openStore(t, t.TempDir())
		defer s.Close()
		hold, refused := make(chan struct{}), errors.New("refused")
		var writes sync.WaitGroup
		writes.Go(func() { _ = s.write(func(*tx) error { <-hold; return nil }) })
		synctest.Wait()
		errs := make([]error, 3)
		for i := range errs {
			writes.Go(func() {
				errs[i] = s.write(func(t *tx) error {
					if _, err := t.recordKey(fmt.Sprint(i), "run"); err != nil || i != 1 {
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
	s := openStore(t, t.TempDir())
	defer s.Close()
	err := s.write(func(t *tx) error {
		t.exec(`INSERT INTO inbox (key, run, at) VALUES ('before', '', 0)`)
		t.exec(`INSERT OR ROLLBACK INTO inbox (key, run, at) VALUES ('before', '', 0)`)
		t.exec(`INSERT INTO inbox (key, run, at) VALUES ('after', '', 0)`)
		return nil
	})
	if err == nil || countRows(t, s, "inbox") != 0 {
		t.Errorf("got %v and %d rows", err, countRows(t, s, "inbox"))
	}
	must(t, s.Inbox.Record("next"))
}

func TestFullDiskIsReportedAndRecovers(t *testing.T) {
	t.Parallel()
	s := openStore(t, t.TempDir())
	defer s.Close()
	limit := func(pages int) {
		must(t, s.exec(fmt.Sprint(`PRAGMA max_page_count = `, pages)))
	}
	change := newChange(s.Runs.NewID())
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

func TestSearchesAndSumsRunOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openStore(t, t.TempDir())
		defer s.Close()
		done := mustGet(s.awaitScan(t.Context()))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		assertEqual(t, "a plain list", len(mustGet(s.Runs.List(ctx, RunFilter{Scope: identity.Owner().Scope(), Status: run.Failed}, "", 1))), 0)
		_, _, err := s.Runs.Search(ctx, everyone, search.Parse("rare"), "", 1)
		assertErrorIs(t, err, errSearchTooSlow)
		_, err = s.Runs.Usage(ctx, UsageQuery{Scope: everyone.Scope})
		assertErrorIs(t, err, context.DeadlineExceeded)
		done()
		assertEqual(t, "a search in its turn", len(find(t, s, everyone, "rare")), 0)
	})
}

func TestAKeyIsKnownForThirtyDays(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := openStore(t, t.TempDir())
		defer s.Close()
		first, err := s.Runs.Create("key", newChange(s.Runs.NewID()))
		must(t, err)
		for _, repeat := range []bool{true, false} {
			time.Sleep(InboxRetention - time.Hour)
			mustGet(s.Prune(t.Context(), 0))
			if id, err := s.Runs.Create("key", newChange(s.Runs.NewID())); err != nil || (id == first) != repeat {
				t.Errorf("got %s after %s, %v", id, first, err)
			}
		}
	})
}

func TestIDsIncreaseWhenTheClockIsSetBack(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := openStore(t, dir)
	last, err := s.Runs.Create("", newChange(s.Runs.NewID()))
	must(t, err)
	must(t, s.Close())
	synctest.Test(t, func(t *testing.T) { // the fake clock starts in 2000
		s := openStore(t, dir)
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

func TestLostDatabaseIsNotRecreated(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(file string) error{
		"cut to nothing":  func(file string) error { return os.Truncate(file, 0) },
		"cut to one byte": func(file string) error { return os.Truncate(file, 1) },
		"only its log":    func(file string) error { return os.Rename(file, file+"-wal") },
	} {
		dir := t.TempDir()
		must(t, openStore(t, dir).Close())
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
		s := openStore(t, dir)
		must(t, lose(dir))
		if s.Fault() == nil {
			t.Errorf("%s: no fault is reported", name)
		}
		if _, err := s.Runs.Create("key", newChange(s.Runs.NewID())); err == nil {
			t.Errorf("%s: a run was accepted", name)
		}
		_ = s.Close()
	}
}

func TestCheckKeepsUnrelatedFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "probe"), []byte("mine"), 0o600))
	s := openStore(t, dir)
	defer s.Close()
	must(t, s.Check())
	assertEqual(t, "the file", string(mustGet(os.ReadFile(filepath.Join(dir, "probe")))), "mine")
}
