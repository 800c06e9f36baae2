package keeper

import (
	"errors"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"errand/internal/host/sandbox/helper"
)

func spawn(command Command, files []*os.File, temp string) (p process, err error) {
	// The keeper adopts the child's orphans, so that it can end them. And the child must not be able to trace it.
	if err := errors.Join(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)); err != nil {
		return p, err
	}
	defer scheduleAsBatch() // not before the start, because the child would inherit it
	if command.Sandbox == nil {
		if p.pid, err = startPlain(command, files); err != nil {
			return p, err
		}
		p.tree, p.exited = childTree(p.pid, temp), notifyExit(reap(p.pid))
		return p, nil
	}
	plan := *command.Sandbox
	plan.Program, plan.Dir, plan.Args, plan.Env = command.Path, command.Dir, command.Args, command.Env
	plan.Protected = append(plan.Protected, os.Getpid())
	confined, err := helper.Start(plan, files, temp)
	if err != nil {
		return p, err
	}
	waitForHelper := reap(confined.Pid)
	exited := notifyExit(func() syscall.WaitStatus { return confined.WaitForProgram(waitForHelper) })
	return process{confined.Pid, childTree(confined.Pid, temp), exited, confined.Listeners}, nil
}

// scheduleAsBatch stops the keeper from interrupting another process each time it wakes. On a free core it still
// runs at once. On a busy machine it then passes on several lines at a time, which takes far less work.
func scheduleAsBatch() {
	attr, err := unix.SchedGetAttr(0, 0)
	if err != nil || attr.Policy != unix.SCHED_NORMAL {
		return
	}
	attr.Policy = unix.SCHED_BATCH
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_ = unix.SchedSetAttr(id, attr, 0) // the keeper works without it
	}
}
