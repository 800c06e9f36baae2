package hermes

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// detached returns attributes that separate a process from Errand's console.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

func killGroup(leader *os.Process, _ bool) { _ = leader.Kill() }

func isAlive(pid int, _ string) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer func() { _ = windows.CloseHandle(process) }()
	event, _ := windows.WaitForSingleObject(process, 0)
	return event != windows.WAIT_OBJECT_0
}

// copyOwner does nothing, because a new file inherits its folder's access list.
func copyOwner(*os.File, fs.FileInfo) {}
