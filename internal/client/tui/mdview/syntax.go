package mdview

import "strings"

// codeIndent is the indentation that starts a code block. It is also the distance between tab stops.
const codeIndent = 4

func isBlank(text string) bool { return strings.Trim(text, " \t") == "" }

// splitIndent returns the width of a line's indentation in columns, and the rest of the line.
func splitIndent(text string) (columns int, rest string) {
	for i := range len(text) {
		switch text[i] {
		case ' ':
			columns++
		case '\t':
			columns += codeIndent - columns%codeIndent
		default:
			return columns, text[i:]
		}
	}
	return columns, ""
}

// trimIndent removes up to n columns of white space from the start of a line.
func trimIndent(text string, n int) string {
	for column := 0; column < n && text != "" && isBlank(text[:1]); text = text[1:] {
		if text[0] == ' ' {
			column++
		} else if column += codeIndent - column%codeIndent; column > n {
			return strings.Repeat(" ", column-n) + text[1:]
		}
	}
	return text
}

// leadingRun returns the longest prefix of text that consists of the given characters.
func leadingRun(text, characters string) string {
	return text[:len(text)-len(strings.TrimLeft(text, characters))]
}

// startsBlock reports whether a line starts a block other than a paragraph. Inside a paragraph, an empty list
// item or a number other than 1 does not start a list.
func startsBlock(text string, inParagraph bool) bool {
	indent, rest := splitIndent(text)
	marker := listMarker(rest)
	if inParagraph && (isBlank(rest[len(marker):]) || len(marker) > 1 && marker[:len(marker)-1] != "1") {
		marker = ""
	}
	level, _ := parseHeading(rest)
	fence, _ := parseFence(rest)
	return indent < codeIndent && (marker != "" || level > 0 || fence != "" || isRule(rest) || strings.HasPrefix(rest, ">"))
}

// listMarker returns the marker at the start of a list item, such as "-" or "12.", or "" if there is none.
func listMarker(text string) string {
	const maxDigits = 9
	digits, marks := len(leadingRun(text, "0123456789")), ".)"
	if digits == 0 {
		marks = "-+*"
	}
	end := digits + 1
	if digits > maxDigits || end > len(text) || strings.IndexByte(marks, text[digits]) < 0 || end < len(text) && !isBlank(text[end:end+1]) {
		return ""
	}
	return text[:end]
}

func parseHeading(text string) (level int, title string) {
	level = len(leadingRun(text, "#"))
	if title = text[level:]; level == 0 || level > 6 || title != "" && !isBlank(title[:1]) {
		return 0, ""
	}
	title = strings.TrimRight(title, " \t")
	if open := strings.TrimRight(title, "#"); strings.HasSuffix(open, " ") {
		title = open
	}
	return level, strings.Trim(title, " \t")
}

// underlineLevel returns the heading level that a line of = or - gives to the text above it, or zero for
// other lines.
func underlineLevel(text string) int {
	for i, mark := range []string{"=", "-"} {
		if isBlank(strings.TrimLeft(text, mark)) {
			return i + 1
		}
	}
	return 0
}

func parseFence(text string) (fence, language string) {
	for _, mark := range []string{"`", "~"} {
		fence = leadingRun(text, mark)
		if info := text[len(fence):]; len(fence) >= 3 && (mark == "~" || !strings.Contains(info, mark)) {
			language, _, _ = strings.Cut(strings.TrimSpace(info), " ")
			return fence, language
		}
	}
	return "", ""
}

func isRule(text string) bool {
	return text != "" && strings.ContainsAny(text[:1], "-*_") && strings.Trim(text, text[:1]+" \t") == "" && strings.Count(text, text[:1]) >= 3
}
