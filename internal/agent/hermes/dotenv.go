package hermes

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/config"
)

// maxValueLines limits the search for the end of a quoted value.
const maxValueLines = 200

// A dotEnv is a .env file, split into statements so that it can be edited. Joining the statements gives the
// original bytes. config.ParseDotEnv parses each statement.
type dotEnv []statement

// A statement is an assignment, or another line. Other lines have an empty name.
type statement struct{ text, name, value string }

// parseDotEnv splits a file into statements. Like Hermes, it skips lines that it cannot parse.
func parseDotEnv(text string) (env dotEnv) {
	for lines := slices.Collect(strings.Lines(text)); len(lines) > 0; {
		s, count := firstStatement(lines)
		env, lines = append(env, s), lines[count:]
	}
	return env
}

func firstStatement(lines []string) (s statement, count int) {
	_, value, _ := strings.Cut(lines[0], "=")
	quoted := strings.IndexAny(strings.TrimSpace(value), `"'`) == 0
	for count = 1; count == 1 || quoted && count <= min(len(lines), maxValueLines); count++ {
		s.text += lines[count-1]
		if count > 1 && !strings.ContainsAny(lines[count-1], `"'`) {
			continue
		}
		if variables, err := config.ParseDotEnv("", []byte(s.text)); err == nil {
			for name, value := range variables {
				s.name, s.value = name, value
			}
			return s, count
		}
	}
	return statement{text: lines[0]}, 1
}

// variables returns the file's variables. It expands ${NAME} from earlier ones, or else from the environment.
func (env dotEnv) variables() map[string]string {
	variables := map[string]string{}
	for _, s := range env {
		if s.name != "" {
			variables[s.name] = expand(s.value, variables)
		}
	}
	return variables
}

func expand(text string, variables map[string]string) string {
	var expanded strings.Builder
	for expanded.Len() < config.MaxValueSize {
		before, reference, _ := strings.Cut(text, "${")
		reference, after, closed := strings.Cut(reference, "}")
		if !closed {
			break
		}
		name, fallback, _ := strings.Cut(reference, ":-")
		expanded.WriteString(before + cmp.Or(variables[name], os.Getenv(name), fallback))
		text = after
	}
	return expanded.String() + text
}

// with returns the file's text with these variables set. Each change replaces the last assignment to its
// name, or is appended. The values must not need quotes.
func (env dotEnv) with(changes []statement) string {
	env, newline := slices.Clone(env), "\n"
	if len(env) > 0 && strings.HasSuffix(env[0].text, "\r\n") {
		newline = "\r\n"
	}
	if last := len(env) - 1; last >= 0 && !strings.HasSuffix(env[last].text, "\n") {
		env[last].text += newline
	}
	for _, change := range changes {
		change.text = change.name + "=" + change.value + newline
		i := len(env) - 1
		for i >= 0 && env[i].name != change.name {
			i--
		}
		if i < 0 {
			env = append(env, change)
			continue
		}
		if strings.HasPrefix(env[i].text, "export ") {
			change.text = "export " + change.text
		}
		env[i] = change
	}
	var text strings.Builder
	for _, s := range env {
		text.WriteString(s.text)
	}
	return text.String()
}

// updateDotEnv sets variables atomically. It keeps the file's mode and owner, and any symbolic link to it. If
// the file existed, it returns the path of a backup.
func updateDotEnv(path string, changes []statement) (backup string, err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := readFile(path)
	if err != nil {
		return "", err
	}
	// Check the mode explicitly, because a rename can replace a read-only file, and root can write anywhere.
	for _, guarded := range []string{path, filepath.Dir(path)} {
		if info, err := os.Stat(guarded); err == nil && info.Mode()&0o200 == 0 {
			return "", fmt.Errorf("%s is read-only", guarded)
		}
	}
	template, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		template, err = os.Stat(filepath.Dir(path))
	case err == nil:
		backup, err = writeSibling(path, ".before-errand-*", string(old), template)
	}
	if err != nil {
		return "", err
	}
	tempFile, err := writeSibling(path, ".new-*", parseDotEnv(string(old)).with(changes), template)
	if err != nil {
		return "", err
	}
	defer os.Remove(tempFile)
	return backup, os.Rename(tempFile, path)
}

// writeSibling creates a file next to path, with template's owner and, unless that is a folder, its mode.
func writeSibling(path, suffix, text string, template fs.FileInfo) (string, error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+suffix)
	if err != nil {
		return "", err
	}
	copyOwner(file, template)
	if _, err = file.WriteString(text); err == nil && !template.IsDir() {
		err = file.Chmod(template.Mode().Perm())
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}
