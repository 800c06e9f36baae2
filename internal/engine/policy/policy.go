// Package policy decides which of an agent's requests are allowed or denied without asking a person,
// and which files an agent may send to a chat.
package policy

import (
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/config"
)

// A Decision is the result of checking a request.
type Decision int

// The decisions. The zero value leaves the request to a person.
const (
	Ask Decision = iota
	Allow
	Deny
)

// A Policy holds the rules for one turn.
type Policy struct {
	Effects  []agent.Effect
	Commands config.CommandRules
	// Dir is the folder that the agent works in.
	Dir string
	// Protected are Errand's own files and folders. No effect covers them.
	Protected []string
	// DirTemplates are the agents' dir settings that have a folder for each conversation. No effect
	// covers the folders of other conversations.
	DirTemplates []string
	// Attachments are the files and folders that people have sent. The agent may always read them.
	Attachments []string
}

// Decide checks an agent's request to use one of its own tools.
func (p Policy) Decide(request agent.Permission) Decision {
	if request.Command != "" && matchesLine(p.Commands.Deny, request.Command) {
		return Deny
	}
	if request.Effect == agent.Read && all(request.Paths, p.isAttachment) {
		return Allow
	}
	allowed := slices.Contains(p.Effects, request.Effect)
	switch request.Effect {
	case agent.Read, agent.Write:
		allowed = allowed && p.coversPaths(request)
	case agent.Command:
		allowed = allowed && allowsLine(p.Commands, request.Command)
	}
	if allowed {
		return Allow
	}
	return Ask
}

// DecideTool checks a call to one of the tools that Errand offers over MCP.
func DecideTool(rules config.CommandRules, tool string) Decision {
	switch {
	case matchesAny(rules.Deny, tool):
		return Deny
	case matchesAny(rules.Ask, tool), len(rules.Allow) > 0 && !matchesAny(rules.Allow, tool):
		return Ask
	}
	return Allow
}

// GrantKey returns the same text for all requests that one "allow for this run" covers: the same
// effect anywhere in the agent's folder, or else only an identical request.
func (p Policy) GrantKey(request agent.Permission) string {
	effect := string(request.Effect)
	switch {
	case request.Command != "":
		return effect + " " + p.Dir + ": " + request.Command
	case request.Effect != agent.Read && request.Effect != agent.Write || len(request.Paths) == 0:
		return effect + " " + request.Title + " " + request.Input
	case p.coversPaths(request):
		return effect + " in " + p.Dir
	}
	return effect + " " + p.Dir + ": " + strings.Join(request.Paths, "\n")
}

// all reports whether there are paths, and whether each of them passes the test.
func all(paths []string, test func(path string) bool) bool {
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(path string) bool { return !test(path) })
}
