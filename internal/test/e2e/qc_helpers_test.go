package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// An evidenceDir is the folder in which one case of qc/plan.yaml stores its evidence.
type evidenceDir struct {
	t   *testing.T
	dir string
}

// qcCase returns the case's evidence folder. It skips the test unless `errand qc` runs it, so that CI runs it
// only once.
func qcCase(t *testing.T) evidenceDir {
	t.Helper()
	dir := os.Getenv("QC_EVIDENCE_DIR")
	if dir == "" {
		t.Skip("runs under errand qc run qc/plan.yaml")
	}
	return evidenceDir{t, dir}
}

// add appends content to a file in the folder.
func (e evidenceDir) add(name, content string) {
	e.t.Helper()
	file, err := os.OpenFile(filepath.Join(e.dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(e.t, err)
	defer file.Close()
	_, err = file.WriteString(content)
	check(e.t, err)
}

// note appends a line with a timestamp to a file in the folder.
func (e evidenceDir) note(name, format string, args ...any) {
	e.t.Helper()
	e.add(name, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...)+"\n")
}

func toIndentedJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.MarshalIndent(value, "", "  ")
	check(t, err)
	return string(text) + "\n"
}

// kill sends SIGKILL to a server, and appends the server's log to the restart log.
func (e evidenceDir) kill(srv *server, when string) {
	e.t.Helper()
	srv.kill()
	e.add("restart_log.txt", srv.stderr.String())
	e.note("restart_log.txt", "killed process %d %s", srv.cmd.Process.Pid, when)
}
