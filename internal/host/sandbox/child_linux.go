package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"errand/internal/host/sandbox/helper"
)

// startTimeout is how long the helper may take to set up a sandbox.
const startTimeout = time.Minute

// platformChild is the connection to the helper.
type platformChild struct {
	plan helper.Plan
	// socket is Errand's end of the connection, and helperEnd is closed when the helper has started.
	socket    *net.UnixConn
	helperEnd *os.File
	// status holds the start of the program's wait status, if that arrived together with helper.Ready.
	status []byte
	proxy  *proxy
}

// detectSupport tries each tier for real. Ubuntu lets a process create namespaces, and then refuses its mounts.
func detectSupport() support {
	s := support{tier: Namespaces, abi: helper.ABI()}
	err := trial(s)
	if err == nil {
		if s.abi < helper.ScopesABI {
			s.gaps = []string{"before Linux 6.12, abstract sockets such as X11's stay reachable unless network is restricted"}
		}
		return s
	}
	s.tier, s.cause = Landlock, fmt.Sprintf("namespaces do not work here (%v)", err)
	s.upgrade = "allow Errand user namespaces (see the sandbox guide)"
	if restricted, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"); bytes.HasPrefix(restricted, []byte("1")) {
		s.upgrade = "install an AppArmor profile that allows Errand user namespaces (`errand sandbox --apparmor` prints one)"
	}
	if s.abi < helper.MinABI {
		err = errors.New("it needs Linux 6.2 with Landlock enabled")
	} else {
		err = trial(s)
	}
	if err != nil {
		return support{tier: None, cause: fmt.Sprintf("%s, and Landlock does not either (%v)", s.cause, err), upgrade: s.upgrade}
	}
	s.gaps = []string{"the modes and times of files outside can be changed", "other processes' command lines can be read",
		"git hooks and project settings are put back after a turn, and are not locked during it", "with no config file, the drafts in flows/ can be changed"}
	if os.Geteuid() == 0 {
		s.gaps = append(s.gaps, "root's files under /etc can be read")
	}
	if s.abi < helper.SocketsABI {
		s.gaps = append(s.gaps, "this kernel cannot tell Unix sockets apart, so a child can use none")
	}
	if s.abi < helper.ScopesABI {
		s.gaps = append(s.gaps, "before Linux 6.12, other processes and single threads of Errand can be signalled")
	}
	return s
}

func trial(s support) error {
	var c Child
	defer c.Close()
	cmd := &exec.Cmd{}
	if err := c.useHelper(cmd, s, helper.Plan{Rules: []helper.Rule{{Path: "/etc", Access: helper.Read}}}); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return errors.Unwrap(err)
	}
	return cmp.Or(c.Started(), cmd.Wait())
}

func (c *Child) wrap(cmd *exec.Cmd, v *view, env environment) error {
	plan := helper.Plan{Program: cmd.Path, Dir: cmd.Dir, Args: cmd.Args, Rules: v.rules, Links: v.links}
	if c.policy.hasPrivateNetwork() {
		c.proxy = newProxy(c.policy, v.dir)
		port := proxyPort
		for c.proxy.forwards[port] != "" {
			port++
		}
		c.proxy.setEnv(env, port)
		plan.Ports = slices.AppendSeq([]int{port}, maps.Keys(c.proxy.forwards))
	}
	if err := c.reserve(v.rules); err != nil {
		return fmt.Errorf("keep it from creating Errand's config: %w", err)
	}
	plan.Env = env.list()
	// The child's variables could steer the helper before it is confined. Package proc needs TMPDIR.
	cmd.Env = []string{"TMPDIR=" + env["TMPDIR"]}
	return c.useHelper(cmd, c.policy.manager.support(), plan)
}

// useHelper makes cmd start the helper in place of the program.
func (c *Child) useHelper(cmd *exec.Cmd, s support, plan helper.Plan) error {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ownEnd := os.NewFile(uintptr(fds[0]), "sandbox")
	defer ownEnd.Close()
	c.helperEnd = os.NewFile(uintptr(fds[1]), "sandbox")
	c.onClose(func() { c.helperEnd.Close() })
	conn, err := net.FileConn(ownEnd)
	if err != nil {
		return err
	}
	c.socket = conn.(*net.UnixConn)
	c.onClose(func() { conn.Close() })

	c.plan = plan
	c.plan.Namespaces, c.plan.ABI = s.tier == Namespaces, s.abi
	c.plan.UID, c.plan.GID, c.plan.Parent = os.Geteuid(), os.Getegid(), os.Getpid()
	// This path still works after the binary has been replaced on disk.
	cmd.Path, cmd.Dir, cmd.Args = "/proc/self/exe", "/", []string{helper.Name, strconv.Itoa(3 + len(cmd.ExtraFiles))}
	cmd.Env, cmd.ExtraFiles = append(cmd.Env, "GOMAXPROCS=1"), append(cmd.ExtraFiles, c.helperEnd)
	if c.plan.Namespaces {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC, AmbientCaps: helper.Capabilities,
		}
		// Go copies Errand's memory map for a new user namespace, so that the parent can write the id maps.
		// The helper writes them itself, so it can start like any other child.
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_VFORK | unix.CLONE_VM
		if len(plan.Ports) > 0 {
			cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWNET
		}
	}
	return nil
}

