package keeper

import (
	"unsafe"

	win "golang.org/x/sys/windows"
)

// A tree is a job object. Windows ends the job when Errand exits, so a crash leaves no processes. A child
// that is started just before its parent joins the job escapes. Windows has no SIGTERM, so the closing of
// stdin is a process's only warning.
type tree struct{ job win.Handle }

func (t *tree) adopt(pid int) error {
	var limits win.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = win.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := win.SetInformationJobObject(t.job, win.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	process, err := win.OpenProcess(win.PROCESS_SET_QUOTA|win.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = win.CloseHandle(process) }()
	err = win.AssignProcessToJobObject(t.job, process)
	if err != nil && hasExited(pid) {
		return nil
	}
	return err
}

func hasExited(pid int) bool {
	process, err := win.OpenProcess(win.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer func() { _ = win.CloseHandle(process) }()
	event, _ := win.WaitForSingleObject(process, 0)
	return event == win.WAIT_OBJECT_0
}

func (t *tree) alive() bool {
	var accounts struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_      [4]int64
		_      [2]uint32
		active uint32
		_      uint32
	}
	err := win.QueryInformationJobObject(t.job, win.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounts)), uint32(unsafe.Sizeof(accounts)), nil)
	return err != nil || accounts.active > 0
}

func (*tree) terminate() {}
func (t *tree) kill()    { _ = win.TerminateJobObject(t.job, 1) }
func (t *tree) release() { _ = win.CloseHandle(t.job) }

func leftoverTree(Record) *tree { return nil }
func startTime(int) string      { return "" }

// BootID is empty, because no keeper outlives Errand on Windows.
func BootID() string { return "" }
