package document

import (
	"path"
	"slices"
	"strings"

	"errand/internal/client"
)

// Uncovered returns the sections of a file that no span overlaps. Front matter, and a heading with no text
// below it, are not sections. A file that is not Markdown or plain text is a single section.
func Uncovered(file client.DocumentFile, spans []client.Span) []client.Section {
	spans = slices.SortedFunc(slices.Values(spans), func(a, b client.Span) int { return a.Start - b.Start })
	var uncovered []client.Section
	coveredEnd := 0
	for _, section := range sections(file) {
		for ; len(spans) > 0 && spans[0].Start < section.End; spans = spans[1:] {
			coveredEnd = max(coveredEnd, spans[0].End)
		}
		if coveredEnd <= section.Start {
			uncovered = append(uncovered, section)
		}
	}
	return uncovered
}

func sections(file client.DocumentFile) (all []client.Section) {
	isMarkdown := hasExtension(file.Name, proseExtensions) || path.Ext(file.Name) == ""
	lines := slices.Collect(strings.Lines(file.Text))
	number := 0
	if isMarkdown {
		number = frontMatterLength(lines)
	}
	offset := utf16Length(strings.Join(lines[:number], ""))
	current, hasText := client.Section{File: file.Name, Line: number + 1, Span: client.Span{Start: offset}}, false
	finish := func() {
		current.End = offset
		if hasText {
			all = append(all, current)
		}
	}
	for fence := ""; number < len(lines); {
		line := strings.TrimSpace(lines[number])
		title, length := parseHeading(lines, number)
		if isMarkdown && fence == "" && length > 0 {
			finish()
			current, hasText = client.Section{File: file.Name, Title: title, Line: number + 1, Span: client.Span{Start: offset}}, false
		} else {
			length, hasText, fence = 1, hasText || strings.Trim(line, "-*_") != "", fenceAfter(line, fence)
		}
		offset += utf16Length(strings.Join(lines[number:number+length], ""))
		number += length
	}
	finish()
	return all
}

// frontMatterLength returns the number of lines in the YAML front matter, including both "---" lines.
func frontMatterLength(lines []string) int {
	isRule := func(line string) bool { return strings.TrimSpace(line) == "---" }
	if len(lines) > 1 && isRule(lines[0]) && strings.Contains(lines[1], ":") {
		if closing := slices.IndexFunc(lines[1:], isRule); closing >= 0 {
			return closing + 2
		}
	}
	return 0
}

// parseHeading returns the title of the heading that starts at lines[number], and its length in lines. The
// length is 0 if no heading starts there.
func parseHeading(lines []string, number int) (title string, length int) {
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

// fenceAfter returns the fence of the code block that is open after a line, or "" if no block is open. The
// argument open is the fence that was open before the line.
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
