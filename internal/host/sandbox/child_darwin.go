package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"time"

	"errand/internal/host/keeper"
	"errand/internal/host/sandbox/helper"
)

const (
	// sandboxExec is not looked up in PATH, where an agent could have put a program with that name.
	sandboxExec  = "/usr/bin/sandbox-exec"
	trialTimeout = time.Minute
)

// detectSupport runs a program under a real profile. That fails if this version of macOS rejects the
// profile, or if Errand is itself in a sandbox, because sandboxes do not nest.
func detectSupport() support {
	// The trial has a writable path only so that the rules for one are compiled.
	rules := []helper.Rule{{Path: "/private/var/empty", Access: helper.Write}}
	for _, path := range systemPaths {
		rules = append(rules, helper.Rule{Path: realPath(path), Access: helper.Read})
	}
	ctx, cancel := context.WithTimeout(context.Background(), trialTimeout)
	defer cancel()
	if output, err := exec.CommandContext(ctx, sandboxExec, append(seatbeltArgs(rules, nil), "/usr/bin/true")...).CombinedOutput(); err != nil {
		return support{tier: None, cause: fmt.Sprintf("sandbox-exec does not work here (%v: %.300s)", err, bytes.TrimSpace(output))}
	}
	return support{tier: Seatbelt, gaps: []string{
		"the profile for macOS has not been run by Errand's tests",
		"the size and times of a file outside can be read",
		"a process that leaves its process group stays confined, but is not ended",
		"macOS checks certificates for the child, and may fetch addresses in them even if network is restricted",
	}}
}

// reserve does nothing, because a profile can deny a path that does not exist.
func (*Child) reserve([]helper.Rule) error { return nil }

func (c *Child) wrap(cmd *keeper.Command, p *Policy, v *view, env environment) error {
	var ports []int
	if p.hasPrivateNetwork() {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return fmt.Errorf("start the sandbox's proxy: %w", err)
		}
		defer listener.Close()
		if cmd.Listener, err = listener.File(); err != nil {
			return fmt.Errorf("start the sandbox's proxy: %w", err)
		}
		n, port := newNetwork(p), listener.Addr().(*net.TCPAddr).Port
		n.setEnv(env, port)
		// The child shares this machine's loopback, so the allowed local ports need no forwarding.
		ports, cmd.Proxy = n.ports(port), n.proxyConfig()
	}
	cmd.Args = slices.Concat([]string{sandboxExec}, seatbeltArgs(v.rules, ports), []string{cmd.Path}, cmd.Args[1:])
	cmd.Path, cmd.Env = sandboxExec, env.list()
	return nil
}
