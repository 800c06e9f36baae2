package acp

import (
	"path/filepath"
	"strconv"
	"strings"
)

const noFile = "/dev/null"

// parsePatch returns each hunk of a unified diff as the editor's kind of diff, with its path inside dir. rest has
// the lines that belong to no hunk and name no file.
func parsePatch(patch, dir string) (diffs []toolContent, rest string) {
	diffs = []toolContent{}
	var other strings.Builder
	var from, to string
	isGit := false
	for patch != "" {
		var line string
		line, patch, _ = strings.Cut(patch, "\n")
		isGit = isGit || strings.HasPrefix(line, "diff --git ")
		switch fields := strings.Fields(line); {
		case strings.HasPrefix(line, "--- ") && strings.HasPrefix(patch, "+++ ") && strings.HasPrefix(afterLine(patch), "@@ "):
			next, _, _ := strings.Cut(patch, "\n")
			from, to, patch = fileName(line, isGit), fileName(next, isGit), afterLine(patch)
		case len(fields) >= 4 && fields[0] == "@@" && to != "":
			var before, after string
			before, after, patch = readHunk(patch, lineCount(fields[1]), lineCount(fields[2]))
			diff := toolContent{Type: "diff", Path: to, OldText: &before, NewText: &after}
			if from == noFile {
				diff.OldText = nil
			} else if to == noFile {
				diff.Path = from
			}
			if !filepath.IsAbs(diff.Path) {
				diff.Path = filepath.Join(dir, diff.Path)
			}
			diffs = append(diffs, diff)
		default:
			other.WriteString(line + "\n")
		}
	}
	return diffs, strings.Trim(other.String(), "\n")
}

func afterLine(text string) string {
	_, after, _ := strings.Cut(text, "\n")
	return after
}

// fileName returns the name in a line such as "--- a/name". Git quotes unusual names, and puts a tab after one with spaces.
func fileName(line string, isGit bool) string {
	name := line[len("--- "):]
	if !isGit || name == noFile {
		return name
	}
	name = strings.TrimSuffix(name, "\t")
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	_, name, _ = strings.Cut(name, "/")
	return name
}

// lineCount returns the length of a range such as "-3,7". A range without one has one line.
func lineCount(lines string) int {
	_, length, hasLength := strings.Cut(lines, ",")
	if !hasLength {
		return 1
	}
	n, _ := strconv.Atoi(length)
	return n
}

// readHunk reads a hunk's lines from the start of a patch, which may be cut short.
func readHunk(patch string, oldLines, newLines int) (before, after, rest string) {
	var oldText, newText strings.Builder
	for (oldLines > 0 || newLines > 0) && patch != "" && strings.IndexByte(" +-", patch[0]) >= 0 {
		mark := patch[0]
		var line string
		if line, patch, _ = strings.Cut(patch[1:], "\n"); strings.HasPrefix(patch, `\`) { // No newline at end of file.
			patch = afterLine(patch)
		} else {
			line += "\n"
		}
		if mark != '+' {
			oldText.WriteString(line)
			oldLines--
		}
		if mark != '-' {
			newText.WriteString(line)
			newLines--
		}
	}
	return oldText.String(), newText.String(), patch
}
