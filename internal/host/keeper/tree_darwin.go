package keeper

import (
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// A tree is a process group. A descendant that leaves the group escapes. After a crash, a group is ended only
// if its leader was recorded and is still running.
type tree struct{ group int }

func leftoverTree(r Record) *tree {
	if !r.leaderIsRunning() {
		return nil
	}
	return &tree{group: r.Leader}
}

func (t *tree) alive() bool { return syscall.Kill(-t.group, 0) == nil }
func (t *tree) terminate()  { _ = syscall.Kill(-t.group, syscall.SIGTERM) }
func (t *tree) kill()       { _ = syscall.Kill(-t.group, syscall.SIGKILL) }
func (*tree) release()      {}

// BootID is different after each start of the machine. It is empty if that cannot be told.
func BootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

func startTime(pid int) string {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ""
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10)
}
