package hermes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"errand/internal/host/proc"
)

const (
	// maxTail is how many bytes of a gateway's log are searched for its last line.
	maxTail = 4 << 10
	// stopTimeout is the time between asking a stuck gateway to stop and killing it.
	stopTimeout = 2 * time.Second
)

// A gatewayState is the content of gateway_state.json. The file remains after the gateway exits.
type gatewayState struct {
	Served    []string `json:"served_profiles"`
	Platforms struct {
		Server struct {
			Error string `json:"error_message"`
		} `json:"api_server"`
	} `json:"platforms"`
}

func (h home) state() (state gatewayState) {
	data, _ := readFile(h.path("gateway_state.json"))
	_ = json.Unmarshal(data, &state) // The file is optional, so errors are ignored.
	return state
}

// running reports whether the process in the home's gateway.pid is alive.
func (h home) running() bool {
	data, _ := readFile(h.path("gateway.pid"))
	var record struct {
		Pid     int         `json:"pid"`
		Started json.Number `json:"start_time"`
	}
	if json.Unmarshal(data, &record) != nil {
		_ = json.Unmarshal(data, &record.Pid) // The oldest releases write only a number.
	}
	return record.Pid > 0 && isAlive(record.Pid, record.Started.String())
}

// A gateway is a hermes command that Errand started. The command becomes the gateway, or asks a service
// manager to restart the gateway. The process supervisor does not own it, because the gateway also serves the
// user's bots, and its runs must continue after Errand stops.
type gateway struct {
	commandLine, log string
	cmd              *exec.Cmd
	logStart         int64
	exited           chan struct{}
}

// findProgram returns the hermes command, with its program's full path.
func findProgram(s Settings) ([]string, error) {
	argv := []string{"hermes"}
	if len(s.Command) > 0 {
		argv = slices.Clone(s.Command)
	}
	path, err := proc.Find(argv[0], "", nil)
	if err != nil {
		return nil, fmt.Errorf("find Hermes's program (this agent's command, %s): %w", argv[0], err)
	}
	argv[0] = path
	return argv, nil
}

func startGateway(program []string, h home, restart bool) (*gateway, error) {
	arguments := []string{"gateway", "run"}
	if restart {
		arguments[1] = "restart"
	}
	g := &gateway{commandLine: h.commandLine(strings.Join(arguments, " ")), log: h.path("logs", "errand-gateway.log"), exited: make(chan struct{})}
	if !h.isNamed() && h.activeProfile() != defaultProfile { // HERMES_HOME is enough to select a named profile.
		arguments = append([]string{"-p", defaultProfile}, arguments...)
	}
	_ = os.MkdirAll(h.path("logs"), 0o700) // opening the log reports any failure
	log, err := os.OpenFile(g.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("start Hermes: %w; run %s yourself", err, g.commandLine)
	}
	defer log.Close()
	g.logStart, _ = log.Seek(0, io.SeekEnd)
	g.cmd = &exec.Cmd{
		Path: program[0], Args: slices.Concat(program, arguments), Dir: h.path(), Stdout: log, Stderr: log,
		Env: proc.Environ(map[string]string{"HERMES_HOME": h.path()}, gatewayVariables...), SysProcAttr: detached(),
	}
	if err := proc.StartCommand(g.cmd); err != nil {
		return nil, fmt.Errorf("start Hermes: %w; check this agent's command", err)
	}
	go func() {
		defer close(g.exited)
		_ = g.cmd.Wait() // ProcessState holds the result.
	}()
	return g, nil
}

// A gateway inherits gatewayVariables in addition to the base environment. They locate the user's service
// manager and the temporary folder on Windows, and hold the API server settings that Errand also reads.
var gatewayVariables = []string{
	"USER", "LOGNAME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "TEMP", "TMP",
	hostVariable, portVariable, keyVariable, modelVariable,
}

// exitError returns an error if the command has exited with a failure. g may be nil.
func (g *gateway) exitError() error {
	if g == nil {
		return nil
	}
	select {
	case <-g.exited:
		if !g.cmd.ProcessState.Success() {
			return fmt.Errorf("it ended with %v", g.cmd.ProcessState)
		}
	default:
	}
	return nil
}

// stop stops the command and its process group, so that the next repair starts from a clean state.
func (g *gateway) stop() {
	for _, force := range []bool{false, true} {
		select {
		case <-g.exited:
			return // Another process may have the same id by now.
		default:
			killGroup(g.cmd.Process, force)
		}
		select {
		case <-g.exited:
		case <-time.After(stopTimeout):
		}
	}
}

// lastLogLine returns the last line that the command wrote, formatted as the end of an error message.
func (g *gateway) lastLogLine() string {
	log, err := os.Open(g.log)
	if err != nil {
		return ""
	}
	defer log.Close()
	size, _ := log.Seek(0, io.SeekEnd)
	start := max(g.logStart, size-maxTail)
	tail, _ := io.ReadAll(io.NewSectionReader(log, start, maxTail))
	text := strings.TrimSpace(string(tail))
	last := strings.LastIndexByte(text, '\n')
	if last < 0 && start > g.logStart { // The line could begin in the middle of a secret.
		return ""
	}
	return ", saying: " + cmp.Or(excerpt(text[last+1:]), "nothing")
}
