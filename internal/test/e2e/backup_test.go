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
	"syscall"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/client"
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
			s := newFixture(t, c.config)
			root := filepath.Dir(s.dir)
			check(t, os.Mkdir(filepath.Join(root, "home"), 0o755))
			if c.env != "" {
				s.env = append(s.env, strings.Replace(c.env, "ROOT", root, 1))
			}
			stdout, _ := s.run(0, "backup")
			wantEqual(t, "the workspace", filesUnder(s.dir), "errand.yaml")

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
	s := newFixture(t, "")
	s.serve() // It holds the data directory's lock, so commands use the address in server.json.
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
	s.write("../data/server.json", toJSON(map[string]string{"url": stalled.URL}))

	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		p := s.start("backup", "copy.zip")
		<-downloading
		p.signal(signal)
		code := p.wait()
		wantEqual(t, "the workspace after "+signal.String(), filesUnder(s.dir), "errand.yaml")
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
	s := newFixture(t, "")
	s.write("big.zip", content.String())

	data := filepath.Join(s.dir, "../data")
	p := s.start("restore", "big.zip")
	pollUntil(t, "restore has begun", func() bool { return strings.Contains(filesUnder(data), "a.txt") })
	p.signal(os.Interrupt)
	wantEqual(t, "the exit code", p.wait(), 1)
	wantContains(t, p.stderr.String(), "nothing was restored")
	wantEqual(t, "unpacked files", strings.Count(filesUnder(data), "a.txt"), 0)
}

func TestFailedInitLeavesNoFile(t *testing.T) {
	t.Parallel()
	s := newFixture(t, "")
	p := s.startCommand(exec.Command("sh", "-c", `ulimit -f 0; exec "$0" init --config new.yaml`, binary))
	wantEqual(t, "the exit code", p.wait(), 1)
	wantEqual(t, "the workspace", filesUnder(s.dir), "errand.yaml")
}

func TestUnsentFilesAreSentAfterRestoreToAnotherPath(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	s := newFixture(t, chat.channelConfig(""))
	srv := s.serveHealthy()
	s.write("log.txt", "lines")
	// A Telegram bot cannot start a chat, so the file for Bob fails permanently.
	dead := runJSON[client.Page[client.Delivery]](s, 1, "send", "chat/"+userBob, "--file", "log.txt").Items[0]
	for _, user := range []string{userAlice, userBob} {
		chat.Say(user, "hello")
		chat.awaitText(user, "hello")
	}
	chat.Intercept(func(channeltest.Call) channeltest.Fault { return channeltest.Refuse(channel.Unavailable, 0) })
	upload, err := srv.api.Upload(t.Context(), "report.txt", strings.NewReader("figures"))
	check(t, err)
	decodeBody[struct{}](t, srv.request("POST", "/api/messages", toJSON(client.SendRequest{To: "chat/" + userAlice, Files: []string{upload.ID}})), http.StatusCreated)
	srv.terminate()
	s.run(0, "backup", "copy.zip")
	check(t, os.RemoveAll(filepath.Join(s.dir, "../data")))
	chat.Intercept(nil)

	moved := newFixture(t, chat.channelConfig(""))
	moved.run(0, "restore", filepath.Join(s.dir, "copy.zip"))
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
