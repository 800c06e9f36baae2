package blob

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

type fetcher func(ctx context.Context, w io.Writer) error

func (f fetcher) Fetch(ctx context.Context, _ channel.Attachment, w io.Writer) (string, error) {
	return "", f(ctx, w)
}

func newStore(t *testing.T, fetch fetcher) *Store {
	s := New(t.TempDir(), nil, func(string) channel.Fetcher { return fetch })
	t.Cleanup(s.Close)
	return s
}

func (s *Store) folders() []string {
	found, _ := filepath.Glob(filepath.Join(s.dir, "*", "*"))
	return found
}

var withAttachment = run.Origin{ReplyTo: &run.Destination{Account: "bot"}, Attachments: []channel.Attachment{{Ref: "ref", Size: 1}}}

func TestDownload(t *testing.T) {
	const picture = "\x89PNG\r\n\x1a\n"
	for name, c := range map[string]struct {
		// fetch is given the number of the try.
		fetch   func(ctx context.Context, try int32, w io.Writer) error
		tries   int32
		problem string
	}{
		"breaks off once": {func(_ context.Context, try int32, w io.Writer) error {
			if _, err := io.WriteString(w, picture); try > 1 {
				return err
			}
			return io.ErrUnexpectedEOF
		}, 2, ""},
		"keeps failing": {func(context.Context, int32, io.Writer) error { return errors.New("HTTP 502") }, 3, "HTTP 502"},
		"is refused": {func(context.Context, int32, io.Writer) error {
			return channel.Refuse(channel.Rejected, errors.New("too big for a bot"))
		}, 1, "too big for a bot"},
		"never ends": {func(ctx context.Context, _ int32, _ io.Writer) error { <-ctx.Done(); return ctx.Err() }, 1, "deadline"},
		"is larger than it said": {func(_ context.Context, _ int32, w io.Writer) error {
			_, err := w.Write(make([]byte, MaxSize+1))
			return err
		}, 1, "over the limit of 50 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var tries atomic.Int32
				s := newStore(t, func(ctx context.Context, w io.Writer) error {
					time.Sleep(time.Second)
					return c.fetch(ctx, tries.Add(1), w)
				})
				s.Prefetch(withAttachment)
				got, err := s.Attachment(t.Context(), withAttachment, withAttachment.Attachments[0])
				if tries.Load() != c.tries {
					t.Errorf("it was tried %d times, want %d", tries.Load(), c.tries)
				}
				if c.problem != "" {
					if err == nil || !strings.Contains(err.Error(), c.problem) || s.folders() != nil {
						t.Errorf("got %v, and the store has %q; want %q, and nothing", err, s.folders(), c.problem)
					}
					return
				}
				if err != nil || got.Name != "file.png" || got.MediaType != "image/png" {
					t.Fatalf("got %+v, %v", got, err)
				}
				if content, _ := os.ReadFile(got.Path); string(content) != picture {
					t.Errorf("the file holds %q", content)
				}
			})
		})
	}
}

func TestGetTakesOnlyItsOwnIDs(t *testing.T) {
	s := newStore(t, nil)
	id, _, err := s.Put(identity.Owner().Person, "claims.png", strings.NewReader("\x00\x01"))
	if file, failed := s.Get(identity.Owner().Person, id); err != nil || failed != nil || file.Name != "claims.png" || file.MediaType != "application/octet-stream" {
		t.Errorf("got %+v, %v, %v", file, err, failed)
	}
	for _, other := range []string{"", ".", "../kept/" + id, "a/../" + id, "aaaa", strings.Repeat("a", 300)} {
		if _, err := s.Get(identity.Owner().Person, other); !errors.Is(err, errs.ErrNotFound) {
			t.Errorf("%q gave %v", other, err)
		}
	}
}

