package chat_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/webhook/webhooktest"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/source/chat"
	"errand/internal/storage/blob"
)

func note(name string) *channeltest.File {
	return &channeltest.File{Name: name, MediaType: "image/png", Data: []byte("a note")}
}

func TestAttachments(t *testing.T) {
	play(t, team+", offers: [hidden]", func(w *world) {
		w.say(ann, "/agent hidden") // which has no effects
		w.post(post{User: ann, Text: "read", File: note("../../.env")}).is(`read env (text/plain): "a note"`)
		path := w.stage.played()[0].Files[0].Path
		if !strings.HasPrefix(path, filepath.Join(w.data, "files")) {
			t.Errorf("the file is at %s", path)
		}
		w.say(ann, "/retry").has("a note")
		w.say(ann, "read "+path).has("a note")
		w.say(bob, "read "+path).has("asks for permission")
		w.say(ada, "read "+filepath.Join(path, "../../../../errand.db")).has("asks for permission")

		w.post(post{User: ann, File: channeltest.Picture}).has("no text of its own")
		if turns := w.stage.played(); turns[len(turns)-1].Files[0].MediaType != "image/png" {
			t.Errorf("the picture came as %+v", turns[len(turns)-1].Files)
		}
	})
}

func TestAttachmentIsFetchedWhileItsTurnWaits(t *testing.T) {
	play(t, team, func(w *world) {
		w.say(ann, "slow")
		file := note("late.txt")
		w.post(post{User: ann, Text: "read", File: file}).has(en.Queued)
		copy(file.Data, "a loss") // the platform no longer has it
		w.crash()
		pass(time.Minute)
		w.chat(ann).has(`late.txt (text/plain): "a note"`)
	})
}

func TestAttachmentsThatAreNotPassedOn(t *testing.T) {
	play(t, team+", offers: [parrot]", func(w *world) {
		tooLarge := fmt.Sprintf(en.FilesTooLarge, 20, 50)
		w.receive(channel.Message{Attachments: []channel.Attachment{{Ref: "/x", Size: blob.MaxSize + 1}}}).is(tooLarge)
		w.receive(channel.Message{Attachments: slices.Repeat([]channel.Attachment{{Ref: "/x"}}, blob.MaxCount+1)}).is(tooLarge)

		w.receive(channel.Message{Text: "read", Attachments: []channel.Attachment{{Ref: "http://work.test/gone", Name: "gone.pdf"}}})
		pass(time.Minute)
		w.chat(ann).has("did not finish", "get attachment gone.pdf", "404")

		w.publish("parrot", `steps: [{id: say, set: "{{ input.text }}!"}]`)
		w.post(post{User: ann, Text: "/run parrot", File: note("a")}).has("takes only text")
		w.say(ann, "/agent parrot")
		w.post(post{User: ann, Text: "x", File: note("a")}).has("takes only text")
		w.post(post{User: eve, Text: "x", File: note("a")}).has("not on this bot's list")
		if kept, _ := filepath.Glob(filepath.Join(w.data, "files/*/*")); len(w.stage.played())+len(kept) > 0 {
			t.Errorf("the agent had %d turns, and the shelf has %q", len(w.stage.played()), kept)
		}
	})
}

func TestFilesOut(t *testing.T) {
	play(t, team+", offers: [hidden]", func(w *world) {
		plot := w.write("out/my plot.txt", "dots")
		for _, embed := range []string{"MEDIA:" + plot, `![plot](out/my%20plot.txt "A plot")`, "![](<file://" + plot + ">)"} {
			w.say(ann, "say Here:\n"+embed+"\nEnjoy.").is("Here:\n📎 `my plot.txt`\nEnjoy.", "file my plot.txt: dots")
		}
		for _, text := range []string{"```\nMEDIA:" + plot + "\n```", "![a](https://a.test/a.png)", "![a](//a.test/a.png)", "See ![a](a.png)"} {
			w.say(ann, "say "+text).is(text)
		}

		outside := filepath.Join(w.TempDir(), "outside.txt")
		w.must(os.WriteFile(outside, []byte("private"), 0o600))
		w.write(".env", "KEY=private")
		w.write("copy.txt", strings.Repeat("x", 32<<10-5)+webhooktest.Secret+" is private")
		w.write("empty.txt", "")
		const forbidden = "not among the files that the agent may read"
		refused := map[string]string{
			outside: forbidden, "../" + filepath.Base(filepath.Dir(outside)) + "/outside.txt": forbidden,
			".env": forbidden, "out/../.env": forbidden, "errand.yaml": forbidden, filepath.Join(w.data, "errand.db"): forbidden,
			"copy.txt": "holds a secret", "empty.txt": "is empty", "out": "no such file", "missing.png": "no such file",
		}
		if os.Symlink(filepath.Join(w.workspace, ".env"), filepath.Join(w.workspace, "link.txt")) == nil {
			refused["link.txt"] = forbidden
		}
		for path, reason := range refused {
			w.say(ann, "say MEDIA:"+path).has("was not sent", reason).lacks(between, "private")
		}

		var plots strings.Builder
		for i := range blob.MaxCount + 1 {
			fmt.Fprintf(&plots, "MEDIA:%s\n", w.write(fmt.Sprint("plot", i), "dots"))
		}
		many := w.say(ann, "say "+plots.String()).has("at most 20 files")
		if count := strings.Count(many.text, ": dots"); count != blob.MaxCount {
			t.Errorf("%d files were sent", count)
		}
		w.say(ann, "/agent hidden")
		w.say(ann, "say MEDIA:"+plot).has(forbidden)
	})
}

func TestSend(t *testing.T) {
	play(t, team, func(w *world) {
		w.say(ann, "hello")
		file, _, err := w.files.Put("log.txt", strings.NewReader("lines"))
		w.must(err)
		var ids []string
		w.after(ann, func() {
			for range 2 {
				id, err := w.desk.Send("work/ann", "Built with "+webhooktest.Secret, []string{file}, "key")
				w.must(err)
				ids = append(ids, id)
			}
		}).is("Built with [secret]", "file log.txt: lines")
		if deliveries, err := w.store.Deliveries.ListOfRun(ids[1], "", 10); ids[0] != ids[1] || len(deliveries) != 2 {
			t.Errorf("the ids are %q, with the deliveries %+v, %v", ids, deliveries, err)
		}

		for _, c := range []struct {
			to, text string
			files    []string
			kind     error
		}{
			{"work", "x", nil, errs.ErrInvalid},
			{"play/ann", "x", nil, errs.ErrInvalid},
			{"work/ann", " ", nil, errs.ErrInvalid},
			{"work/ann", "x", []string{"../kept/" + file}, errs.ErrNotFound},
			{"work/ann", strings.Repeat("x", 65*webhooktest.MaxSize), nil, errs.ErrTooLarge},
		} {
			_, err := w.desk.Send(c.to, c.text, c.files, "")
			w.wantRefusal(err, c.kind)
		}

		_, err = w.desk.Handle(identity.Owner(), chat.Message{Conversation: "api/desk", Text: "read", Files: []string{file}})
		w.must(err)
		pass(moment)
		r, err := w.store.Runs.Get(w.runs()[0].ID)
		w.must(err)
		view{w.T, string(r.Output)}.has("log.txt", "lines")
	})
}
