//go:build unix

package keeper

import (
	"os"
	"os/signal"
	"strconv"
	"syscall"
)

// startPlain starts a program with no helper, in a session of its own.
func startPlain(command Command, files []*os.File) (pid int, err error) {
	attr := &syscall.ProcAttr{Dir: command.Dir, Env: command.Env, Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, file := range files {
		attr.Files = append(attr.Files, file.Fd())
	}
	if pid, err = syscall.ForkExec(command.Path, command.Args, attr); err != nil {
		return 0, &os.PathError{Op: "run", Path: command.Path, Err: err}
	}
	return pid, nil
}

// reap collects every child of the keeper that exits, and reports the exit of pid. translate converts its
// status to that of the program.
func reap(pid int, translate func(syscall.WaitStatus) syscall.WaitStatus) <-chan Exit {
	exited, changed := make(chan Exit, 1), make(chan os.Signal, 1)
	signal.Notify(changed, syscall.SIGCHLD)
	go func() {
		for {
			var status syscall.WaitStatus
			if ended, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil); ended == pid {
				exited <- exitOf(translate(status))
				pid = -2 // the id may be used again
			} else if ended <= 0 {
				<-changed
			}
		}
	}()
	return exited
}

func untranslated(status syscall.WaitStatus) syscall.WaitStatus { return status }

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: -1, Status: "signal: " + status.Signal().String()}
	}
	return Exit{Code: status.ExitStatus(), Status: "exit status " + strconv.Itoa(status.ExitStatus())}
}
