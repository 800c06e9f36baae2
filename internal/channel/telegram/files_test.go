package telegram_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/telegram/telegramtest"
)

func writeFile(t *testing.T, f *channeltest.File) *channel.File {
	file := &channel.File{Name: f.Name, MediaType: f.MediaType, Path: filepath.Join(t.TempDir(), "file"), Size: int64(len(f.Data))}
	must(t, os.WriteFile(file.Path, f.Data, 0o600))
	return file
}

func TestPicturesAreSentAsPhotosIfPossible(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		asked := f.Post(channeltest.Post{User: user, Chat: f.Group(), Thread: "42", Text: "show me"})
		to := f.inbox.NextMessage().ReplyTo
		for i, test := range []struct {
			file *channeltest.File
			name string // A photo has no name.
		}{
			{channeltest.Picture, ""},
			{&channeltest.File{Name: "odd.png", MediaType: "image/png", Data: []byte("no picture")}, "odd.png"},
			{&channeltest.File{Name: "a.gif", MediaType: "image/gif", Data: []byte("GIF89a")}, "a.gif"},
		} {
			_, err := f.bot.Send(t.Context(), channel.Post{To: to, File: writeFile(t, test.file)})
			must(t, err)
			if all := f.Bubbles(to.Chat); len(all) != i+1 || all[i].File.Name != test.name || all[i].Thread != "42" || all[i].Quotes != asked.ID {
				t.Fatalf("after %s the chat shows %#v", test.file.Name, all)
			}
		}

		f.Intercept(channeltest.Once(channeltest.Fault{NoResponse: true}, nil))
		_, err := f.bot.Send(t.Context(), channel.Post{To: to, File: writeFile(t, channeltest.Picture)})
		channeltest.WantUnknown(t, err)
		if len(f.Bubbles(to.Chat)) != 4 {
			t.Error("an unconfirmed photo was sent again")
		}
	})
}

func TestDownloadLimitIsExplained(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		f.Post(channeltest.Post{User: user, File: &channeltest.File{Name: "big.zip", Data: make([]byte, 20<<20+1)}})
		if _, err := f.bot.Fetch(t.Context(), f.inbox.NextMessage().Attachments[0], io.Discard); err == nil || !strings.Contains(err.Error(), "20 MB") {
			t.Errorf("got %v", err)
		}
	})
}

func TestUnusualFilePaths(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]string{"voice/a b?.oga": "", "": "--local", "/var/lib/f": "--local", "../f": "--local", "gone": "HTTP 404"} {
		bot := newBot(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/getFile"):
				fmt.Fprintf(w, `{"ok":true,"result":{"file_path":%q}}`, path)
			case r.URL.Path != "/file/bot"+telegramtest.Token+"/voice/a b?.oga":
				http.NotFound(w, r)
			}
		}), io.Discard)
		name, err := bot.Fetch(t.Context(), channel.Attachment{Ref: "id"}, io.Discard)
		if got := fmt.Sprint(err); want == "" && name != "a b?.oga" || !strings.Contains(got, want) || strings.Contains(got, telegramtest.Token) {
			t.Errorf("%q gave %q, %v", path, name, err)
		}
	}
}
