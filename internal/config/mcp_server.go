package config

import (
	"cmp"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"errand/internal/config/yamlfile"
)

// An MCPServer is an external MCP server. It is either a Command that uses standard input and output, or a URL.
type MCPServer struct {
	Command Command `yaml:"command"`
	// Dir is the command's working folder. Empty means the workspace.
	Dir     string            `yaml:"dir"`
	Env     Env               `yaml:"env"`
	URL     string            `yaml:"url"`
	Headers map[string]Secret `yaml:"headers"`
	Sandbox *Sandbox          `yaml:"sandbox"`
	// Timeout limits one tool call. Zero means the default.
	Timeout time.Duration `yaml:"timeout"`

	disabled bool
}

// pastedMCPKeys are the keys that other tools write in a server's entry.
type pastedMCPKeys struct {
	Args        []string `yaml:"args" items:"arguments"`
	Type        string   `yaml:"type" oneof:"stdio local http streamable-http streamable_http streamableHttp remote sse"`
	Enabled     bool     `yaml:"enabled"`
	Disabled    bool     `yaml:"disabled"`
	AutoApprove []string `yaml:"autoApprove"`
	Description string   `yaml:"description"`
}

// mcpKeyAliases maps other tools' names for a key to the name that Errand reads.
var mcpKeyAliases = map[string]string{
	"cwd": "dir", "environment": "env", "serverUrl": "url", "httpUrl": "url",
	"transport": "type", "transportType": "type", "alwaysAllow": "autoApprove",
}

func (d *decoder) decodeMCPServer(p property, s *MCPServer) {
	p.value = d.normalizeMCPEntry(p.value)
	pasted := pastedMCPKeys{Enabled: true}
	d.decodeStruct(p, reflect.ValueOf(s).Elem(), reflect.ValueOf(&pasted).Elem())
	d.resolvePath("dir", &s.Dir)
	s.disabled = pasted.Disabled || !pasted.Enabled
	if len(s.Command) > 0 {
		s.Command = append(s.Command, pasted.Args...)
	}
	switch isLocal := pasted.Type == "stdio" || pasted.Type == "local"; {
	case pasted.Type == "sse":
		d.failField(&pasted.Type, "Errand does not use the old sse transport; remove type, and give the server's streamable HTTP url, which usually ends in /mcp")
	case isLocal && s.URL != "":
		d.failField(&pasted.Type, "type %s needs a command, not a url", pasted.Type)
	case !isLocal && pasted.Type != "" && len(s.Command) > 0:
		d.failField(&pasted.Type, "type %s needs a url, not a command", pasted.Type)
	}
	d.require(s.URL == "" || len(pasted.Args) == 0, &pasted.Args, "args are only for a command")
	d.require(len(pasted.AutoApprove) == 0, &pasted.AutoApprove, `Errand keeps this list with the agent; move it there, as in tool_rules: {allow: ["%s_TOOL"]}`, p.name)
}

// normalizeMCPEntry returns a copy of an entry with Errand's names for its keys. Beside args, a command that is an
// absolute path becomes one word, even if it has spaces.
func (d *decoder) normalizeMCPEntry(original *yamlfile.Node) *yamlfile.Node {
	entry := *original
	entry.Entries = slices.Clone(entry.Entries)
	for i, e := range entry.Entries {
		key := *e.Key
		key.Text = cmp.Or(mcpKeyAliases[key.Text], key.Text)
		if key.Text != e.Key.Text && entry.Get(key.Text) != nil {
			d.addFault(e.Key, "%s is another name for %s; keep one of them", e.Key.Text, key.Text)
		}
		entry.Entries[i].Key = &key
		if key.Text == "command" && original.Get("args") != nil && (filepath.IsAbs(e.Value.Text) || strings.HasPrefix(e.Value.Text, "~")) {
			entry.Entries[i].Value = &yamlfile.Node{Kind: yamlfile.List, Items: []*yamlfile.Node{e.Value}, Line: e.Value.Line, Column: e.Value.Column}
		}
	}
	return &entry
}

// Check implements Checker.
func (s *MCPServer) Check(report func(key, problem string)) {
	switch problem := CheckURL(s.URL); {
	case (len(s.Command) == 0) == (s.URL == ""):
		report("", "it needs either command or url")
	case s.URL != "" && problem != "":
		report("url", problem)
	case s.URL != "" && len(s.Env) > 0:
		report("env", "env is only for a command; a url takes headers")
	case s.URL != "" && s.Sandbox != nil:
		report("sandbox", "sandbox is only for a command")
	case s.URL != "" && s.Dir != "":
		report("dir", "dir is only for a command")
	case s.URL == "" && len(s.Headers) > 0:
		report("headers", "headers are only for a url; a command takes env")
	}
	if s.Timeout < 0 {
		report("timeout", "timeout must not be negative")
	}
}

// removeDisabledServers removes them from the config, and from each agent's tools.
func removeDisabledServers(c *Config) {
	for name, server := range c.MCP {
		if !server.disabled {
			continue
		}
		delete(c.MCP, name)
		for _, a := range c.Agents {
			a.Tools = slices.DeleteFunc(a.Tools, func(tool string) bool { return tool == name })
		}
	}
}
