package flow

import (
	"strings"
	"sync"

	"errand/internal/config"
)

// Git works on the checkout of its flow's project.
type Git struct {
	Operation GitOperation
	// Message is for the commit that a push makes of the uncommitted changes. It is a pull request's title too.
	Message *Value
}

// A GitOperation is what a Git step does.
type GitOperation string

// The operations.
const (
	GitDiff GitOperation = "diff"
	GitUndo GitOperation = "undo"
	GitPush GitOperation = "push"
	// GitPull pushes, and opens a pull request.
	GitPull GitOperation = "pr"
)

// Pushes reports whether the operation commits and pushes, and so takes a message.
func (o GitOperation) Pushes() bool { return o == GitPush || o == GitPull }

// OneGitStep returns the flow for a chat command such as /push.
func OneGitStep(operation GitOperation, message string) *Flow {
	return oneStep(&Step{ID: string(operation), Kind: "git", Action: &Git{operation, Literal(message)}, Repeatable: new(true)})
}

func (p *parser) parseProject(n *node) string {
	name := p.parseWord(n, "project")
	if name != "" && (!config.ValidName(name) || strings.EqualFold(name, config.NoProject)) {
		p.addFault(n, "project must be a name under projects in errand.yaml")
	}
	return name
}

func (p *parser) parseGit(n *node, where exprContext) *Git {
	action := &Git{Operation: GitOperation(p.parseChoice(n.Get("git"), "git", string(GitDiff), string(GitUndo), string(GitPush), string(GitPull)))}
	if p.flow.Project == "" {
		p.addFault(keyNode(n, "git"), "a git step needs a checkout; give the flow a project")
	}
	if message := n.Get("message"); message != nil && !action.Operation.Pushes() {
		p.addFault(keyNode(n, "message"), "message is only for git: push and git: pr")
	} else if message != nil {
		action.Message = p.parseRequiredText(message, "message", where)
	}
	where.step.Repeatable = new(true)
	return action
}

// parseCheckoutEach reports whether each pass of a for step has a checkout of its own.
func (p *parser) parseCheckoutEach(n *node) bool {
	each := p.parseChoice(n.Get("checkout"), "checkout", "shared", "each") == "each"
	if each && p.flow.Project == "" {
		p.addFault(keyNode(n, "checkout"), "checkout: each needs a project; give the flow one")
	}
	return each
}

// gitOutput describes the output of a Git step.
var gitOutput = sync.OnceValue(func() *Schema {
	schema, _ := NewSchema([]byte(`{"type": "object", "properties": {
		"branch": {"type": "string"}, "commit": {"type": "string"}, "url": {"type": "string"}, "summary": {"type": "string"}, "patch": {"type": "string"},
		"files": {"type": "array", "items": {"type": "string"}}, "added": {"type": "integer"}, "deleted": {"type": "integer"}}}`)) // it is valid
	return schema
})