func TestPrune(t *testing.T) {
	s := newStore(t, func(_ context.Context, w io.Writer) error { _, err := io.WriteString(w, "x"); return err })
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	mustPrune := func(_ int, err error) { t.Helper(); must(err) }
	age := func(path string, by time.Duration) { must(os.Chtimes(path, time.Time{}, time.Now().Add(-by))) }
	mustPrune(New(filepath.Join(s.dir, "not made yet"), nil, nil).Prune(nil, nil))
	old, err := s.Attachment(t.Context(), withAttachment, withAttachment.Attachments[0])
	must(err)
	_, recent, err := s.Put(identity.Owner().Person, "recent", strings.NewReader("x"))
	must(err)
	age(filepath.Dir(old.Path), Retention+time.Minute)
	age(filepath.Dir(recent.Path), Retention-time.Minute)

	mustPrune(s.Prune([]run.Origin{withAttachment}, nil))
	mustPrune(s.Prune(nil, []run.Extras{{File: &channel.File{Path: old.Path}}}))
	if left := s.folders(); len(left) != 2 {
		t.Errorf("the store has %q, want the file that is in use too", left)
	}
	mustPrune(s.Prune(nil, nil))
	if left := s.folders(); len(left) != 1 || left[0] != filepath.Dir(recent.Path) {
		t.Errorf("the store has %q, want only the recent file", left)
	}
	age(s.ChatFolder(withAttachment), 24*time.Hour)
	mustPrune(s.Prune(nil, nil))
	if _, err := os.Stat(s.ChatFolder(withAttachment)); err == nil {
		t.Error("the chat's empty folder is still there")
	}
}

func TestPruneRemovesOnlyWhatErrandMade(t *testing.T) {
	s := newStore(t, nil)
	owners := []string{"2026/taxes.pdf", "photos/holiday/a.jpg", "kept/letters/b.txt", "readme.txt", "empty/"}
	for _, name := range owners {
		path := filepath.Join(s.dir, name)
		err := os.MkdirAll(filepath.Dir(s.dir+"/"+name), 0o700)
		if err == nil && !strings.HasSuffix(name, "/") {
			err = os.WriteFile(path, []byte("mine"), 0o600)
		}
		for ; err == nil && path != s.dir; path = filepath.Dir(path) {
			err = os.Chtimes(path, time.Time{}, time.Now().Add(-5*Retention))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if _, err := s.Prune(nil, nil); err != nil {
		t.Error(err)
	}
	for _, name := range owners {
		if _, err := os.Stat(filepath.Join(s.dir, name)); err != nil {
			t.Error(err)
		}
	}
	if listed, err := List(s.dir); len(listed) > 0 || err != nil {
		t.Errorf("the owner's files count as Errand's: %v, %v", listed, err)
	}
}

func TestTheTotalSizeIsLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t, func(_ context.Context, w io.Writer) error { _, err := w.Write(make([]byte, 40)); return err })
		s.SetLimit(100)
		put := func(name string, size int) error {
			_, _, err := s.Put(identity.Owner().Person, name, bytes.NewReader(make([]byte, size)))
			return err
		}
		if err := errors.Join(put("a", 30), put("a", 30), put("a", 30), put("a", 30), put("b", 40)); err != nil {
			t.Fatal("repeats or failures were counted:", err)
		}
		_, downloadErr := s.Attachment(t.Context(), withAttachment, withAttachment.Attachments[0])
		for _, err := range []error{put("c", 31), downloadErr} {
			if !errors.Is(err, errs.ErrTooLarge) || !strings.Contains(err.Error(), "limits.files") {
				t.Errorf("got %v", err)
			}
		}
		if err := put("c", 30); err != nil || len(s.folders()) != 3 {
			t.Errorf("got %v, and the store has %q", err, s.folders())
		}

		restarted := New(s.dir, nil, nil)
		restarted.SetLimit(100)
		if _, _, err := restarted.Put(identity.Owner().Person, "d", strings.NewReader("x")); !errors.Is(err, errs.ErrTooLarge) {
			t.Errorf("after a restart: got %v", err)
		}
	})
}
