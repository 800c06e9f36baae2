//go:build unix

package proc

import (
	"cmp"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"errand/internal/host/keeper"
)

// startKeeper starts a keeper in a session of its own. Its socket listens from before the start, so that the
// next Errand cannot miss a keeper that is still starting.
func startKeeper(plan *keeper.Plan, service string, held *os.File) (*link, error) {
	program, err := self()
	if err != nil {
		return nil, err
	}
	listener, err := listenAt(plan.Record.Socket())
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	conn, keeperEnd, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer keeperEnd.Close()

	// These variables keep its memory small. It also gets those that lead to Errand's own proxy.
	name, env := keeper.Name, map[string]string{"GOMAXPROCS": "1"}
	if plan.Proxy != nil {
		name, env["GOGC"] = keeper.NameWithProxy, "20"
	} else if service != "" {
		name, env["GOGC"] = service, "50"
	}
	cmd := &exec.Cmd{
		Path: program, Args: []string{name}, Env: Environ(env), SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		ExtraFiles: []*os.File{keeperEnd, listener, cmp.Or(held, listener), cmp.Or(plan.Listener, listener)},
	}
	if err := StartCommand(cmd); err != nil {
		conn.Close()
		return nil, err
	}
	return &link{conn: conn, keeper: cmd}, nil
}

func listenAt(path string) (file *os.File, err error) {
	err = withShortPath(filepath.Dir(path), func(dir string) error {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, filepath.Base(path))})
		if err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false)
		defer listener.Close()
		file, err = listener.File()
		return err
	})
	return file, err
}

func dialKeeper(path string) (conn net.Conn, err error) {
	err = withShortPath(filepath.Dir(path), func(dir string) (err error) {
		conn, err = net.Dial("unix", filepath.Join(dir, filepath.Base(path)))
		return err
	})
	return conn, err
}

func socketPair() (conn net.Conn, other *os.File, err error) {
	syscall.ForkLock.RLock() // no child may start before close-on-exec is set
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	own, other := os.NewFile(uintptr(fds[0]), "keeper"), os.NewFile(uintptr(fds[1]), "keeper")
	defer own.Close()
	if conn, err = net.FileConn(own); err != nil {
		other.Close()
		return nil, nil, err
	}
	return conn, other, nil
}

// readVersion reads the first byte, and the file that may come with it.
func (l *link) readVersion() (byte, error) {
	socket, ok := l.conn.(*net.UnixConn)
	if !ok {
		return l.readByte()
	}
	version, control := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
	n, controlSize, _, _, err := socket.ReadMsgUnix(version, control)
	if err != nil || n == 0 {
		return 0, cmp.Or(err, io.EOF)
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlSize]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			l.held = os.NewFile(uintptr(fds[0]), "listener")
		}
	}
	return version[0], nil
}

// shareListener returns a copy of a listener for keepers to hold. TCPListener.File is of no use here, because
// passing its result to a child would put the listener itself into blocking mode.
func shareListener(listener *net.TCPListener) (file *os.File, err error) {
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil, err
	}
	var copied int
	if closed := raw.Control(func(fd uintptr) { copied, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); closed != nil || err != nil {
		return nil, cmp.Or(closed, err)
	}
	return os.NewFile(uintptr(copied), "listener"), nil
}
