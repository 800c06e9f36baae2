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

// reap collects every child of the keeper that exits. It returns a function that waits for the status of pid.
func reap(pid int) (wait func() syscall.WaitStatus) {
	exited, changed := make(chan syscall.WaitStatus, 1), make(chan os.Signal, 1)
	signal.Notify(changed, syscall.SIGCHLD)
	go func() {
		for {
			var status syscall.WaitStatus
			if ended, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil); ended == pid {
				exited <- status
				pid = -2 // the id may be used again
			} else if ended <= 0 {
				<-changed
			}
		}
	}()
	return func() syscall.WaitStatus { return <-exited }
}

// notifyExit calls wait in the background, and sends its result.
func notifyExit(wait func() syscall.WaitStatus) <-chan Exit {
	exited := make(chan Exit, 1)
	go func() { exited <- exitOf(wait()) }()
	return exited
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: -1, Status: "signal: " + status.Signal().String()}
	}
	return Exit{Code: status.ExitStatus(), Status: "exit status " + strconv.Itoa(status.ExitStatus())}
}
