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

func textFile(name string) *channeltest.File {
	return &channeltest.File{Name: name, MediaType: "image/png", Data: []byte("a note")}
}

func TestAttachments(t *testing.T) {
	withFixture(t, teamKeys+", offers: [hidden]", func(f *fixture) {
		f.say(ann, "/agent hidden") // This agent has no effects.
		f.post(post{User: ann, Text: "read", File: textFile("../../.env")}).is(`read env (text/plain): "a note"`)
		path := f.turnLog.all()[0].Files[0].Path
		if !strings.HasPrefix(path, filepath.Join(f.data, "files")) {
			t.Errorf("the file is at %s", path)
		}
		f.say(ann, "/retry").has("a note")
		f.say(ann, "read "+path).has("a note")
		f.say(bob, "read "+path).has("asks for permission")
		f.say(ada, "read "+filepath.Join(path, "../../../../errand.db")).has("asks for permission")

		f.post(post{User: ann, File: channeltest.Picture}).has("no text of its own")
		if turns := f.turnLog.all(); turns[len(turns)-1].Files[0].MediaType != "image/png" {
			t.Errorf("the picture came as %+v", turns[len(turns)-1].Files)
		}
	})
}

func TestAttachmentIsFetchedWhileItsTurnWaits(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.say(ann, "slow")
		file := textFile("late.txt")
		f.post(post{User: ann, Text: "read", File: file}).has(en.Queued)
		copy(file.Data, "a loss") // A later download would get other content.
		f.crash()
		advance(time.Minute)
		f.chat(ann).has(`late.txt (text/plain): "a note"`)
	})
}

func TestAttachmentsThatAreNotPassedOn(t *testing.T) {
	withFixture(t, teamKeys+", offers: [parrot]", func(f *fixture) {
		tooLarge := fmt.Sprintf(en.FilesTooLarge, 20, 50)
		f.receive(channel.Message{Attachments: []channel.Attachment{{Ref: "/x", Size: blob.MaxSize + 1}}}).is(tooLarge)
		f.receive(channel.Message{Attachments: slices.Repeat([]channel.Attachment{{Ref: "/x"}}, blob.MaxCount+1)}).is(tooLarge)

		f.receive(channel.Message{Text: "read", Attachments: []channel.Attachment{{Ref: "http://work.test/gone", Name: "gone.pdf"}}})
		advance(time.Minute)
		f.chat(ann).has("did not finish", "get attachment gone.pdf", "404")

		f.publish("parrot", `steps: [{id: say, set: "{{ input.text }}!"}]`)
		f.post(post{User: ann, Text: "/run parrot", File: textFile("a")}).has("takes only text")
		f.say(ann, "/agent parrot")
		f.post(post{User: ann, Text: "x", File: textFile("a")}).has("takes only text")
		f.post(post{User: eve, Text: "x", File: textFile("a")}).has("not on this bot's list")
		if kept, _ := filepath.Glob(filepath.Join(f.data, "files/*/*")); len(f.turnLog.all())+len(kept) > 0 {
			t.Errorf("the agent had %d turns, and the shelf has %q", len(f.turnLog.all()), kept)
		}
	})
}

func TestAgentSendsFiles(t *testing.T) {
	withFixture(t, teamKeys+", offers: [hidden]", func(f *fixture) {
		plot := f.write("out/my plot.txt", "dots")
		for _, embed := range []string{"MEDIA:" + plot, `![plot](out/my%20plot.txt "A plot")`, "![](<file://" + plot + ">)"} {
			f.say(ann, "say Here:\n"+embed+"\nEnjoy.").is("Here:\n📎 `my plot.txt`\nEnjoy.", "file my plot.txt: dots")
		}
		for _, text := range []string{"```\nMEDIA:" + plot + "\n```", "![a](https://a.test/a.png)", "![a](//a.test/a.png)", "See ![a](a.png)"} {
			f.say(ann, "say "+text).is(text)
		}

		outside := filepath.Join(f.TempDir(), "outside.txt")
		f.must(os.WriteFile(outside, []byte("private"), 0o600))
		f.write(".env", "KEY=private")
		f.write("copy.txt", strings.Repeat("x", 32<<10-5)+webhooktest.Secret+" is private")
		f.write("empty.txt", "")
		const forbidden = "not among the files that the agent may read"
		refused := map[string]string{
			outside: forbidden, "../" + filepath.Base(filepath.Dir(outside)) + "/outside.txt": forbidden,
			".env": forbidden, "out/../.env": forbidden, "errand.yaml": forbidden, filepath.Join(f.data, "errand.db"): forbidden,
			"copy.txt": "holds a secret", "empty.txt": "is empty", "out": "no such file", "missing.png": "no such file",
		}
		if os.Symlink(filepath.Join(f.workspace, ".env"), filepath.Join(f.workspace, "link.txt")) == nil {
			refused["link.txt"] = forbidden
		}
		for path, reason := range refused {
			f.say(ann, "say MEDIA:"+path).has("was not sent", reason).lacks(separator, "private")
		}

		var plots strings.Builder
		for i := range blob.MaxCount + 1 {
			fmt.Fprintf(&plots, "MEDIA:%s\n", f.write(fmt.Sprint("plot", i), "dots"))
		}
		many := f.say(ann, "say "+plots.String()).has("at most 20 files")
		if count := strings.Count(many.text, ": dots"); count != blob.MaxCount {
			t.Errorf("%d files were sent", count)
		}
		f.say(ann, "/agent hidden")
		f.say(ann, "say MEDIA:"+plot).has(forbidden)
	})
}

func TestSend(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.say(ann, "hello")
		file, _, err := f.files.Put(identity.Owner().Person, "log.txt", strings.NewReader("lines"))
		f.must(err)
		var ids []string
		f.after(ann, func() {
			for range 2 {
				id, err := f.service.Send(identity.Owner().Person, "work/ann", "Built with "+webhooktest.Secret, []string{file}, "key")
				f.must(err)
				ids = append(ids, id)
			}
		}).is("Built with [secret]", "file log.txt: lines")
		if deliveries, err := f.store.Deliveries.ListOfRun(ids[1], "", 10); ids[0] != ids[1] || len(deliveries) != 2 {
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
			_, err := f.service.Send(identity.Owner().Person, c.to, c.text, c.files, "")
			f.wantRefusal(err, c.kind)
		}

		_, err = f.service.Handle(identity.Owner(), chat.Message{Conversation: "api/desk", Text: "read", Files: []string{file}})
		f.must(err)
		advance(settleTime)
		r, err := f.store.Runs.Get(f.runs()[0].ID)
		f.must(err)
		transcript{f.T, string(r.Output)}.has("log.txt", "lines")
	})
}
