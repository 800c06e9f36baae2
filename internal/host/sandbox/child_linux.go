package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"errand/internal/host/keeper"
	"errand/internal/host/sandbox/helper"
)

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
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	process, err := helper.Start(*s.plan([]helper.Rule{{Path: "/etc", Access: helper.Read}}), []*os.File{null, null, null}, "")
	if err != nil {
		return errors.Unwrap(err)
	}
	status := process.WaitForProgram(func() (status syscall.WaitStatus) {
		for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
			_, err = syscall.Wait4(process.Pid, &status, 0, nil)
		}
		return status
	})
	if err == nil && status != 0 {
		return fmt.Errorf("its trial ended with the wait status %d", status)
	}
	return err
}

func (s support) plan(rules []helper.Rule) *helper.Plan {
	return &helper.Plan{Namespaces: s.tier == Namespaces, ABI: s.abi, Rules: rules, UID: os.Geteuid(), GID: os.Getegid(), Protected: []int{os.Getpid()}}
}

func (c *Child) wrap(cmd *keeper.Command, p *Policy, v *view, env environment) error {
	cmd.Sandbox = p.manager.support().plan(v.rules)
	cmd.Sandbox.Links = v.links
	if p.hasPrivateNetwork() {
		n, port := newNetwork(p), proxyPort
		for n.forwards[port] != "" {
			port++
		}
		n.setEnv(env, port)
		cmd.Sandbox.Ports, cmd.Proxy = n.ports(port), n.proxyConfig()
	}
	cmd.Env = env.list()
	return nil
}

// reserve creates the placeholders that the rules need. Other children, also of another Errand process,
// may rely on them, so each child holds a shared lock on the folder and the last one removes them.
func (c *Child) reserve(rules []helper.Rule) error {
	for _, rule := range rules {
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
				if filepath.Dir(other.Path) == dir.Name() && helper.IsPlaceholder(other.Path) {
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
