package config

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"errand/internal/config/yamlfile"
)

// ParseDotEnv parses NAME=value lines. It expands nothing in a value. If a name appears twice, the last line wins.
// The error is a yamlfile.Faults, and it never includes a value.
//
// It is written by hand because joho/godotenv v1.5.1 silently reads pa$SWORD1 as pa.
func ParseDotEnv(file string, data []byte) (map[string]string, error) {
	variables, faults := parseDotEnv(file, data)
	if faults != nil {
		return nil, faults.Err()
	}
	return variables, nil
}

// parseDotEnv returns the variables of the valid lines, and a fault for each invalid line.
func parseDotEnv(file string, data []byte) (variables map[string]string, faults yamlfile.Faults) {
	text, err := yamlfile.DecodeText(data)
	if fault, ok := errors.AsType[yamlfile.Fault](err); ok {
		fault.File = file
		return nil, yamlfile.Faults{fault}
	}
	variables = map[string]string{}
	for number := 1; text != ""; {
		statement := strings.TrimLeft(text, " \t")
		name, value, rest, problem := parseDotEnvStatement(statement)
		if problem != "" {
			column := utf8.RuneCountInString(text[:len(text)-len(statement)]) + 1
			faults = append(faults, yamlfile.Fault{File: file, Line: number, Column: column, Problem: problem})
		} else if name != "" {
			variables[name] = value
		}
		number += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return variables, faults
}

// EditDotEnv returns the text of a .env file with new values. An empty value removes its variable. Other lines stay as they are.
func EditDotEnv(text string, values map[string]string) string {
	var out strings.Builder
	written := map[string]bool{}
	write := func(name string) {
		if values[name] != "" && !written[name] {
			out.WriteString(name + "=" + quoteDotEnv(values[name]) + "\n")
		}
		written[name] = true
	}
	for text != "" {
		name, _, rest, _ := parseDotEnvStatement(strings.TrimLeft(text, " \t"))
		if _, changes := values[name]; changes {
			write(name)
		} else {
			out.WriteString(strings.TrimSuffix(text[:len(text)-len(rest)], "\n") + "\n")
		}
		text = rest
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		write(name)
	}
	return out.String()
}

func quoteDotEnv(value string) string {
	return `"` + strings.NewReplacer("\n", `\n`, "\r", `\r`, `"`, `\"`, `\`, `\\`, "$", `\$`).Replace(value) + `"`
}

// parseDotEnvStatement parses one blank line, comment or assignment at the start of text.
func parseDotEnvStatement(text string) (name, value, rest, problem string) {
	line, rest, _ := strings.Cut(text, "\n")
	if strings.TrimSpace(line) == "" || line[0] == '#' {
		return "", "", rest, ""
	}
	left, right, isAssignment := strings.Cut(line, "=")
	words := strings.Fields(left)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	switch {
	case !isAssignment && strings.Contains(line, "＝"):
		return "", "", rest, `this line has a full-width equals sign (＝); type "="`
	case !isAssignment:
		return "", "", rest, "expected NAME=value; a value of several lines needs quotes"
	case len(words) != 1 || !IsVariableName(strings.ReplaceAll(strings.ReplaceAll(words[0], ".", "_"), "-", "_")):
		return "", "", rest, "expected NAME=value, with a name of letters, digits and _"
	}
	name = words[0]
	if start := strings.TrimLeft(right, " \t"); strings.HasPrefix(start, `"`) || strings.HasPrefix(start, "'") {
		value, after, closed := unquote(text[len(line)-len(start):])
		if !closed {
			return "", "", rest, "the quote that opens the value of " + name + " is never closed"
		}
		after, rest, _ = strings.Cut(after, "\n")
		if after = strings.TrimSpace(after); after != "" && after[0] != '#' {
			return "", "", rest, "text follows the closing quote of " + name + "; put the whole value in one pair of quotes"
		}
		return name, value, rest, ""
	}
	value, _, _ = strings.Cut(right, " #")
	value, _, _ = strings.Cut(value, "\t#")
	if value = strings.TrimSpace(value); isCurlyQuoted(value) {
		return "", "", rest, "the value of " + name + ` is in curly quotes; use straight ones, as in "text"`
	}
	return name, value, rest, ""
}

// unquote parses the quoted value at the start of text. Only double quotes support escapes. A backslash that
// starts no known escape is kept.
func unquote(text string) (value, after string, closed bool) {
	const escapes, replacements = `nrt"\$`, "\n\r\t\"\\$"
	var b strings.Builder
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == text[0] {
			return b.String(), text[i+1:], true
		}
		if c == '\\' && text[0] == '"' && i+1 < len(text) {
			if e := strings.IndexByte(escapes, text[i+1]); e >= 0 {
				c = replacements[e]
				i++
			}
		}
		b.WriteByte(c)
	}
	return "", "", false
}
