package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"errand/internal/config"
)

// A Policy says what one child may reach. It does not change. A nil Policy confines nothing, and all
// methods accept it.
type Policy struct {
	manager *Manager
	state   *state
	// title names the child in messages, and key names the setting that widens its sandbox.
	title, key string
	// owner keeps apart the private homes of children with the same folder. Without one, the home is temporary.
	owner string
	// dir is the folder that the child can write. It may be empty.
	dir      string
	settings config.Sandbox
	preset   config.PresetState
	// read and write hold further paths that Errand itself grants.
	read, write []string
	// programs are files whose whole installation can be read.
	programs    []string
	attachments []string
	// isTrusted means that no agent steers the child, so its folder is not recorded as an agent's.
	isTrusted bool
	// hasNoProxy saves the start of a proxy for a child that has no network, and needs no message about it.
	hasNoProxy bool
	// hint ends each error message.
	hint string
}

// ForCheck returns a policy for a child that only checks an agent. Later steps in its folder are not
// confined because of it.
func (p *Policy) ForCheck() *Policy {
	return p.with(func(q *Policy) { q.isTrusted = true })
}

// WithRead returns a policy that can also read the given paths.
func (p *Policy) WithRead(paths ...string) *Policy {
	return p.with(func(q *Policy) { q.read = slices.Concat(q.read, paths) })
}

// WithProgram returns a policy that can also read the installations of the files in a command, such as a
// script that an interpreter runs. The command must come from the config, with no text from anybody else.
func (p *Policy) WithProgram(command []string) *Policy {
	return p.with(func(q *Policy) { q.programs = slices.Concat(q.programs, command) })
}

// WithAttachments returns a policy that can also read the files of one conversation.
func (p *Policy) WithAttachments(paths ...string) *Policy {
	return p.with(func(q *Policy) { q.attachments = slices.Concat(q.attachments, paths) })
}

func (p *Policy) with(change func(*Policy)) *Policy {
	if p == nil {
		return nil
	}
	q := *p
	change(&q)
	return &q
}

// Key is equal for two policies that differ at most in their attachments.
func (p *Policy) Key() string {
	if p == nil {
		return ""
	}
	s := p.settings
	return strings.Join(slices.Concat([]string{p.owner, p.dir, p.state.fingerprint}, s.Read, []string{""}, s.Write, []string{""}, s.Network), "\x00")
}

// FullKey is like Key, and covers the attachments too.
func (p *Policy) FullKey() string {
	if p == nil {
		return ""
	}
	return strings.Join(append([]string{p.Key(), ""}, p.attachments...), "\x00")
}

// IsShareable reports whether a process with this policy may serve several conversations.
func (p *Policy) IsShareable() bool { return p == nil || len(p.attachments) == 0 }

// Serves reports whether a process that has this policy can go on with a turn that has the other one.
func (p *Policy) Serves(other *Policy) bool {
	if p == nil || other == nil {
		return p == other
	}
	return p.Key() == other.Key() && !slices.ContainsFunc(other.attachments, func(path string) bool { return !slices.Contains(p.attachments, path) })
}

// Describe says in one line what is in force.
func (p *Policy) Describe() string {
	if p == nil {
		return "off, so it has all the rights of Errand's user"
	}
	writes := slices.DeleteFunc(slices.Concat([]string{p.dir}, p.settings.Write, []string{"its private home"}), func(s string) bool { return s == "" })
	network := "any host"
	if p.hasPrivateNetwork() {
		network = cmp.Or(strings.Join(p.hosts(), ", "), "no host")
	}
	return fmt.Sprintf("%s; it can write %s; read %s; and reach %s", p.manager.support().tier, strings.Join(writes, ", "),
		strings.Join(slices.Concat([]string{"the system and its toolchains"}, p.settings.Read), ", "), network)
}

// Explain adds to the error of a child what was in force, and how to widen it.
func (p *Policy) Explain(err error) error {
	if _, refused := errors.AsType[*RefusedError](err); p == nil || err == nil || refused {
		return err
	}
	return fmt.Errorf("%w\n(It ran in a sandbox: %s. If it needs more, add read, write or network under %s.)%s", err, p.Describe(), p.key, p.hint)
}

// A RefusedError means that a child was not started, because the sandbox could not protect Errand from it.
type RefusedError struct{ message string }

func (e *RefusedError) Error() string { return e.message }

// refuse returns an error with a cause, the ways to remove it, and last the way to do without the sandbox.
func (p *Policy) refuse(cause string, ways ...string) error {
	ways = append(ways, "set "+p.key+" to off to run it unconfined")
	return &RefusedError{fmt.Sprintf("%s cannot start in a sandbox: %s; %s%s", p.title, cause, strings.Join(ways, ", or "), p.hint)}
}

// Notes checks the folder for planted files. It returns what the sandbox has blocked there since the last call.
func (p *Policy) Notes() []string {
	if p == nil || p.dir == "" {
		return nil
	}
	return p.manager.guards.inspect(p.dir)
}
