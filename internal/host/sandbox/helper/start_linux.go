package helper

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// name is the first argument of a helper process. The second is the number of the file descriptor of
// a socket to the keeper.
const name = "errand-sandbox"

const (
	// ready is the helper's first byte on the socket if the program has started. Any other text is an
	// error message. With namespaces, the program's wait status follows later, as a decimal number.
	ready = '\x00'
	// stays follows the status if the helper goes on, because the program has left other processes.
	stays = "+"
)

// startTimeout is how long the helper may take to set up a sandbox.
const startTimeout = time.Minute

// A Process is a helper that has started its program.
type Process struct {
	Pid int
	// Listeners are those of Plan.Ports, inside the private network.
	Listeners []*os.File

	socket *os.File
	// status holds the start of the program's wait status, if that arrived together with ready.
	status []byte
}

// Start starts a helper in a session of its own, and waits until the plan's program runs with the given
// files. temp is the program's temporary folder.
func Start(plan Plan, files []*os.File, temp string) (*Process, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fds[0], true) // then a read needs no thread of its own
	p := &Process{socket: os.NewFile(uintptr(fds[0]), "sandbox")}
	// The program's variables could steer the helper before it is confined. Its tree is found by TMPDIR.
	attr := &syscall.ProcAttr{Dir: "/", Env: []string{"TMPDIR=" + temp, "GOMAXPROCS=1"}, Sys: processAttr(plan)}
	for _, file := range files {
		attr.Files = append(attr.Files, file.Fd())
	}
	attr.Files = append(attr.Files, uintptr(fds[1]))
	// This path still works after the binary has been replaced on disk.
	p.Pid, err = syscall.ForkExec("/proc/self/exe", []string{name, strconv.Itoa(len(files))}, attr)
	_ = unix.Close(fds[1])
	if err == nil {
		if err = p.handshake(plan); err != nil {
			_ = syscall.Kill(p.Pid, syscall.SIGKILL)
			_, _ = syscall.Wait4(p.Pid, nil, 0, nil)
		}
	}
	if err != nil {
		_ = p.socket.Close()
		return nil, fmt.Errorf("set up the sandbox: %w", err)
	}
	return p, nil
}

func processAttr(plan Plan) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	if !plan.Namespaces {
		return attr
	}
	attr.Cloneflags, attr.AmbientCaps = unix.CLONE_NEWUSER|unix.CLONE_NEWNS|unix.CLONE_NEWPID|unix.CLONE_NEWIPC, capabilities
	// Go copies the parent's memory map for a new user namespace, so that the parent can write the id maps.
	// The helper writes them itself, so it can start like any other child.
	attr.Cloneflags |= unix.CLONE_VFORK | unix.CLONE_VM
	if len(plan.Ports) > 0 {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	return attr
}

// handshake sends the plan, and reads the helper's answer.
func (p *Process) handshake(plan Plan) error {
	raw, err := p.socket.SyscallConn()
	if err = errors.Join(err, p.socket.SetDeadline(time.Now().Add(startTimeout))); err != nil {
		return err
	}
	// No newline follows the plan. The helper might not read it, and closing a socket with unread data resets it.
	encoded, _ := json.Marshal(plan.Convert(Escape)) // a Plan always encodes
	if _, err := p.socket.Write(encoded); err != nil {
		return err
	}
	var n, controlSize int
	reply, control := make([]byte, 4096), make([]byte, unix.CmsgSpace(4*len(plan.Ports)))
	timedOut := raw.Read(func(fd uintptr) bool {
		n, controlSize, _, _, err = unix.Recvmsg(int(fd), reply, control, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(err, unix.EAGAIN)
	})
	err = cmp.Or(timedOut, err, p.socket.SetDeadline(time.Time{}))
	switch {
	case err != nil || n == 0: // at the end of the stream, the helper has become the program
		return err
	case reply[0] != ready:
		return errors.New(string(reply[:n]))
	}
	p.status = reply[1:n]
	messages, err := unix.ParseSocketControlMessage(control[:controlSize])
	if err != nil || len(messages) == 0 {
		return err
	}
	listeners, err := unix.ParseUnixRights(&messages[0])
	for _, listener := range listeners {
		p.Listeners = append(p.Listeners, os.NewFile(uintptr(listener), "listener"))
	}
	return err
}

// WaitForProgram waits for the program to end, and returns its status. waitForHelper must wait for the helper's
// exit, and return the helper's status. Call WaitForProgram only once.
func (p *Process) WaitForProgram(waitForHelper func() syscall.WaitStatus) (status syscall.WaitStatus) {
	defer p.socket.Close()
	rest, _ := io.ReadAll(p.socket) // after an error, the helper's own status counts
	report, helperStays := strings.CutSuffix(string(p.status)+string(rest), stays)
	if !helperStays {
		status = waitForHelper()
	}
	if reported, err := strconv.Atoi(report); err == nil {
		return syscall.WaitStatus(reported)
	}
	return status
}
