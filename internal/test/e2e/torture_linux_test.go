package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"errand/internal/agent/acp/acptest"
	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/core/trace"
	"errand/internal/host/proc"
	"errand/internal/test/testkit/outside"
)

var tortureKills = flag.Int("kills", 20, "how often the torture test kills the server")

const tortureDiskSize = 256 << 20

// tortureFlow is markingFlow with children that take long enough for kills to land in them.
const tortureFlow = `
steps:
  - {id: gate, approve: "Go on?"}
  - id: each
    for: "[1, 2]"
    steps:
      - {id: mark, run: 'echo "$MARK" >> marks; printf a; sleep 0.05; printf b', env: {MARK: "{{ input.name }}/each[{{ index }}].mark"}}
      - {id: turn, agent: coder, prompt: "{{ input.name }}/each[{{ index }}].turn @@say a @@pause 50 @@say b"}
  - {id: tell, send: "told {{ input.name }}.", to: keyed/` + userBob + `}
`

// tortureAgents are an ACP agent for the flows, and a command agent that answers as the workload's model does.
func tortureAgents() string {
	return "agents:\n  coder: " + acpEntry("") + "\n" +
		`  script: {kind: command, dir: agent, command: [sh, -c, 'echo "$0" >> prompts; printf "re "; sleep 0.04; printf %s "$0"'], prompt: argument}` + "\n"
}

// A torture runs a workload on a server that is killed repeatedly, with a disk that can be filled.
type torture struct {
	*workload
	// disk is a process that keeps the data directory's small file system mounted while servers restart.
	disk        *process
	faultCounts map[string]int
}

// TestTorture is short by default. Use -kills for a longer run.
func TestTorture(t *testing.T) {
	t.Parallel()
	w := newTorture(t)
	for round := range *tortureKills {
		w.round(round)
		if w.random.IntN(10) == 0 {
			w.faultCounts["SIGTERMs before the kill"]++
			w.srv.terminate()
			w.freeDisk()
			w.startServer()
			w.round(-1 - round)
		}
		w.srv.kill()
		w.freeDisk()
		w.startServer()
	}
	w.waitUntilDone()
	w.checkChats()
	w.checkFlows()
	w.checkTicks()
	w.checkChildren()
	t.Logf("seed %d: %d kills, and %v", *workloadSeed, *tortureKills, w.faultCounts)
}

func newTorture(t *testing.T) *torture {
	if _, err := exec.LookPath("nsenter"); err != nil {
		outside.Skip(t, "needs nsenter")
	}
	if output, err := onSmallDisk(t.TempDir(), "true").CombinedOutput(); err != nil {
		outside.Skip(t, "needs a mount namespace: %v: %s", err, output)
	}
	w := &torture{workload: newWorkload(t), faultCounts: map[string]int{}}
	w.flow = tortureFlow
	w.writeConfig(strings.NewReplacer("agents:\n", tortureAgents(), "keyless: {", "keyless: {agent: bot, ", "keyed: {", "keyed: {agent: script, ").Replace(w.config))
	w.disk = w.startCommand(onSmallDisk(w.dataDir(), "sh", "-c", fmt.Sprintf(`mount -o remount,size=%d "$0" && echo ready && exec sleep infinity`, tortureDiskSize), w.dataDir()))
	w.disk.awaitOutput(w.disk.stdout, "ready")
	t.Cleanup(func() { endKeepers(w.mountedDataDir()) })
	w.startServer()
	w.srv.awaitHealth("ok")
	w.say("keyed", userBob, "hello.")
	return w
}

func (w *torture) mountedDataDir() string {
	return fmt.Sprintf("/proc/%d/root%s", w.disk.cmd.Process.Pid, w.dataDir())
}

func (w *torture) fillerPath() string { return w.mountedDataDir() + "/filler" }

