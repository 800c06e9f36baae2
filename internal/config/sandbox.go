package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"errand/internal/config/yamlfile"
)

// Sandbox holds the keys under "sandbox", or the word off. A nil Sandbox has no settings of its own.
type Sandbox struct {
	Off bool
	// Read and Write are further paths that a child may use.
	Read  []string `yaml:"read" items:"paths"`
	Write []string `yaml:"write" items:"paths"`
	// Network is NetworkAll or NetworkNone alone, or else hosts, each with an optional port. It is
	// empty if the key is absent.
	Network []string `yaml:"network"`
}

// The words that Sandbox.Network takes in place of hosts.
const (
	NetworkAll  = "all"
	NetworkNone = "none"
)

// MaxSandboxItems is the most items in each of a Sandbox's lists.
const MaxSandboxItems = 200

// Merge returns the settings of a child that has its own Sandbox below the defaults in s. The paths
// add up. For the other keys, the child's own value wins.
func (s *Sandbox) Merge(own *Sandbox) Sandbox {
	merged := *cmp.Or(s, &Sandbox{})
	if own == nil {
		return merged
	}
	merged.Off, merged.Read, merged.Write = own.Off, slices.Concat(merged.Read, own.Read), slices.Concat(merged.Write, own.Write)
	if len(own.Network) > 0 {
		merged.Network = own.Network
	}
	return merged
}

// hostPattern matches a name or an address, with an optional "*." in front and an optional port.
var hostPattern = regexp.MustCompile(`^((\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])(:(\d{1,5}))?$`)

// Check implements Checker. It also writes the hosts in lower case.
func (s *Sandbox) Check(report func(key, problem string)) {
	for key, items := range map[string][]string{"read": s.Read, "write": s.Write, "network": s.Network} {
		if len(items) > MaxSandboxItems {
			report(key, fmt.Sprintf("%s has more than the limit of %d items", key, MaxSandboxItems))
			return
		}
	}
	if s.Network != nil && len(s.Network) == 0 {
		s.Network = []string{NetworkNone}
	}
	for i, host := range s.Network {
		host = strings.ToLower(strings.TrimSpace(host))
		s.Network[i] = host
		match := hostPattern.FindStringSubmatch(host)
		switch {
		case (host == NetworkAll || host == NetworkNone) && len(s.Network) > 1:
			report("network", "network takes all, none, or a list of hosts, and not a mixture")
		case match == nil || slices.Contains([]string{"true", "false", "on", "off", "yes", "no"}, host):
			report("network", fmt.Sprintf("network takes all, none, or hosts such as example.com, \"*.example.com\" and localhost:11434; correct %.100q", host))
		case match[5] != "":
			if port, _ := strconv.Atoi(match[5]); port < 1 || port > math.MaxUint16 {
				report("network", fmt.Sprintf("the port in %q must be from 1 to %d", host, math.MaxUint16))
			}
		}
	}
}

// ParseSandboxWord reads a sandbox key that has a single value.
func ParseSandboxWord(word string) (Sandbox, error) {
	on, err := yamlfile.ParseBool(word)
	if err != nil {
		return Sandbox{}, errors.New("takes off, on, or the keys read, write and network")
	}
	return Sandbox{Off: !on}, nil
}

// Resolve returns the settings with absolute paths. A relative path starts from the workspace.
func (s Sandbox) Resolve(workspace string) (_ Sandbox, err error) {
	s.Read, s.Write = slices.Clone(s.Read), slices.Clone(s.Write)
	for _, paths := range [][]string{s.Read, s.Write} {
		for i := range paths {
			if paths[i], err = absolutePath(workspace, paths[i]); err != nil {
				return s, err
			}
		}
	}
	return s, nil
}

func (d *decoder) decodeSandbox(p property, s *Sandbox) {
	if p.value.Kind == yamlfile.Scalar {
		decodeScalar(d, p, ParseSandboxWord, func(parsed Sandbox) { *s = parsed })
		return
	}
	d.decodeStruct(p, reflect.ValueOf(s).Elem())
	for key, paths := range map[string][]string{"read": s.Read, "write": s.Write} {
		for i := range paths {
			d.resolvePath(key, &paths[i])
		}
	}
}

// A PresetState tells the sandbox what an agent keeps under the home folder. Paths are relative to that
// folder. The agent's sessions and caches are not listed: they go to the sandbox's private home.
type PresetState struct {
	// Programs are the names by which an agent with no preset is recognized as this one.
	Programs []string
	// Settings can name commands, so the agent may only read them.
	Settings []string
	// Logins are files that the agent rewrites when it renews a token.
	Logins []string
	// Copies are files that mix settings with changing state. The agent gets a private copy.
	Copies []string
	// Locks are files or empty folders that the agent may leave behind when it ends, and that then keep it from starting.
	Locks []string
	// Folders holds the variables that move one of these folders, such as XDG_CONFIG_HOME for .config.
	Folders map[string]string
	// FileVariables name further files that the agent reads.
	FileVariables []string
	// ProjectSettings are patterns for the files in a working folder from which the agent runs commands.
	ProjectSettings []string
	// NoTerminalEnv holds the variables that make the agent run its commands without a pseudo-terminal.
	NoTerminalEnv map[string]string
	// HasOwnSandbox means that the agent starts a sandbox of its own, which works only inside namespaces.
	HasOwnSandbox bool
}

// A ProgramNamer is the Settings of an agent that runs a program.
type ProgramNamer interface {
	// ProgramName returns the name of the program, without its folder.
	ProgramName() string
	// ProgramEnv returns the variables that the config gives the program.
	ProgramEnv() Env
}
