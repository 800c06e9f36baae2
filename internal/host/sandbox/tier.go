package sandbox

import (
	"fmt"
	"slices"

	"errand/internal/host/sandbox/helper"
)

// A Tier is a means of enforcing a policy.
type Tier string

// The tiers, and None for a machine that has no working one.
const (
	// Namespaces give the child a file system and process ids of its own.
	Namespaces Tier = "namespaces"
	// Landlock works without any privilege, but cannot hide a file inside a writable folder.
	Landlock Tier = "Landlock"
	// Seatbelt is the sandbox of macOS.
	Seatbelt Tier = "sandbox-exec"
	None     Tier = "none"
)

// support is what a trial has found on this machine.
type support struct {
	tier Tier
	// abi is the version of Landlock.
	abi int
	// cause says why there is no stronger tier, and upgrade how to get one.
	cause, upgrade string
	// gaps are what this tier does not stop here.
	gaps []string
}

// Gaps lists what the sandbox cannot stop on this machine.
func (m *Manager) Gaps() []string { return m.support().gaps }

// checkSupport refuses a policy that the tier cannot enforce.
func (p *Policy) checkSupport(rules []helper.Rule) error {
	s := p.manager.support()
	var upgrade []string
	if s.upgrade != "" {
		upgrade = []string{s.upgrade}
	}
	switch {
	case s.tier == None:
		return p.refuse(s.cause, upgrade...)
	case s.tier == Namespaces:
		return nil
	case p.preset.HasOwnSandbox:
		return p.refuse(fmt.Sprintf("it starts a sandbox of its own, and its commands would fail silently inside %s", s.tier), upgrade...)
	case p.hasPrivateNetwork() && s.tier == Landlock:
		return p.refuse("its network setting needs namespaces, and "+s.cause, append(upgrade, "remove network")...)
	}
	// A Blank rule may be for an editor's copy, so a Hide rule makes a better message.
	i := slices.IndexFunc(rules, func(r helper.Rule) bool { return r.Access == helper.Hide })
	if i < 0 {
		i = slices.IndexFunc(rules, func(r helper.Rule) bool { return r.Access == helper.Blank })
	}
	if s.tier != Landlock || i < 0 {
		return nil
	}
	cause := fmt.Sprintf("%s lies inside a folder that it writes, and without namespaces that cannot be protected", rules[i].Path)
	return p.refuse(cause, append([]string{"set dir to a folder that does not hold that path"}, upgrade...)...)
}
