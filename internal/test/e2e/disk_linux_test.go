package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
	"errand/internal/test/testkit/outside"
)

const smallDisk = 8 << 20

// onSmallDisk returns a command that runs argv with a small file system at dir, which only it sees.
func onSmallDisk(dir string, argv ...string) *exec.Cmd {
	script := fmt.Sprintf(`mkdir -p "$0" && mount -t tmpfs -o size=%d tmpfs "$0" && exec "$@"`, smallDisk)
	cmd := exec.Command("sh", append([]string{"-c", script, dir}, argv...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return cmd
}

func TestFullDisk(t *testing.T) {
	onTelegramAndWeCom(t, func(t *testing.T, chat chatPlatform) {
		if output, err := onSmallDisk(t.TempDir(), "true").CombinedOutput(); err != nil {
			outside.Skip(t, "needs a mount namespace: %v: %s", err, output)
		}
		gate := make(chan struct{})
		model := openaitest.Start(t, func(r openaitest.Request) openaitest.Reply {
			return openaitest.Reply{Chunks: []string{"re "}, Gate: gate, Rest: []string{r.Prompt()}}
		})
		f := newFixture(t, botConfig(modelEntry(model, ""))+chat.channelConfig(""))
		data := filepath.Join(f.dir, "../data")
		srv := f.awaitServer(f.startCommand(onSmallDisk(data, binary, "serve", "--json")))
		srv.awaitHealth("ok")
		chat.Say(userAlice, "before")
		model.Await(0)

		filler := fmt.Sprintf("/proc/%d/root%s/filler", srv.cmd.Process.Pid, data)
		if err := os.WriteFile(filler, make([]byte, smallDisk), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("fill the disk: %v", err)
		}
		close(gate)
		chat.Say(userBob, "during")
		chat.awaitText(userBob, "the disk is full")
		srv.awaitOutput(srv.stderr, "a run is held up")
		wantProblem(t, srv.request("POST", "/api/runs", `{"prompt": "refused"}`), http.StatusInternalServerError, "the disk is full")
		decodeBody[struct{}](t, srv.request("GET", "/healthz", ""), http.StatusServiceUnavailable)
		wantContains(t, srv.status().StorageProblem, "the disk is full")
		checkup, err := srv.api.Checkup(t.Context(), client.CheckupRequest{})
		check(t, err)
		wantEqual(t, "the doctor reports OK", checkup.OK, false)
		wantContains(t, toJSON(checkup), "the disk is full")

		check(t, os.Remove(filler))
		srv.awaitDelivered(srv.awaitRuns(2)...)
		chat.wantChat(userAlice, "re before")
		wantEqual(t, "answers to the message that waited", len(bubblesWith(chat.Bubbles(userBob), "re during")), 1)
		wantEqual(t, "turns", len(model.Requests()), 2)
		srv.awaitHealth("ok")
	})
}