// reserve creates the placeholders that the rules need. Other children, also of another Errand process,
// may rely on them, so each child holds a shared lock on the folder and the last one removes them.
func (c *Child) reserve(rules []helper.Rule) error {
	for _, rule := range rules {
		if !rule.Reserved {
			continue
		}
		dir, err := os.Open(filepath.Dir(rule.Path))
		if err != nil {
			return err
		}
		c.onClose(func() {
			defer dir.Close()
			_ = unix.Flock(int(dir.Fd()), unix.LOCK_UN)
			if unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
				return
			}
			for _, other := range rules {
				if other.Reserved && filepath.Dir(other.Path) == dir.Name() && helper.IsPlaceholder(other.Path) {
					_ = os.Remove(other.Path) // one that is left does no harm
				}
			}
		})
		if err := errors.Join(unix.Flock(int(dir.Fd()), unix.LOCK_SH), helper.Reserve(rule)); err != nil {
			return err
		}
	}
	return nil
}

// Started sends the helper its plan, and waits until the program runs. After an error, the process exits by itself.
func (c *Child) Started() error {
	if c == nil {
		return nil
	}
	c.helperEnd.Close()
	_ = c.socket.SetDeadline(time.Now().Add(startTimeout))
	defer c.socket.SetDeadline(time.Time{}) //nolint:errcheck // the socket is open
	// No newline follows the plan. The helper might not read it, and closing a socket with unread data resets it.
	plan, _ := json.Marshal(c.plan) // a Plan always encodes
	if _, err := c.socket.Write(plan); err != nil {
		return fmt.Errorf("set up the sandbox: %w", err)
	}
	reply, control := make([]byte, 4096), make([]byte, unix.CmsgSpace(4*len(c.plan.Ports)))
	n, controlSize, _, _, err := c.socket.ReadMsgUnix(reply, control)
	switch {
	case errors.Is(err, io.EOF):
		return nil // the helper has become the program
	case err != nil:
		return fmt.Errorf("set up the sandbox: %w", err)
	case reply[0] != helper.Ready:
		return fmt.Errorf("set up the sandbox: %s", reply[:n])
	}
	c.status = reply[1:n]
	if c.proxy == nil {
		return nil
	}
	return c.serveNetwork(control[:controlSize])
}

// serveNetwork accepts connections on the listeners that the helper has opened in the private network.
func (c *Child) serveNetwork(control []byte) error {
	messages, err := unix.ParseSocketControlMessage(control)
	if err != nil || len(messages) != 1 {
		return errors.New("set up the sandbox: it sent no listeners")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	c.onClose(func() { cancel(); serving.Wait() })
	for i, fd := range fds {
		file := os.NewFile(uintptr(fd), "listener")
		listener, failed := net.FileListener(file)
		err = errors.Join(err, failed, file.Close())
		switch {
		case failed != nil:
		case i == 0:
			serving.Go(func() { c.proxy.serve(ctx, listener) })
		default:
			serving.Go(func() { forward(ctx, listener, c.proxy.forwards[c.plan.Ports[i]]) })
		}
	}
	return err
}

// Exit returns how the program ended, given the state of the process that was started. The code is -1
// if a signal ended it. Call it once, before Close.
func (c *Child) Exit(state *os.ProcessState) (code int, status string) {
	if c == nil || !c.plan.Namespaces {
		return state.ExitCode(), state.String()
	}
	rest, _ := io.ReadAll(c.socket) // the helper has exited
	number, err := strconv.Atoi(string(append(c.status, rest...)))
	switch wait := syscall.WaitStatus(number); {
	case err != nil:
		return cmp.Or(state.ExitCode(), 1), state.String()
	case wait.Signaled():
		return -1, "signal: " + wait.Signal().String()
	default:
		return wait.ExitStatus(), "exit status " + strconv.Itoa(wait.ExitStatus())
	}
}
