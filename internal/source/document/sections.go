package document

import (
	"path"
	"slices"
	"strings"

	"errand/internal/client"
)

// Uncovered returns the sections of a file that none of the spans reaches into. A heading with no text
// of its own is no section, and neither is front matter. A file that is not prose is one section.
func Uncovered(file client.DocumentFile, spans []client.Span) []client.Section {
	spans = slices.SortedFunc(slices.Values(spans), func(a, b client.Span) int { return a.Start - b.Start })
	var uncovered []client.Section
	reach := 0
	for _, section := range sections(file) {
		for ; len(spans) > 0 && spans[0].Start < section.End; spans = spans[1:] {
			reach = max(reach, spans[0].End)
		}
		if reach <= section.Start {
			uncovered = append(uncovered, section)
		}
	}
	return uncovered
}

func sections(file client.DocumentFile) (all []client.Section) {
	isMarkdown := isProse(file.Name) || path.Ext(file.Name) == ""
	lines := slices.Collect(strings.Lines(file.Text))
	number := 0
	if isMarkdown {
		number = frontMatter(lines)
	}
	at := units(strings.Join(lines[:number], ""))
	current, hasText := client.Section{File: file.Name, Line: number + 1, Span: client.Span{Start: at}}, false
	finish := func() {
		if current.End = at; hasText {
			all = append(all, current)
		}
	}
	for fence := ""; number < len(lines); {
		line := strings.TrimSpace(lines[number])
		title, length := heading(lines, number)
		if isMarkdown && fence == "" && length > 0 {
			finish()
			current, hasText = client.Section{File: file.Name, Title: title, Line: number + 1, Span: client.Span{Start: at}}, false
		} else {
			length, hasText, fence = 1, hasText || strings.Trim(line, "-*_") != "", fenceAfter(line, fence)
		}
		at += units(strings.Join(lines[number:number+length], ""))
		number += length
	}
	finish()
	return all
}

// frontMatter returns how many of the first lines are settings between two of "---".
func frontMatter(lines []string) int {
	isRule := func(line string) bool { return strings.TrimSpace(line) == "---" }
	if len(lines) > 1 && isRule(lines[0]) && strings.Contains(lines[1], ":") {
		if closing := slices.IndexFunc(lines[1:], isRule); closing >= 0 {
			return closing + 2
		}
	}
	return 0
}

// heading returns the title that begins on a line and how many lines it takes, which is 0 if none does.
func heading(lines []string, number int) (title string, length int) {
	line := strings.TrimSpace(lines[number])
	if line == "" || strings.HasPrefix(lines[number], "    ") {
		return "", 0
	}
	if rest := strings.TrimLeft(line, "#"); rest != line && rest != strings.TrimSpace(rest) {
		if open := strings.TrimRight(rest, "#"); strings.HasSuffix(open, " ") {
			rest = open
		}
		return strings.TrimSpace(rest), 1
	}
	if number+1 < len(lines) && (number == 0 || strings.TrimSpace(lines[number-1]) == "") && fenceAfter(line, "") == "" {
		if under := strings.TrimSpace(lines[number+1]); len(under) > 1 && (strings.Trim(under, "=") == "" || strings.Trim(under, "-") == "") {
			return line, 2
		}
	}
	return "", 0
}

// fenceAfter returns the fence of the code block that is open after a line, given the one before it.
func fenceAfter(line, open string) string {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return open
	}
	rest := strings.TrimLeft(line, line[:1])
	switch {
	case open == "" && !strings.Contains(rest, "`"):
		return line[:len(line)-len(rest)]
	case rest == "" && strings.HasPrefix(line, open):
		return ""
	}
	return open
}
