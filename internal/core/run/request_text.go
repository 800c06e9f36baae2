package run

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"errand/internal/core/message"
	"errand/internal/core/trace"
	"errand/internal/text/markdown"
)

// This file writes an agent's request for permission as Markdown, in which no part of it is hidden.

// MaxDetail is the size limit of what one permission allows, in bytes.
const MaxDetail = 1 << 20

// A chat shows this much of a request. The rest of it is in a file. Code fits one screen of a phone and one
// message of any platform. A plan is prose, and may be longer.
const (
	shownCodeBytes, shownCodeLines = 1200, 30
	shownPlanBytes, shownPlanLines = 3000, 80
)

// DetailFile returns the name and content of the file that must go with a request in a chat. name is empty if
// the chat shows all of the request.
func DetailFile(format trace.Format, detail string) (name, content string) {
	content = escapeInvisible(detail)
	if _, rest := cutDetail(format, content); rest == "" {
		return "", ""
	}
	switch format {
	case trace.DiffFormat:
		return "change.diff", content
	case trace.MarkdownFormat:
		return "plan.md", content
	case trace.CommandFormat:
		return "command.txt", content
	}
	return "request.txt", content
}

// cutDetail splits a request where a chat stops showing it, at the end of a line if it can.
func cutDetail(format trace.Format, detail string) (shown, rest string) {
	maxBytes, maxLines := shownCodeBytes, shownCodeLines
	if format == trace.MarkdownFormat {
		maxBytes, maxLines = shownPlanBytes, shownPlanLines
	}
	end := 0
	for line := range strings.Lines(detail) {
		if maxLines--; maxLines < 0 || end+len(line) > maxBytes {
			break
		}
		end += len(line)
	}
	if end < len(detail) && maxLines >= 0 && end < maxBytes/2 {
		end = len(strings.ToValidUTF8(detail[:maxBytes], ""))
	}
	return detail[:end], detail[end:]
}

// describeRequest returns the text of a permission. With a file, it has only the start of a long Detail.
func (s *State) describeRequest(q *Question, agent string, whole *message.File) string {
	phrases := s.Env.Phrases
	text := fmt.Sprintf(phrases.AsksPermission, agent)
	if q.Format == trace.MarkdownFormat {
		text = fmt.Sprintf(phrases.HasPlan, agent)
	}
	if title := escapeInvisible(q.Text); strings.ContainsAny(title, "`\t") || strings.Contains(title, "  ") {
		text += "\n" + markdown.CodeBlock(title) // inline code would change these characters
	} else {
		for line := range strings.FieldsFuncSeq(title, func(r rune) bool { return r == '\n' }) {
			text += "\n" + markdown.InlineCode(line)
		}
	}
	switch {
	case q.Detail == "":
		return text
	case whole == nil:
		return joinParagraphs(text, formatDetail(q.Format, q.withoutFileName(q.Detail)))
	}
	shown, rest := cutDetail(q.Format, escapeInvisible(q.Detail))
	more := fmt.Sprintf(phrases.MoreInFile, strings.Count(strings.TrimSuffix(rest, "\n"), "\n")+1, markdown.InlineCode(whole.Name))
	return joinParagraphs(joinParagraphs(text, formatDetail(q.Format, q.withoutFileName(shown))), more)
}

// withoutFileName leaves out the two header lines of a diff of one file, which the question's text names.
func (q *Question) withoutFileName(shown string) string {
	lines := strings.SplitN(shown, "\n", 3)
	if q.Format != trace.DiffFormat || len(lines) < 3 || lines[2] == "" || strings.Count(q.Detail, "\n+++ ") != 1 {
		return shown
	}
	if name, found := strings.CutPrefix(lines[1], "+++ "); found && strings.HasPrefix(q.Text, name+" ") {
		return lines[2]
	}
	return shown
}

func formatDetail(format trace.Format, detail string) string {
	detail = escapeInvisible(detail)
	switch format {
	case trace.MarkdownFormat:
		return markdown.EscapeTags(markdown.ShowAll(strings.TrimSpace(detail)))
	case trace.DiffFormat:
		return markdown.CodeBlockIn("diff", detail)
	case trace.CommandFormat:
		return markdown.CodeBlockIn("sh", detail)
	}
	return markdown.CodeBlock(detail)
}

// escapeInvisible escapes the characters that could hide or reorder text in a permission request.
func escapeInvisible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return shown.String()
}
