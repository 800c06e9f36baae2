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
	// maxTail is how much of a gateway's output is searched for its last line.
	maxTail = 4 << 10
	// endGrace is the time between asking a hung gateway to end and killing it.
	endGrace = 2 * time.Second
)

// A gatewayState is gateway_state.json, which outlives the process that wrote it.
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
	_ = json.Unmarshal(data, &state) // it only ever adds detail
	return state
}

// running reports whether the process in the home's gateway.pid lives.
func (h home) running() bool {
	data, _ := readFile(h.path("gateway.pid"))
	var record struct {
		Pid     int         `json:"pid"`
		Started json.Number `json:"start_time"`
	}
	if json.Unmarshal(data, &record) != nil {
		_ = json.Unmarshal(data, &record.Pid) // the oldest releases wrote a bare number
	}
	return record.Pid > 0 && lives(record.Pid, record.Started.String())
}

// A gateway is a command of Errand's that becomes the gateway, or has a service manager restart it.
// It is no child of the supervisor's: it serves its owner's bots too, and its runs must outlast Errand.
type gateway struct {
	commandLine, log string
	cmd              *exec.Cmd
	logStart         int64
	exited           chan struct{}
}

// findProgram returns the hermes command, with its program's full path.
func findProgram(s Settings) ([]string, error) {
	argv := slices.Clone(s.program())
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
	if !h.named() && h.activeProfile() != defaultProfile { // a named profile's folder selects it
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
		_ = g.cmd.Wait() // the outcome is in ProcessState
	}()
	return g, nil
}

// gatewayVariables are what a gateway gets of Errand's environment beyond what any child does: the
// way to its user's service manager, a temporary folder on Windows, and the settings that it is
// looked for by.
var gatewayVariables = []string{
	"USER", "LOGNAME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "TEMP", "TMP",
	hostVariable, portVariable, keyVariable, modelVariable,
}

// failure says how the command failed, if there is one and it has.
func (g *gateway) failure() error {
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

// end ends the command and its group, so that the next repair starts afresh.
func (g *gateway) end() {
	for _, force := range []bool{false, true} {
		select {
		case <-g.exited:
			return // its id may be another's by now
		default:
			endGroup(g.cmd.Process, force)
		}
		select {
		case <-g.exited:
		case <-time.After(endGrace):
		}
	}
}

// lastWords returns the last line that the command wrote, if any, to follow a cause.
func (g *gateway) lastWords() string {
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
	if last < 0 && start > g.logStart { // it could begin in the middle of a secret
		return ""
	}
	return ", saying: " + cmp.Or(oneLine(text[last+1:]), "nothing")
}
