package yamlfile

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxLineWidth is the preferred maximum width of a written line.
const maxLineWidth = 100

// Format formats a Map in a readable layout. Short values go on one line, long text goes in a block, and blank
// lines separate the larger entries.
func Format(root *Node) string { return writer{}.renderFile(root) }

// A writer formats Nodes as YAML. The column argument of its methods is the column of the key or the dash, from 0.
type writer struct {
	// existingItem returns the original lines of a list item, if the item is in the old text. It may be nil.
	existingItem func(item *Node, column int) (string, bool)
}

func (w writer) renderFile(root *Node) string {
	var out strings.Builder
	wasLong := false
	for i, e := range root.Entries {
		text := w.renderEntry(e, 0)
		isLong := strings.Count(text, "\n") > 1
		if i > 0 && (wasLong || isLong) {
			out.WriteByte('\n')
		}
		out.WriteString(text)
		wasLong = isLong
	}
	return out.String()
}

// renderEntry returns the lines of a key and its value. The first line is not indented.
func (w writer) renderEntry(e Entry, column int) string {
	key := scalarText(e.Key, false) + ":"
	if text, ok := renderInline(e.Value, column, len(key)+1); ok {
		return key + " " + text
	}
	return key + "\n" + w.renderCollection(e.Value, column+2, column == 0)
}

// renderItem returns the lines of a list item. The first line is not indented.
func (w writer) renderItem(item *Node, column int) string {
	if text, ok := renderInline(item, column, len("- ")); ok && len(item.Entries) == 0 {
		return "- " + text
	}
	return "- " + strings.TrimLeft(w.renderCollection(item, column+2, false), " ")
}

// renderItemLines returns the indented lines of a list item. It reuses the item's original lines if possible.
func (w writer) renderItemLines(item *Node, column int) string {
	if w.existingItem != nil {
		if text, ok := w.existingItem(item, column); ok {
			return text
		}
	}
	return indentation(column) + w.renderItem(item, column)
}

func (w writer) renderCollection(n *Node, column int, spaced bool) string {
	var out strings.Builder
	for i, item := range n.Items {
		if spaced && i > 0 && item.Kind == Map {
			out.WriteByte('\n')
		}
		out.WriteString(w.renderItemLines(item, column))
	}
	for _, e := range n.Entries {
		out.WriteString(indentation(column) + w.renderEntry(e, column))
	}
	return out.String()
}

// renderInline formats a value that starts on the same line as its key or dash, which takes up used columns. It
// returns false if the value must start on the next line.
func renderInline(n *Node, column, used int) (string, bool) {
	text, fits := renderOneLine(n, maxLineWidth-column-used, false)
	switch {
	case fits || n.Kind != Scalar && len(n.Items)+len(n.Entries) == 0:
	case n.Kind != Scalar:
		return "", false
	default:
		if block, ok := blockText(n.Text, column+2); ok {
			return block, true
		}
	}
	return text + "\n", true
}

// renderOneLine formats a value on one line, and reports whether that is readable and fits in columnsLeft.
func renderOneLine(n *Node, columnsLeft int, inBrackets bool) (text string, fits bool) {
	var parts []string
	add := func(key string, value *Node) bool {
		text, fits := renderOneLine(value, columnsLeft-len(key)-len("[]"), true)
		parts, columnsLeft = append(parts, key+text), columnsLeft-len(key)-utf8.RuneCountInString(text)-len(", ")
		return fits
	}
	switch n.Kind {
	case List:
		fits = !slices.ContainsFunc(n.Items, func(item *Node) bool { return item.Kind == Map || !add("", item) })
		return "[" + strings.Join(parts, ", ") + "]", fits
	case Map:
		fits = !n.Multiline && !slices.ContainsFunc(n.Entries, func(e Entry) bool { return !add(scalarText(e.Key, true)+": ", e.Value) })
		return "{" + strings.Join(parts, ", ") + "}", fits
	}
	text = scalarText(n, inBrackets)
	return text, utf8.RuneCountInString(text) <= columnsLeft && !strings.Contains(n.Text, "\n")
}

func scalarText(n *Node, inBrackets bool) string {
	switch text := n.Text; {
	case n.Kind == Null && text == "":
		return "null"
	case looksTyped(text) && !n.Quoted, !looksTyped(text) && canBePlain(text, inBrackets):
		return text
	case strings.ContainsAny(text, `"\`) && !strings.Contains(text, "'") && isVisible(text):
		return "'" + text + "'"
	}
	return strconv.QuoteToGraphic(n.Text) // YAML supports every escape that Go writes.
}

// looksTyped reports whether any YAML parser might read the unquoted text as a number, a boolean or null.
func looksTyped(text string) bool {
	if _, err := ParseBool(text); err == nil && text == strings.TrimSpace(text) || text == "~" || strings.EqualFold(text, "null") {
		return true
	}
	return strings.ContainsAny(text, "0123456789") && strings.Trim(text, "0123456789.eE+-_") == ""
}

// canBePlain reports whether text is safe to write without quotes.
func canBePlain(text string, inBrackets bool) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(text, "-"))
	last, _ := utf8.DecodeLastRuneInString(text)
	return (unicode.IsLetter(first) || unicode.IsDigit(first) || first == '/') && !strings.HasPrefix(text, "---") &&
		last != ':' && !unicode.IsSpace(last) && isVisible(text) &&
		!strings.Contains(text, ": ") && !strings.Contains(text, " #") && !strings.Contains(text, "{{") && !strings.Contains(text, "<<") &&
		(!inBrackets || !strings.ContainsAny(text, `,[]{}:?"'`))
}

func isVisible(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// blockText formats multi-line text as a | block, and a long line as a > block. It returns false if neither fits.
func blockText(text string, column int) (string, bool) {
	body, endsInNewline := strings.CutSuffix(text, "\n")
	header, lines := "|", strings.Split(body, "\n")
	needsQuotes := func(line string) bool {
		return !isVisible(line) || line != strings.TrimRightFunc(line, unicode.IsSpace)
	}
	if body == "" || body != strings.TrimSpace(body) || slices.ContainsFunc(lines, needsQuotes) {
		return "", false
	}
	if !endsInNewline && len(lines) == 1 {
		header, lines = ">", wrap(body, max(maxLineWidth-column, maxLineWidth/2))
		if len(lines) == 1 {
			return "", false
		}
	}
	if !endsInNewline {
		header += "-"
	}
	return header + "\n" + reindent(strings.Join(lines, "\n")+"\n", column), true
}

// wrap breaks a line at spaces, unless the line has other whitespace, which folding would change.
func wrap(line string, columnsLeft int) (lines []string) {
	words := strings.Fields(line)
	if strings.Join(words, " ") != line {
		return []string{line}
	}
	from, used := 0, 0
	for i, word := range words {
		length := utf8.RuneCountInString(word)
		if i > from && used+length > columnsLeft {
			lines, from, used = append(lines, strings.Join(words[from:i], " ")), i, 0
		}
		used += length + 1
	}
	return append(lines, strings.Join(words[from:], " "))
}

// reindent adds spaces to the start of each line. A negative number removes spaces, up to as many as the line has.
func reindent(lines string, by int) string {
	var out strings.Builder
	for line := range strings.Lines(lines) {
		if line != "\n" {
			body := strings.TrimLeft(line, " ")
			line = indentation(len(line)-len(body)+by) + body
		}
		out.WriteString(line)
	}
	return out.String()
}

func indentation(column int) string { return strings.Repeat(" ", max(0, column)) }
