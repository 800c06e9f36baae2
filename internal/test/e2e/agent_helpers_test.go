package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/openai/openaitest"
)

// acpEntry returns the config of the scripted ACP agent, which runs the @@ directives in its prompts.
func acpEntry(keys string, options ...acptest.Option) string {
	return fmt.Sprintf("{kind: acp, dir: agent, command: %s, env: {GORACE: atexit_sleep_ms=0}, handshake_timeout: %s, %s}",
		toJSON(acptest.Command(options...)), waitTimeout, keys)
}

func modelEntry(model *openaitest.Server, keys string) string {
	return fmt.Sprintf("{kind: openai, url: %q, model: %s, key: %s, %s}", model.URL, openaitest.Model, openaitest.Key, keys)
}

// botConfig returns an agents section with one agent, named bot.
func botConfig(entry string) string { return "agents:\n  bot: " + entry + "\n" }

// agentAlive reports whether a process of the fixture's agent is running. pid is the id that the agent sees. In a
// PID namespace that id is not the machine's, so on Linux the process is found by its folder and its innermost id.
func (f *fixture) agentAlive(pid int) bool {
	if runtime.GOOS != "linux" {
		return acptest.Alive(pid)
	}
	folder, err := os.Stat(filepath.Join(f.dir, "agent"))
	check(f.t, err)
	processes, err := filepath.Glob("/proc/[0-9]*")
	check(f.t, err)
	hasID := regexp.MustCompile(fmt.Sprintf(`(?m)^NSpid:.*\t%d$`, pid))
	return slices.ContainsFunc(processes, func(process string) bool {
		cwd, err := os.Stat(process + "/cwd")
		if err != nil || !os.SameFile(cwd, folder) {
			return false
		}
		status, _ := os.ReadFile(process + "/status") // The process may have just ended.
		return hasID.Match(status)
	})
}

// awaitAgentExit waits until agentAlive is false.
func (f *fixture) awaitAgentExit(pid int) {
	f.t.Helper()
	pollUntil(f.t, fmt.Sprintf("the agent's process %d has ended", pid), func() bool { return !f.agentAlive(pid) })
}
