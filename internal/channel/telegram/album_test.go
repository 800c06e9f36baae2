package telegram_test

import (
	"io"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel/channeltest"
)

func picture(from, caption string) channeltest.Post {
	return channeltest.Post{User: from, Text: caption, File: channeltest.Picture}
}

// wantNext checks the next message's text and its number of attachments.
func (f fixture) wantNext(t *testing.T, text string, files int) {
	t.Helper()
	if m := f.inbox.NextMessage(); m.Text != text || len(m.Attachments) != files {
		t.Fatalf("got %+v, want %q with %d files", m, text, files)
	}
}

func (f fixture) wantNoMore(t *testing.T) {
	t.Helper()
	time.Sleep(time.Minute)
	if f.Unconfirmed() > 0 || f.inbox.Unseen() > 0 {
		t.Errorf("%d unconfirmed, %d unseen", f.Unconfirmed(), f.inbox.Unseen())
	}
}

func TestAlbumAcrossPolls(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		var ids []string
		for i := range 4 { // In a group, only one part of an album mentions the bot.
			post := channeltest.Post{User: user, Chat: f.Group(), File: channeltest.Picture, Ambient: i != 2}
			if i%2 == 0 {
				post.Text = strconv.Itoa(i)
			}
			ids = append(ids, f.PostInAlbum("a", post).ID)
			time.Sleep(700 * time.Millisecond)
		}
		f.Say(user, "after")
		if m := f.inbox.NextMessage(); m.ID != ids[0] || m.Text != "0\n\n2" || len(m.Attachments) != 4 || m.Ambient {
			t.Errorf("got %+v", m)
		}
		f.wantNext(t, "after", 0)
		f.wantNoMore(t)
	})
}

func TestAlbumsThatOverlap(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		f.Say(user, "before")
		f.PostInAlbum("a", picture(user, "a"))
		f.PostInAlbum("b", picture("1002", "b"))
		f.PostInAlbum("a", picture(user, ""))
		began := time.Now()
		f.wantNext(t, "before", 0)
		if time.Since(began) > 0 {
			t.Errorf("an earlier message waited for %s", time.Since(began))
		}
		for range 3 {
			time.Sleep(500 * time.Millisecond)
			f.PostInAlbum("b", picture("1002", ""))
		}
		began = time.Now()
		f.wantNext(t, "a", 2)
		f.wantNext(t, "b", 4)
		if time.Since(began) > 1500*time.Millisecond {
			t.Errorf("the albums came %s after the last part", time.Since(began))
		}
		f.wantNoMore(t)
	})
}

func TestAlbumAtTheEndOfAFullPoll(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		texts := slices.Repeat([]string{"backlog"}, 96)
		f.inbox = f.inbox.Restart(f.bot, func() {
			f.PostInAlbum("a", picture(user, "a"))
			f.PostInAlbum("a", picture(user, ""))
			for _, text := range texts {
				f.Say(user, text)
			}
			for range 5 {
				f.PostInAlbum("b", picture(user, ""))
			}
		})
		f.inbox.WaitConnected()
		f.wantNext(t, "a", 2)
		for _, text := range texts {
			f.wantNext(t, text, 0)
		}
		f.wantNext(t, "", 5)
		f.wantNoMore(t)
	})
}

func TestPartialAlbumSurvivesRestart(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		f.PostInAlbum("a", picture(user, "a"))
		synctest.Wait()
		f.inbox = f.inbox.Restart(newBot(t, f.Server, io.Discard), func() { f.PostInAlbum("a", picture(user, "")) })
		f.wantNext(t, "a", 2)
	})
}

func TestLatePartIsNotLost(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		f.PostInAlbum("a", picture(user, ""))
		album := f.inbox.NextMessage()
		f.PostInAlbum("a", picture(user, ""))
		if late := f.inbox.NextMessage(); late.ID == album.ID || len(late.Attachments) != 1 {
			t.Errorf("got %+v after %+v", late, album)
		}
	})
}
