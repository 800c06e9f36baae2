package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
)

// MaxValueSize is the maximum size of one value after its variables are expanded, in bytes.
const MaxValueSize = 1 << 20

// ExpandVariables replaces each ${NAME} in text with the result of lookup. It is not recursive.
func ExpandVariables(text string, lookup func(name string) string) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		out.WriteString(before)
		if out.Len() > MaxValueSize {
			return "", fmt.Errorf("with its variables filled in, this value is larger than the limit of %d MiB", MaxValueSize>>20)
		}
		if !found {
			return out.String(), nil
		}
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		name = strings.TrimPrefix(name, "env:") // Editors write ${env:NAME}.
		if !closed || !IsVariableName(name) {
			return "", errors.New("${ must start a ${NAME} of letters, digits and _, with no default; for the characters themselves, write $${")
		}
		out.WriteString(lookup(name))
		text = rest
	}
}

// expandVariables expands text, which is all or part of n's text, and records the secrets in it.
func (d *decoder) expandVariables(n *yamlfile.Node, text string) (string, bool) {
	allSet := true
	expanded, err := ExpandVariables(text, func(name string) string {
		value, set := d.lookupVariable(name)
		if !set {
			allSet = false
			d.reportUnset(n, name)
		} else if LooksSecret(name) {
			d.secrets.add(value)
		}
		return value
	})
	if err != nil {
		d.failValue(n, "%v", err)
		return "", false
	}
	d.secrets.addFromURL(expanded)
	return expanded, allSet
}

func (d *decoder) reportUnset(n *yamlfile.Node, name string) {
	d.failed[n] = true
	if d.disabled {
		return
	}
	if closest := yamlfile.Closest(name, slices.Collect(maps.Keys(d.dotEnv))); closest != "" {
		d.addFault(n, "${%s} is not set in the environment or in %s; did you mean ${%s}?", name, d.dotEnvFile(), closest)
	} else {
		d.addFault(n, "${%s} is not set; export it, or add the line %s=… to %s", name, name, d.dotEnvFile())
	}
}

func (d *decoder) lookupVariable(name string) (value string, set bool) {
	if value, set = os.LookupEnv(name); set {
		return value, true
	}
	if value, set = d.unsaved[name]; set {
		return value, true
	}
	if d.dotEnv == nil {
		d.readDotEnv()
	}
	value, set = d.dotEnv[name]
	return value, set
}

func (d *decoder) dotEnvFile() string { return filepath.Join(filepath.Dir(d.file), ".env") }

// readDotEnv loads the .env file. It is called only when a variable is missing from the environment, because the
// workspace may have a .env for another program.
func (d *decoder) readDotEnv() {
	d.dotEnv = map[string]string{}
	file := d.dotEnvFile()
	if info, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return
	}
	data, err := yamlfile.ReadFile(file)
	if err != nil {
		d.faults = append(d.faults, yamlfile.Fault{File: file, Line: 1, Column: 1, Problem: err.Error()})
		return
	}
	variables, faults := parseDotEnv(file, data)
	maps.Copy(d.dotEnv, variables)
	d.faults = append(d.faults, faults...)
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// IsVariableName reports whether name is a portable name for an environment variable.
func IsVariableName(name string) bool { return variableName.MatchString(name) }

// checkEnv validates the variable names of a decoded Env, and records the values that look secret.
func (d *decoder) checkEnv(p property, env Env) {
	for _, e := range p.value.Entries {
		if name := e.Key.Text; name == "" || strings.ContainsAny(name, "= ：") {
			d.addFault(e.Key, `the name of a variable cannot be empty or hold "=", "：" or a space; write NAME: value`)
		} else if LooksSecret(name) {
			d.secrets.add(env[name])
		}
	}
}