// checkChildren checks that no restart disturbed a child, and that none outlasts the server.
func (w *torture) checkChildren() {
	prompts := map[string]int{}
	for _, prompt := range acptest.Prompts(filepath.Join(w.dir, "agent")) {
		prompts[prompt[max(0, strings.Index(prompt, "flow-")):]]++
	}
	for prompt := range strings.Lines(w.read("agent/prompts")) {
		prompts[prompt]++
	}
	for prompt, n := range prompts {
		wantEqual(w.t, "prompts with "+prompt, n, 1)
	}
	attached := 0
	for _, r := range append(w.runsFrom("api"), w.runsFrom("chat")...) {
		if r.Agent == "bot" { // A model's turn has no keeper.
			continue
		}
		var story strings.Builder
		disturbed := false
		for _, e := range w.srv.events(r.ID) {
			fmt.Fprintln(&story, e.At.Format(time.StampMilli), e.Type, e.Step, e.Text, e.Error)
			switch {
			case e.Type == trace.StepAttached:
				attached++
			case e.Type == trace.StepInterrupted, e.Type == trace.StepRecovered && !strings.Contains(e.Text, "had not"):
				disturbed = true
			}
		}
		if disturbed {
			w.t.Errorf("a step of %s was interrupted or repeated:\n%s", r.ID, &story)
		}
		if r.Source == "api" && r.Status == "succeeded" {
			wantEqual(w.t, "the trace of "+r.ID, w.srv.traceText(r.ID, trace.Output)+" "+w.srv.traceText(r.ID, trace.Text), "abab abab")
		}
	}
	w.t.Logf("%d prompts to agents with a process, and %d times attached to a child", len(prompts), attached)

	w.srv.terminate()
	w.awaitNoChildren()
	left, err := filepath.Glob(filepath.Join(w.mountedDataDir(), proc.DirName, "errand-*"))
	check(w.t, err)
	wantEqual(w.t, "files of keepers", strings.Join(left, " "), "")
}

func (w *torture) startServer() {
	args := []string{"--target", strconv.Itoa(w.disk.cmd.Process.Pid), "--mount", "--wd=" + w.dir}
	if os.Geteuid() != 0 {
		args = append(args, "--user", "--preserve-credentials")
	}
	w.srv = w.awaitServer(w.startCommand(exec.Command("nsenter", append(args, binary, "serve", "--json", "--config", filepath.Join(w.dir, "errand.yaml"))...)))
}

func (w *torture) fillDisk() {
	file, err := os.Create(w.fillerPath())
	check(w.t, err)
	defer file.Close()
	for at, step := int64(0), int64(tortureDiskSize); step >= 4096; {
		if unix.Fallocate(int(file.Fd()), 0, at, step) == nil {
			at += step
		} else {
			step /= 2
		}
	}
}

func (w *torture) freeDisk() { _ = os.Remove(w.fillerPath()) }

// round performs a few random actions and faults. Any of them may fail, because the server can be in any state.
func (w *torture) round(round int) {
	for name, p := range w.platforms {
		p.Intercept(nil)
		if w.random.IntN(2) == 0 { // Half of the outages continue after the restart.
			w.gateways[name].Restore()
		}
	}
	for i := range 3 + w.random.IntN(8) {
		name := []string{"keyless", "keyed"}[w.random.IntN(2)]
		switch p, roll := w.platforms[name], w.random.IntN(100); {
		case roll < 50:
			w.say(name, []string{userAlice, userBob}[w.random.IntN(2)], fmt.Sprintf("message %d/%d.", round, i))
		case roll < 60:
			w.flows[fmt.Sprintf("flow-%d-%d", round, i)] = ""
			fallthrough
		case roll < 74:
			w.actAsOperator()
		case roll < 80:
			w.faultCounts["bursts of 5xx"]++
			status := []int{http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout}[w.random.IntN(3)]
			w.gateways[name].Fail(channeltest.Outage{Status: status, Applied: w.random.IntN(2) == 0})
		case roll < 86:
			w.faultCounts["dropped connections"]++
			p.Drop()
		case roll < 92:
			w.faultCounts["rate limits"]++
			p.Intercept(channeltest.Once(channeltest.Refuse(channel.Unavailable, time.Second), nil))
		case roll < 96:
			w.faultCounts["withheld receipts"]++
			p.Intercept(channeltest.Once(channeltest.Fault{NoResponse: true}, nil))
		default:
			w.faultCounts["full disks"]++
			w.fillDisk()
		}
		time.Sleep(time.Duration(w.random.IntN(60)) * time.Millisecond) // The random sleep varies the moment of the kill.
	}
}
