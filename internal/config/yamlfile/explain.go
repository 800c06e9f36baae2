package yamlfile

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml/token"
)

// findMissingQuotes finds unquoted values that YAML would read as syntax, such as * or {{ x }}.
func findMissingQuotes(tokens token.Tokens) (faults Faults) {
	anchors := map[string]bool{}
	for i, t := range tokens {
		var next token.Token // The next token, if it is on the same line.
		if i+1 < len(tokens) && tokens[i+1].Position.Line == t.Position.Line {
			next = *tokens[i+1]
		}
		braceNext := next.Type == token.MappingStartType
		switch {
		case t.Type == token.AnchorType:
			anchors[next.Value] = true
		case t.Type == token.AliasType && !anchors[next.Value]:
			faults = append(faults, faultAt(t,
				`an unquoted * refers to an &anchor, and none above has that name; if it is text, put the value in quotes, as in "*"`))
		case t.Type == token.MappingStartType && braceNext:
			faults = append(faults, faultAt(t,
				`YAML reads an unquoted {{ as the start of a map; put the whole value in quotes, as in "{{ name }}"`))
		case t.Type == token.StringType && strings.HasSuffix(t.Value, "$") && braceNext:
			faults = append(faults, faultAt(t,
				`inside {…} or […], YAML reads the braces of ${NAME} as a map; put the whole value in quotes, as in "${NAME}"`))
		}
	}
	return faults
}

// explainSyntaxError converts the parser's error, which describes a symptom, into faults that name the cause.
func explainSyntaxError(err error, lines []string) Faults {
	syntax, ok := errors.AsType[interface {
		error
		GetToken() *token.Token
		GetMessage() string
	}](err)
	if !ok || syntax.GetToken() == nil {
		return faultAfter("", "the file is not valid YAML")
	}
	fault := faultAt(syntax.GetToken(), syntax.GetMessage())
	fault.Line = min(fault.Line, len(lines))
	if colons := findMistypedColons(lines, fault.Line); colons != nil {
		return colons
	}
	line := lines[fault.Line-1]
	mentions := func(part string) bool { return strings.Contains(fault.Problem, part) }
	switch {
	case strings.HasPrefix(strings.TrimSpace(line), "```"):
		fault.Problem = "this is a Markdown code fence, copied along with the text; remove the ``` lines"
	case mentions("escape"), mentions("double-quoted") && strings.Contains(line, `\`):
		fault.Problem = `in double quotes a backslash starts an escape; put a Windows path or a pattern in single quotes, as in 'C:\work'`
	case mentions("could not find end character"):
		fault.Problem = "the quote that opens here is never closed"
	case mentions("reserved character"):
		fault.Problem = "YAML reserves @ and ` at the start of a value; put the value in quotes"
	case mentions("mapping value is not allowed") && strings.Count(line+" ", ": ") > 1:
		fault.Problem = `this value holds ": ", which YAML reads as another key; put the value in quotes`
	case mentions("mapping value is not allowed"):
		fault.Problem = "this key has a value, yet a key is indented under it; line up keys that belong together"
	case mentions("end token"):
		fault.Problem = "the bracket that opens here is never closed"
	case mentions("must be specified"):
		fault.Problem = "an ordinary comma (,) or a closing bracket is missing before this"
	case mentions("non-map value"), mentions("unexpected key name"):
		fault.Problem = `expected "key: value" here; check the colon and the indentation`
	case mentions("value is not allowed") && fault.Column == len(line)-len(strings.TrimLeft(line, " "))+1:
		fault.Problem = "this line does not line up with those above it; check its indentation"
	case mentions("value is not allowed"):
		fault.Problem = "the value has already ended before this; put the whole value in one pair of quotes"
	default:
		fault.Problem = "not valid YAML: " + fault.Problem
	}
	return Faults{fault}
}

// findMistypedColons looks for keys with a mistyped colon next to the line of a syntax error. YAML reads such a
// key as plain text, so the parser fails on that line or just after it. Lines further away are not checked,
// because they may be prose.
func findMistypedColons(lines []string, near int) (faults Faults) {
	for _, step := range []int{-1, 1} {
		for number := near + max(step, 0); number >= 1 && number <= len(lines); number += step {
			line := lines[number-1]
			if body := strings.TrimSpace(line); body == "" || body[0] == '#' {
				continue
			}
			rest := strings.TrimLeftFunc(strings.TrimLeft(line, " -"), isKeyRune)
			column := utf8.RuneCountInString(line[:len(line)-len(rest)]) + 1
			problem := colonProblem(rest)
			if problem != "" {
				faults = append(faults, Fault{Line: number, Column: column, Problem: problem})
			} else if number != near {
				break
			}
		}
	}
	return faults
}

// colonProblem returns a message if the text after a key starts with a mistyped colon, and otherwise "".
func colonProblem(afterKey string) string {
	switch {
	case strings.HasPrefix(afterKey, "："):
		return `this is a full-width colon (：); after a key, type ":" and a space`
	case strings.HasPrefix(afterKey, ":\u00a0"), strings.HasPrefix(afterKey, ":\u3000"):
		return "a no-break or full-width space follows this colon; type an ordinary space"
	case len(afterKey) > 1 && afterKey[0] == ':' && afterKey[1] != ' ' && !strings.HasPrefix(afterKey, "://"):
		return "the colon after a key needs a space after it"
	}
	return ""
}

func isKeyRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' }

// JoinedItemProblem is the message for each node that JoinedItems returns.
const JoinedItemProblem = "this would be read as one item; separate items with ordinary commas (,), or put it in quotes if it is one"

// JoinedItems finds the unquoted items of […] lists that are probably several items with the wrong separator,
// as in [a，b]. Semicolons and bars are common in commands, so they count only in a list with a single item.
func JoinedItems(n *Node) (joined []*Node) {
	separators := "，、；"
	if len(n.Items) == 1 {
		separators += ";|"
	}
	for _, item := range n.Items {
		if n.Bracketed && !item.Quoted && strings.ContainsAny(item.Text, separators) {
			joined = append(joined, item)
		}
		joined = append(joined, JoinedItems(item)...)
	}
	for _, e := range n.Entries {
		joined = append(joined, JoinedItems(e.Value)...)
	}
	return joined
}
