package flow

import (
	"strings"

	"errand/internal/config"
	"errand/internal/config/yamlfile"
)

// parseSandbox reads a step's sandbox key. It takes no expressions, because text from an agent must
// never decide what a sandbox allows.
func (p *parser) parseSandbox(n *node) *config.Sandbox {
	if n == nil || n.Kind == yamlfile.Null {
		return nil
	}
	if n.Kind == yamlfile.Scalar {
		settings, err := config.ParseSandboxWord(n.Text)
		if err != nil {
			p.addFault(n, "sandbox %v", err)
		}
		return &settings
	}
	if !p.expectMap(n, "sandbox", []string{"read", "write", "network"}) {
		return nil
	}
	settings := &config.Sandbox{Read: p.parseSandboxList(n, "read"), Write: p.parseSandboxList(n, "write"), Network: p.parseSandboxList(n, "network")}
	settings.Check(func(key, problem string) { p.addFault(n.Get(key), "%s", problem) })
	return settings
}

func (p *parser) parseSandboxList(sandbox *node, key string) []string {
	n := sandbox.Get(key)
	if n == nil || n.Kind == yamlfile.Null {
		return nil
	}
	items, texts := n.Items, []string{}
	if n.Kind != yamlfile.List {
		items = []*node{n}
	}
	for _, item := range items {
		switch {
		case !p.requireText(item, "an item of "+key):
		case strings.Contains(item.Text, "{{"):
			p.addFault(item, "%s takes no expressions; write the path or the host itself", key)
		case item == n && strings.ContainsAny(item.Text, ",;，、；"):
			p.addFault(item, "this would be read as one item; write %s in brackets with ordinary commas, as in [a, b]", key)
		default:
			texts = append(texts, item.Text)
		}
	}
	return texts
}
