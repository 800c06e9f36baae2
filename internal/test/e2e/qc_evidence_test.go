package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// evidence is where one case of qc/plan.yaml leaves its files.
type evidence struct {
	t   *testing.T
	dir string
}

// qcCase skips a test unless errand qc runs it, so that CI runs it once.
func qcCase(t *testing.T) evidence {
	t.Helper()
	dir := os.Getenv("QC_EVIDENCE_DIR")
	if dir == "" {
		t.Skip("runs under errand qc run qc/plan.yaml")
	}
	return evidence{t, dir}
}

// add appends to a file.
func (e evidence) add(name, content string) {
	e.t.Helper()
	file, err := os.OpenFile(filepath.Join(e.dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(e.t, err)
	defer file.Close()
	_, err = file.WriteString(content)
	check(e.t, err)
}

// note appends a line with the time.
func (e evidence) note(name, format string, args ...any) {
	e.t.Helper()
	e.add(name, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...)+"\n")
}

func indented(t *testing.T, value any) string {
	t.Helper()
	text, err := json.MarshalIndent(value, "", "  ")
	check(t, err)
	return string(text) + "\n"
}

// kill ends a server as a power cut would, and adds its log to the restart log.
func (e evidence) kill(srv *server, when string) {
	e.t.Helper()
	srv.kill()
	e.add("restart_log.txt", srv.stderr.String())
	e.note("restart_log.txt", "killed process %d %s", srv.cmd.Process.Pid, when)
}
