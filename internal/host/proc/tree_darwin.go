package proc

import (
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// A tree is a process group. A descendant that leaves the group escapes. After a crash, a group is ended only
// if its leader was recorded and is still running.
type tree struct{ group int }

func startTree(cmd *exec.Cmd, _ string) (*tree, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := StartCommand(cmd); err != nil {
		return nil, err
	}
	return &tree{group: cmd.Process.Pid}, nil
}

func leftoverTree(r record) *tree {
	if !r.leaderIsRunning() {
		return nil
	}
	return &tree{group: r.Leader}
}

func (t *tree) alive() bool { return syscall.Kill(-t.group, 0) == nil }
func (t *tree) terminate()  { _ = syscall.Kill(-t.group, syscall.SIGTERM) }
func (t *tree) kill()       { _ = syscall.Kill(-t.group, syscall.SIGKILL) }
func (*tree) release()      {}

func startTime(pid int) string {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ""
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10)
}
