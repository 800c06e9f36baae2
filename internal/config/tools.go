package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
)

// ToolGroups lists the groups of built-in tools that an agent's "tools" key may name.
var ToolGroups = []string{"ask", "browser", "fetch", "flow", "run", "schedule", "send"}

// prefixGroups are the ToolGroups that have no tool with the group's own name, only tools such as browser_open.
var prefixGroups = []string{"browser", "flow", "run", "schedule"}

// mcpServerName matches a valid server name. It allows no underscore, because tools are named SERVER_TOOL.
var mcpServerName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,23}$`)

// checkTools validates the names of MCP servers, and each agent's tools and tool rules. It also records the
// credentials in headers as secrets.
func (d *decoder) checkTools(c *Config) {
	for _, e := range d.root.EntriesOf("mcp") {
		if name := e.Key.Text; slices.Contains(ToolGroups, name) {
			d.addFault(e.Key, "%q is the name of tools of Errand's own; choose another", name)
		} else if !mcpServerName.MatchString(name) {
			d.addFault(e.Key, "a name under mcp must be up to 24 Latin letters, digits and hyphens, and begin with a letter")
		}
	}
	for _, server := range c.MCP {
		for _, value := range server.Headers {
			if _, credential, hasScheme := strings.Cut(string(value), " "); hasScheme { // For example, "Bearer abc".
				d.secrets.add(credential)
			}
		}
	}
	known := slices.AppendSeq(slices.Clone(ToolGroups), maps.Keys(c.MCP))
	for _, a := range c.Agents {
		for _, patterns := range [][]string{a.ToolRules.Allow, a.ToolRules.Ask, a.ToolRules.Deny} {
			for i := range patterns {
				pattern := &patterns[i]
				d.checkListedName("tool_rules", pattern)
				if c.MCP[*pattern] != nil || slices.Contains(prefixGroups, *pattern) {
					d.failField(pattern, `%q is a group of tools, and this rule would match none of them; write "%[1]s_*"`, *pattern)
				}
			}
		}
		for i, name := range a.Tools {
			if !slices.Contains(known, name) && !d.failed[d.root.Get("mcp")] {
				d.failField(&a.Tools[i], "unknown tool %q; %s", name, yamlfile.Suggest(name, known))
			}
		}
	}
	removeDisabledServers(c)
}
