package blob

import (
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
	"errand/internal/core/run"
)

type fetcher func(ctx context.Context, w io.Writer) error

func (f fetcher) Fetch(ctx context.Context, _ channel.Attachment, w io.Writer) (string, error) {
	return "", f(ctx, w)
}

func newShelf(t *testing.T, fetch fetcher) *Shelf {
	s := New(t.TempDir(), func(string) channel.Fetcher { return fetch })
	t.Cleanup(s.Close)
	return s
}

func (s *Shelf) folders() []string {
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
				s := newShelf(t, func(ctx context.Context, w io.Writer) error {
					time.Sleep(time.Second)
					return c.fetch(ctx, tries.Add(1), w)
				})
				s.Prefetch(withAttachment)
				got, err := s.Attachments(t.Context(), withAttachment)
				if tries.Load() != c.tries {
					t.Errorf("it was tried %d times, want %d", tries.Load(), c.tries)
				}
				if c.problem != "" {
					if err == nil || !strings.Contains(err.Error(), c.problem) || s.folders() != nil {
						t.Errorf("got %v, and the shelf has %q; want %q, and nothing", err, s.folders(), c.problem)
					}
					return
				}
				if err != nil || got[0].Name != "file.png" || got[0].MediaType != "image/png" {
					t.Fatalf("got %+v, %v", got, err)
				}
				if content, _ := os.ReadFile(got[0].Path); string(content) != picture {
					t.Errorf("the file holds %q", content)
				}
			})
		})
	}
}

func TestKeptTakesOnlyItsOwnIDs(t *testing.T) {
	s := newShelf(t, nil)
	id, _, err := s.Keep("claims.png", strings.NewReader("\x00\x01"))
	if file, failed := s.Kept(id); err != nil || failed != nil || file.Name != "claims.png" || file.MediaType != "application/octet-stream" {
		t.Errorf("got %+v, %v, %v", file, err, failed)
	}
	for _, other := range []string{"", ".", "../kept/" + id, "a/../" + id, "aaaa", strings.Repeat("a", 300)} {
		if _, err := s.Kept(other); !errors.Is(err, run.ErrNotFound) {
			t.Errorf("%q gave %v", other, err)
		}
	}
}

func TestTidy(t *testing.T) {
	s := newShelf(t, func(_ context.Context, w io.Writer) error { _, err := io.WriteString(w, "x"); return err })
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	age := func(path string, by time.Duration) { must(os.Chtimes(path, time.Time{}, time.Now().Add(-by))) }
	must(New(filepath.Join(s.dir, "not made yet"), nil).Tidy(nil, nil))
	old, err := s.Attachments(t.Context(), withAttachment)
	must(err)
	_, recent, err := s.Keep("recent", strings.NewReader("x"))
	must(err)
	age(filepath.Dir(old[0].Path), Life+time.Minute)
	age(filepath.Dir(recent.Path), Life-time.Minute)

	must(s.Tidy([]run.Origin{withAttachment}, nil))
	must(s.Tidy(nil, []run.Extras{{File: &channel.File{Path: old[0].Path}}}))
	if left := s.folders(); len(left) != 2 {
		t.Errorf("the shelf has %q, want the file that is in use too", left)
	}
	must(s.Tidy(nil, nil))
	if left := s.folders(); len(left) != 1 || left[0] != filepath.Dir(recent.Path) {
		t.Errorf("the shelf has %q, want only the recent file", left)
	}
	age(s.Folder(withAttachment), 24*time.Hour)
	must(s.Tidy(nil, nil))
	if _, err := os.Stat(s.Folder(withAttachment)); err == nil {
		t.Error("the chat's empty folder is still there")
	}
}
