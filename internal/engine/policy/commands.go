package policy

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"errand/internal/config"
)

const (
	// shellOperators can make a line do more than its first words say. They count even inside
	// quotes, because the program may pass the quoted text to a shell.
	shellOperators = ";&|<>`$(){}\n\r"
	// maxLine is the longest line that is parsed, in bytes. A longer one is never allowed by a pattern.
	maxLine = 64 << 10
	// maxBrackets bounds the parser's recursion in the same way.
	maxBrackets = 1000
	// maxWrapped is how many of a wrapper's arguments are tried as the start of a command.
	maxWrapped = 16
	// maxNesting is how many levels of "sh -c" are parsed.
	maxNesting = 3
)

// wrappers are programs that run their arguments as a command or as a script.
var wrappers = strings.Fields("bash builtin busybox command dash doas env eval exec nice nohup setsid sh stdbuf sudo timeout xargs zsh")

// allowsLine applies the ask and allow patterns. With any pattern set, only one plain command is allowed.
func allowsLine(rules config.CommandRules, line string) bool {
	if len(rules.Allow)+len(rules.Ask)+len(rules.Deny) == 0 {
		return true
	}
	if matchesLine(rules.Ask, line) {
		return false
	}
	if strings.ContainsAny(line, shellOperators) {
		if line = withoutMessages(line); strings.ContainsAny(line, shellOperators) {
			return false
		}
	}
	calls := parseCalls(line)
	if len(calls) != 1 || strings.ContainsAny(calls[0][0], "*?[") { // a glob can name any program
		return false
	}
	return len(rules.Allow) == 0 || matchesAny(rules.Allow, line)
}

// matchesLine reports whether a pattern matches the line, or any command that the line runs.
func matchesLine(patterns []string, line string) bool {
	return len(patterns) > 0 && (matchesAny(patterns, line) || matchesScript(patterns, line, maxNesting))
}

func matchesScript(patterns []string, script string, depth int) bool {
	for _, words := range parseCalls(script) {
		if matchesCall(patterns, words) {
			return true
		}
		if !slices.Contains(wrappers, path.Base(words[0])) {
			continue
		}
		for i := 1; i < len(words) && i <= maxWrapped; i++ {
			if matchesCall(patterns, words[i:]) || depth > 0 && matchesScript(patterns, words[i], depth-1) {
				return true
			}
		}
	}
	return false
}

// matchesCall also tries the program without its folder, so that "rm *" matches /bin/rm.
func matchesCall(patterns, words []string) bool {
	args := " " + strings.Join(words[1:], " ")
	return matchesAny(patterns, words[0]+args) || matchesAny(patterns, path.Base(words[0])+args)
}

// parseCalls returns the words of each command in a script, including the commands inside
// substitutions and functions. It returns nothing if the script does not parse.
func parseCalls(script string) (calls [][]string) {
	file := parse(script)
	if file == nil {
		return nil
	}
	for node := range syntax.Preorder(file) {
		var words []string
		switch node := node.(type) {
		case *syntax.CallExpr:
			for _, word := range node.Args {
				words = append(words, unquote(word.Parts))
			}
		case *syntax.DeclClause: // such as export
			words = []string{node.Variant.Value}
		}
		if len(words) > 0 {
			calls = append(calls, words)
		}
	}
	return calls
}

// parse returns nil for a script that is too large, or not valid.
func parse(script string) *syntax.File {
	if len(script) > maxLine || strings.Count(script, "(")+strings.Count(script, "{") > maxBrackets {
		return nil
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	return file
}

// unquote returns a word without its quotes and backslashes. Each expansion becomes "$_".
func unquote(parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(unquote(part.Parts))
		default:
			word.WriteString("$_")
		}
	}
	return word.String()
}

// matchesAny ignores differences in spacing. A star matches any text, and a final " *" also matches nothing.
func matchesAny(patterns []string, command string) bool {
	command = strings.Join(strings.Fields(command), " ")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.Join(strings.Fields(pattern), " ")
		return matches(pattern, command) || matches(strings.TrimSuffix(pattern, " *"), command)
	})
}

func matches(pattern, text string) bool {
	pieces := strings.Split(pattern, "*")
	if len(pieces) == 1 {
		return pattern == text
	}
	text, found := strings.CutPrefix(text, pieces[0])
	for _, piece := range pieces[1 : len(pieces)-1] {
		if found {
			_, text, found = strings.Cut(text, piece)
		}
	}
	return found && strings.HasSuffix(text, pieces[len(pieces)-1])
}
