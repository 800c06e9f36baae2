package helper

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func init() {
	if len(os.Args) != 2 || os.Args[0] != name {
		return
	}
	fd, _ := strconv.Atoi(os.Args[1])
	syscall.CloseOnExec(fd)
	socket := os.NewFile(uintptr(fd), "socket")
	if err := run(socket); err != nil {
		_, _ = socket.WriteString(err.Error())
		os.Exit(1)
	}
	os.Exit(0)
}

func run(socket *os.File) error {
	var plan Plan
	if err := json.NewDecoder(socket).Decode(&plan); err != nil {
		return fmt.Errorf("read the plan: %w", err)
	}
	plan = plan.Convert(Unescape)
	if plan.Namespaces {
		return runAsInit(plan, socket)
	}
	// Package initialization is locked to one thread. That thread is restricted, and becomes the program.
	if err := restrictThread(plan); err != nil || plan.Program == "" {
		return err
	}
	if err := os.Chdir(plan.Dir); err != nil {
		return err
	}
	return fmt.Errorf("run %s: %w", plan.Program, syscall.Exec(plan.Program, plan.Args, plan.Env))
}

// runAsInit builds the namespaces, starts the program, and stays as process 1.
func runAsInit(plan Plan, socket *os.File) error {
	if err := mapUser(plan); err != nil {
		return fmt.Errorf("map the user: %w", err)
	}
	// This process keeps the right to mount, so the program must not be able to trace it.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if err := buildRoot(plan); err != nil {
		return err
	}
	if err := keepRestrictions(plan.Rules); err != nil {
		return fmt.Errorf("watch the protected files: %w", err)
	}
	listeners, err := listen(plan.Ports)
	if err != nil {
		return fmt.Errorf("set up the network: %w", err)
	}
	pid, err := startProgram(plan, int(socket.Fd()))
	if err != nil || plan.Program == "" {
		return err
	}
	// The keeper signals each process itself. Exiting now would cut short the program's clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	if err := unix.Sendmsg(int(socket.Fd()), []byte{ready}, unixRights(listeners), nil, 0); err != nil {
		return err
	}
	// The program's pipes must close when it closes them, so this process gives up its copies.
	for fd := range int(socket.Fd()) {
		listeners = append(listeners, fd)
	}
	for _, fd := range listeners {
		_ = syscall.Close(fd)
	}
	reapAll(pid, socket)
	return nil
}

// reapAll sends the program's status to the keeper, and waits for all other processes too. The program may be a
// launcher whose children need time to clean up. If process 1 exited earlier, the kernel would kill them at once.
func reapAll(program int, socket *os.File) {
	for {
		var status syscall.WaitStatus
		switch ended, err := syscall.Wait4(-1, &status, 0, nil); {
		case ended == program:
			program = 0 // the id may be used again
			report := strconv.Itoa(int(status))
			if HasChildren() {
				report += stays
			}
			if _, err := socket.WriteString(report); err != nil || socket.Close() != nil {
				return // no keeper is there to end the others
			}
		case err != nil && !errors.Is(err, syscall.EINTR):
			return
		}
	}
}

// HasChildren reports whether this process has any child. It reaps none.
func HasChildren() bool {
	return unix.Waitid(unix.P_ALL, 0, nil, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != unix.ECHILD
}

func mapUser(plan Plan) error {
	return errors.Join(
		os.WriteFile("/proc/self/setgroups", []byte("deny"), 0),
		os.WriteFile("/proc/self/uid_map", fmt.Appendf(nil, "%[1]d %[1]d 1", plan.UID), 0),
		os.WriteFile("/proc/self/gid_map", fmt.Appendf(nil, "%[1]d %[1]d 1", plan.GID), 0),
	)
}

// startProgram starts the program from a thread of its own, which gives up its rights first. The
// program inherits the descriptors below files.
func startProgram(plan Plan, files int) (pid int, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		if err = restrictThread(plan); err != nil || plan.Program == "" {
			return
		}
		attr := &syscall.ProcAttr{Dir: plan.Dir, Env: plan.Env, Sys: &syscall.SysProcAttr{Setsid: true}}
		for fd := range files {
			attr.Files = append(attr.Files, uintptr(fd))
		}
		if pid, err = syscall.ForkExec(plan.Program, plan.Args, attr); err != nil {
			err = fmt.Errorf("run %s: %w", plan.Program, err)
		}
	}()
	<-done
	return pid, err
}

// restrictThread takes all special rights from the calling thread, and from whatever it starts.
func restrictThread(plan Plan) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up new privileges: %w", err)
	}
	if err := applyLandlock(plan); err != nil {
		return fmt.Errorf("apply Landlock: %w", err)
	}
	if err := applySeccomp(plan); err != nil {
		return fmt.Errorf("apply seccomp: %w", err)
	}
	// Without new privileges, a program cannot gain what this thread drops, even as root. Root keeps
	// one capability inside its namespace, which it needs to start a nested sandbox.
	var kept [2]unix.CapUserData
	if plan.Namespaces && plan.UID == 0 {
		kept[0].Permitted = 1 << unix.CAP_SETFCAP
	}
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &kept[0]); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}

// capabilities are what the helper needs inside its own user namespace.
var capabilities = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_DAC_OVERRIDE, unix.CAP_SETFCAP}
