//go:build unix

package hermes

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// detached returns attributes that separate a process from Errand's terminal and its signals.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func killGroup(leader *os.Process, force bool) {
	signal := syscall.SIGTERM
	if force {
		signal = syscall.SIGKILL
	}
	_ = syscall.Kill(-leader.Pid, signal)
}

// isAlive reports whether a process is running. If /proc is available, the process's start time must also
// match started, which Hermes records in ticks since boot.
func isAlive(pid int, started string) bool {
	const state, startTime = 0, 19 // indexes of the fields after the program's name
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > startTime {
		return fields[state] != "Z" && (started == "" || started == fields[startTime])
	}
	err := syscall.Kill(pid, 0)
	return err == nil || errors.Is(err, syscall.EPERM)
}

// copyOwner gives file the owner of template, so that Hermes can read a file that root wrote.
func copyOwner(file *os.File, template fs.FileInfo) {
	if stat, ok := template.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid)) // This fails unless the user is root, and only root needs it.
	}
}
