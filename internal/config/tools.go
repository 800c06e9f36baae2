package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"errand/internal/config/yamlfile"
)

// ToolGroups are the names of Errand's own tools in an agent's entry.
var ToolGroups = []string{"ask", "browser", "fetch", "flow", "run", "schedule", "send"}

// An MCPServer is a program that speaks MCP on its standard input and output, or else a URL.
type MCPServer struct {
	Command Command           `yaml:"command"`
	Env     Env               `yaml:"env"`
	URL     string            `yaml:"url"`
	Headers map[string]Secret `yaml:"headers"`
	// Timeout is for one call. Zero stands for the default.
	Timeout time.Duration `yaml:"timeout"`
}

// Check implements Checker.
func (s *MCPServer) Check(fault func(key, problem string)) {
	switch problem := CheckURL(s.URL); {
	case (len(s.Command) == 0) == (s.URL == ""):
		fault("", "it needs either command or url")
	case s.URL != "" && problem != "":
		fault("url", problem)
	case s.URL != "" && len(s.Env) > 0:
		fault("env", "env is only for a command; a url takes headers")
	case s.URL == "" && len(s.Headers) > 0:
		fault("headers", "headers are only for a url; a command takes env")
	}
	if s.Timeout < 0 {
		fault("timeout", "timeout must not be negative")
	}
}

// serverName has no underscore, since one parts it from the name of each of its tools.
var serverName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,23}$`)

// settleTools checks the names of the MCP servers, and those that agents list.
func (d *decoder) settleTools(c *Config) {
	if section := d.root.Get("mcp"); section != nil {
		for _, e := range section.Entries {
			if name := e.Key.Text; slices.Contains(ToolGroups, name) {
				d.fault(e.Key, "%q is the name of tools of Errand's own; choose another", name)
			} else if !serverName.MatchString(name) {
				d.fault(e.Key, "a name under mcp must be up to 24 Latin letters, digits and hyphens, and begin with a letter")
			}
		}
	}
	for _, server := range c.MCP {
		for _, value := range server.Headers {
			if _, credential, hasScheme := strings.Cut(string(value), " "); hasScheme { // as in "Bearer abc"
				d.secrets.add(credential)
			}
		}
	}
	known := slices.AppendSeq(slices.Clone(ToolGroups), maps.Keys(c.MCP))
	for _, a := range c.Agents {
		for i, name := range a.Tools {
			if !slices.Contains(known, name) && !d.failed[d.root.Get("mcp")] {
				d.reject(&a.Tools[i], "unknown tool %q; %s", name, yamlfile.Suggest(name, known))
			}
		}
	}
}
