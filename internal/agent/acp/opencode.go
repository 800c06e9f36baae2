package acp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/host/proc"
)

// By default opencode asks for nothing. Its permission rules are ordered, the last match wins, and
// rules from the environment come last. A plain "ask" there would hide the user's deny rules, so
// this file reads the user's rules and repeats them after it, with "allow" changed to "ask".

const (
	openCodeRulesVariable  = "OPENCODE_PERMISSION"
	openCodeConfigVariable = "OPENCODE_CONFIG_CONTENT"
)

// openCodeConfig is the part of opencode's config that has permission rules. Each of its agents
// has the same form, and rules that follow the general ones.
type openCodeConfig struct {
	Permission json.RawMessage           `json:"permission,omitempty"`
	Agent      map[string]openCodeConfig `json:"agent,omitempty"`
}

// setOpenCodeRules adds the rules to spec.Env, unless the agent's entry has set its own.
func (p *peer) setOpenCodeRules(spec proc.Spec) error {
	if spec.Env[openCodeRulesVariable] != "" {
		return nil
	}
	var config openCodeConfig
	err := errors.New("the command has no argument acp")
	if i := slices.Index(spec.Argv, "acp"); i >= 0 {
		err = p.query(p.ctx, slices.Concat(spec.Argv[:i], []string{"debug", "config"}), &config)
	}
	if errors.Is(err, exec.ErrNotFound) {
		return err
	}
	if err != nil {
		return fmt.Errorf("read opencode's permission rules: %w; check that opencode debug config works, or set %s under env", err, openCodeRulesVariable)
	}
	spec.Env[openCodeRulesVariable] = string(askRules(config.Permission))
	agents := map[string]openCodeConfig{}
	for name, own := range config.Agent {
		if len(members(own.Permission)) > 0 {
			agents[name] = openCodeConfig{Permission: askRules(config.Permission, own.Permission)}
		}
	}
	if len(agents) > 0 && spec.Env[openCodeConfigVariable] == "" {
		content, _ := json.Marshal(openCodeConfig{Agent: agents}) // All of it is valid JSON.
		spec.Env[openCodeConfigVariable] = string(content)
	}
	return nil
}

// askRules returns rules that ask before edits, commands and fetches, except where the given rule
// sets deny them. They also deny the tool task, which starts a sub-agent: opencode does not pass on
// a sub-agent's permission requests, so the turn would hang.
func askRules(sets ...json.RawMessage) json.RawMessage {
	tools := []string{`"tas?":"deny"`} // A new key, as below. "task*" would also match the tools of some MCP servers.
	for _, tool := range []string{"edit", "bash", "webfetch"} {
		rules := []member{{"*", json.RawMessage(`"ask"`)}}
		for _, set := range sets {
			for _, entry := range members(set) {
				if matches, _ := path.Match(entry.key, tool); !matches {
					continue
				}
				for _, rule := range members(entry.value) {
					// A repeated key would keep its first position, and the order decides.
					rules = append(slices.DeleteFunc(rules, func(old member) bool { return old.key == rule.key }), rule)
				}
			}
		}
		var texts []string
		for _, rule := range rules {
			pattern, _ := json.Marshal(rule.key)
			texts = append(texts, string(pattern)+":"+strings.Replace(string(rule.value), "allow", "ask", 1))
		}
		// The star makes a key that the user's config lacks, so that it is appended and not merged.
		tools = append(tools, `"`+tool+`*":{`+strings.Join(texts, ",")+"}")
	}
	return json.RawMessage("{" + strings.Join(tools, ",") + "}")
}

// A member is a key of a JSON object, with its value.
type member struct {
	key   string
	value json.RawMessage
}

// members returns the members of a JSON object in order. A string is short for {"*": string}.
func members(object json.RawMessage) (list []member) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	first, _ := decoder.Token()
	if _, ok := first.(string); ok {
		return []member{{"*", object}}
	}
	for first == json.Delim('{') && decoder.More() {
		key, _ := decoder.Token()
		m := member{key: fmt.Sprint(key)}
		if decoder.Decode(&m.value) != nil {
			break
		}
		list = append(list, m)
	}
	return list
}

// sharesOpenCodeRules reports whether a process that was started in one folder has the right rules
// for another.
func sharesOpenCodeRules(a, b string) bool {
	return a == b || slices.Equal(openCodeConfigFiles(a), openCodeConfigFiles(b))
}

// openCodeConfigFiles lists the project settings in dir and the folders above it.
func openCodeConfigFiles(dir string) (files []string) {
	for previous := ""; dir != previous; dir, previous = filepath.Dir(dir), dir {
		for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode"} {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				files = append(files, filepath.Join(dir, name))
			}
		}
	}
	return files
}
