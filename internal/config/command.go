package config

import (
	"errors"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"

	"errand/internal/config/yamlfile"
)

// decodeCommand decodes a Command from a list or from one string. It returns nil if the value is invalid.
func (d *decoder) decodeCommand(p property) Command {
	var words []string
	if n := p.value; n.Kind == yamlfile.Scalar {
		// Split before expanding, so that a variable stays one word even if its value contains spaces.
		var err error
		if words, err = SplitCommand(n.Text); err != nil {
			d.failValue(n, "%s %v", p.name, err)
		}
		for i := range words {
			words[i], _ = d.expandVariables(n, words[i])
		}
	} else {
		d.decodeList(p, reflect.ValueOf(&words).Elem())
	}
	if len(words) == 0 || d.failed[p.value] {
		return nil
	}
	program := words[0]
	isPath := strings.ContainsAny(program, "/"+string(filepath.Separator))
	switch name, _, isAssignment := strings.Cut(program, "="); {
	case program == "" && d.disabled:
		d.failed[p.value] = true
	case program == "":
		d.failValue(p.value, "the program of %s is empty", p.name)
	case strings.HasSuffix(program, ",") || !isPath && strings.ContainsAny(program, ","+wrongSeparators+wrongBrackets):
		d.failValue(p.value, "write %s with spaces, as in my-agent --acp, or in brackets with ordinary commas, as in [my-agent, --acp]", p.name)
	case isAssignment && IsVariableName(name):
		d.failValue(p.value, `%s must start with a program; set %s under "env"`, p.name, name)
	case isPath:
		var err error
		if words[0], err = absolutePath(d.workspace, program); err != nil {
			d.failValue(p.value, "%s: %v", p.name, err)
		}
	}
	return words
}

// SplitCommand splits a command line into words by this system's quoting rules. It expands nothing.
func SplitCommand(line string) ([]string, error) { return splitWords(line, runtime.GOOS != "windows") }

// splitWords splits a line at whitespace, and handles quotes as a POSIX shell does. If escapes is false, a
// backslash is an ordinary character, which Windows paths need.
//
// It is written by hand because mvdan.cc/sh's shell.Fields changed or refused five literal arguments that we tried:
// {a,b}, #1, C:\bin\run, f(x) and $((1+1)).
func splitWords(line string, escapes bool) (words []string, err error) {
	var word strings.Builder
	var quote byte
	inWord := false
	for i := 0; i < len(line); i++ {
		c := line[i]
		switch {
		case c == '\\' && escapes && i+1 < len(line) && (quote == 0 || quote == '"' && strings.IndexByte("\"\\$`\n", line[i+1]) >= 0):
			i++
			if line[i] == '\n' {
				continue
			}
			word.WriteByte(line[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word.WriteByte(c)
		case c == '"' || c == '\'':
			quote = c
		case c == ' ' || c == '\t' || c == '\n':
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
			continue
		case strings.IndexByte("|&;<>", c) >= 0:
			return nil, errors.New(`has a shell operator, but no shell runs it; quote the argument, or write [sh, -c, "…"]`)
		default:
			word.WriteByte(c)
		}
		inWord = true
	}
	if quote != 0 {
		return nil, errors.New("has a quote that is never closed")
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, nil
}
