package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

// filesUnder returns the paths of the files below a folder, separated by spaces.
func filesUnder(dir string) string {
	var names []string
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil // A folder that is missing has no files.
	})
	return strings.Join(names, " ")
}

func TestBackupGoesOutsideTheWorkspaceByDefault(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ config, env, want string }{
		"the user's data folder":  {"", "", "home/.local/share/errand/backups/work"},
		"XDG_DATA_HOME":           {"", "XDG_DATA_HOME=ROOT/share", "share/errand/backups/work"},
		"the workspace is home":   {"", "HOME=ROOT/work", "data/backups"},
		"an agent works in home":  {"agents: {bot: {kind: echo, dir: ../home}}", "", "data/backups"},
		"there is no home folder": {"", "HOME=", "data/backups"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.config)
			root := filepath.Dir(f.dir)
			check(t, os.Mkdir(filepath.Join(root, "home"), 0o755))
			if c.env != "" {
				f.env = append(f.env, strings.Replace(c.env, "ROOT", root, 1))
			}
			stdout, _ := f.run(0, "backup")
			wantEqual(t, "the workspace", filesUnder(f.dir), "errand.yaml")

			dir := filepath.Join(root, c.want)
			archive := filepath.Join(dir, filesUnder(dir))
			wantContains(t, stdout, archive)
			for path, mode := range map[string]fs.FileMode{dir: 0o700, archive: 0o600} {
				info, err := os.Stat(path)
				check(t, err)
				wantEqual(t, "the mode of "+path, info.Mode().Perm(), mode)
			}
			newFixture(t, "").run(0, "restore", archive)
		})
	}
}

func TestStoppedBackupLeavesNoFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.serve() // It holds the data directory's lock, so commands use the address in server.json.
	downloading := make(chan struct{})
	stalled := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "{}")
		if r.URL.Path == "/api/backup" {
			w.(http.Flusher).Flush()
			downloading <- struct{}{}
			<-r.Context().Done()
		}
	}))
	defer stalled.Close()
	f.write("../data/server.json", toJSON(map[string]string{"url": stalled.URL}))

	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		p := f.start("backup", "copy.zip")
		<-downloading
		p.signal(signal)
		code := p.wait()
		wantEqual(t, "the workspace after "+signal.String(), filesUnder(f.dir), "errand.yaml")
		wantEqual(t, "the exit code", code, 1)
		wantContains(t, p.stderr.String(), "no backup was written")
	}
}

func TestInterruptedRestoreLeavesNoFile(t *testing.T) {
	t.Parallel()
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for i := range 20_000 { // With this many files, restore is still busy when the signal comes.
		_, err := archive.Create(fmt.Sprintf("files/kept/%026d/a.txt", i))
		check(t, err)
	}
	database, err := archive.Create("errand.db")
	check(t, err)
	fmt.Fprint(database, "never opened")
	check(t, archive.Close())
	f := newFixture(t, "")
	f.write("big.zip", content.String())

	data := filepath.Join(f.dir, "../data")
	p := f.start("restore", "big.zip")
	pollUntil(t, "restore has begun", func() bool { return strings.Contains(filesUnder(data), "a.txt") })
	p.signal(os.Interrupt)
	wantEqual(t, "the exit code", p.wait(), 1)
	wantContains(t, p.stderr.String(), "nothing was restored")
	wantEqual(t, "unpacked files", strings.Count(filesUnder(data), "a.txt"), 0)
}

func TestFailedInitLeavesNoFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	p := f.startCommand(exec.Command("sh", "-c", `ulimit -f 0; exec "$0" init --config new.yaml`, binary))
	wantEqual(t, "the exit code", p.wait(), 1)
	wantEqual(t, "the workspace", filesUnder(f.dir), "errand.yaml")
}

func TestUnsentFilesAreSentAfterRestoreToAnotherPath(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	f := newFixture(t, chat.channelConfig(""))
	srv := f.serveHealthy()
	f.write("log.txt", "lines")
	// A Telegram bot cannot start a chat, so the file for Bob fails permanently.
	dead := runJSON[client.Page[client.Delivery]](f, 1, "send", "chat/"+userBob, "--file", "log.txt").Items[0]
	for _, user := range []string{userAlice, userBob} {
		chat.Say(user, "hello")
		chat.awaitText(user, "hello")
	}
	chat.Intercept(func(channeltest.Call) channeltest.Fault { return channeltest.Refuse(channel.Unavailable, 0) })
	upload, err := srv.api.Upload(t.Context(), "report.txt", strings.NewReader("figures"))
	check(t, err)
	decodeBody[struct{}](t, srv.request("POST", "/api/messages", toJSON(client.SendRequest{To: "chat/" + userAlice, Files: []string{upload.ID}})), http.StatusCreated)
	srv.terminate()
	f.run(0, "backup", "copy.zip")
	check(t, os.RemoveAll(filepath.Join(f.dir, "../data")))
	chat.Intercept(nil)

	moved := newFixture(t, chat.channelConfig(""))
	moved.run(0, "restore", filepath.Join(f.dir, "copy.zip"))
	srv = moved.serveHealthy()
	moved.start("resend", dead.ID).wait()
	pollUntil(t, "no message is due", srv.noDeliveryDue)
	for user, content := range map[string]string{userAlice: "figures", userBob: "lines"} {
		bubbles := chat.Bubbles(user)
		if last := bubbles[len(bubbles)-1]; last.File == nil || string(last.File.Data) != content {
			t.Errorf("chat %s shows %s, want the file", user, bubbles)
		}
	}
}

func TestBackupWhileServingAndRestore(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "agents: {bot: {kind: echo}}")
	srv := f.serve()
	done := srv.startTurn("", "before the backup")
	srv.awaitReply(done)
	waiting := srv.startDraft("steps: [{id: gate, approve: Go on}, {id: result, set: went on}]")
	question := srv.awaitEventType(waiting, trace.QuestionAsked, "")
	file, err := srv.api.Upload(t.Context(), "notes.txt", strings.NewReader("notes"))
	check(t, err)

	var busy sync.WaitGroup
	busy.Go(func() {
		for range 50 {
			_, _ = srv.api.Start(t.Context(), client.RunRequest{Prompt: "meanwhile"})
		}
	})
	f.run(0, "backup", "copy.zip")
	busy.Wait()
	_, refusal := f.run(2, "backup", "copy.zip")
	wantContains(t, refusal, "already there")
	archive := filepath.Join(f.dir, "copy.zip")
	_, refusal = f.run(1, "restore", archive)
	wantContains(t, refusal, "already has a database")

	other := newFixture(t, "agents: {bot: {kind: echo}}")
	other.write("cut.zip", f.read("copy.zip")[:2000])
	_, refusal = other.run(2, "restore", "cut.zip")
	wantContains(t, refusal, "cannot be read as a whole backup")
	other.run(0, "restore", archive)
	restored := other.serve()
	wantEqual(t, "the finished run", restored.awaitReply(done), "before the backup")
	restored.answer(question, "allow")
	wantEqual(t, "the waiting run", restored.awaitReply(waiting), "went on")
	_, err = restored.api.PostMessage(t.Context(), "c", client.Message{Files: []string{file.ID}})
	check(t, err)
	if info, err := os.Stat(archive); err != nil || info.Mode().Perm()&0o077 != 0 {
		t.Errorf("others can read the archive: %v, %v", info, err)
	}
}
