//go:build unix

package keeper

import (
	"io"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// The first argument of a keeper. One that serves a private network has the second name, and is entered
// later, from the package that has the ProxyFunc.
const (
	Name          = "errand-keeper"
	NameWithProxy = "errand-keeper-proxy"
)

// The file descriptors that a keeper is started with. The last two repeat fdSocket if the plan does not use them.
const (
	fdConnection = 3 + iota
	fdSocket
	fdHeld
	fdListener
)

// SideIn and SideOut are how a child's arguments name its side pipes.
const (
	SideIn  = "3"
	SideOut = "4"
)

func init() { MainIfNamed(Name, Extension{}) }

// MainIfNamed runs the keeper and exits, if this process was started under the given name.
func MainIfNamed(name string, extension Extension) {
	if len(os.Args) == 0 || os.Args[0] != name {
		return
	}
	// Package initialization is locked to its thread, which would make each switch between goroutines slow.
	go func() {
		runProcess(extension)
		syscall.Exit(0)
	}()
	select {}
}

func runProcess(extension Extension) {
	for fd := fdConnection; fd <= fdListener; fd++ {
		syscall.CloseOnExec(fd)
	}
	closeInherited()
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	first := newSocket(fdConnection)
	first.collects = extension.Service == nil // A service makes garbage of its own, and a collection then takes too long.
	frames := NewReader(first)
	k := start(first, frames, extension)
	if k == nil {
		return
	}
	later := make(chan connection)
	go acceptAll(pollable(fdSocket), k.plan.Holds, later)
	k.run(first, frames, later, terminated)
}

// closeInherited closes what Errand's own parent has left open, which would otherwise reach into the sandbox.
// Go opens all its files with close-on-exec.
func closeInherited() {
	open, _ := os.ReadDir("/dev/fd") // every system that Errand supports has it
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > fdListener && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = syscall.Close(fd)
		}
	}
}

func pollable(fd int) *os.File {
	_ = syscall.SetNonblock(fd, true) // it fails only for a closed descriptor
	return os.NewFile(uintptr(fd), "socket")
}

func acceptAll(listener *os.File, holds bool, accepted chan<- connection) {
	raw, err := listener.SyscallConn()
	for err == nil {
		var fd int
		var failed error
		err = raw.Read(func(listening uintptr) bool {
			fd, _, failed = syscall.Accept(int(listening))
			return failed != syscall.EAGAIN
		})
		if err == nil && failed == nil {
			conn := newSocket(fd)
			conn.sendsHeld = holds
			accepted <- conn
		}
	}
}

// A socket is a connection to Errand.
type socket struct {
	io.ReadWriteCloser
	file      *os.File
	sendsHeld bool
	collects  bool
	// received counts the bytes since the last collection.
	received int
}

func newSocket(fd int) *socket {
	file := pollable(fd)
	return &socket{ReadWriteCloser: newStream(file), file: file, collects: true}
}

// collectAfter is how many bytes from Errand start a garbage collection. They are nearly all of a keeper's
// garbage, of which Go by itself allows at least a megabyte.
const collectAfter = 64 << 10

func (s *socket) Read(buf []byte) (int, error) {
	if s.collects && s.received > collectAfter {
		s.received = 0
		go runtime.GC()
	}
	n, err := s.ReadWriteCloser.Read(buf)
	s.received += n
	return n, err
}

func (s *socket) sendVersion() error {
	var rights []byte
	if s.sendsHeld {
		rights = syscall.UnixRights(fdHeld)
	}
	raw, err := s.file.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = syscall.Sendmsg(int(fd), []byte{Version}, rights, nil, 0) }); closed != nil {
		return closed
	}
	return err
}
