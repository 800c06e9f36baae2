package policy

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// messageCommands store a message that a person will read, and never run it.
var messageCommands = []string{"git commit", "git tag", "git merge", "git stash", "git notes", "gh pr", "gh issue", "gh release"}

var (
	// messageFlag matches an option whose value is a message. stdinFlag matches those that read it from the input.
	messageFlag = regexp.MustCompile(`^(-[asqnv]*m|--message|--title|--body|--notes)$`)
	stdinFlag   = regexp.MustCompile(` (-[asqnv]*F ?|--(body-|notes-)?file[ =])- `)
)

// withoutMessages returns a command such as git commit with a plain word in place of each message. A message is
// quoted text or a here-document, in which the shell expands nothing. Any other line is returned unchanged.
func withoutMessages(line string) string {
	file := parse(line)
	if file == nil || len(file.Stmts) != 1 || isAmbiguous(line, file) {
		return line
	}
	statement := file.Stmts[0]
	call := plainCall(statement)
	if call == nil || len(call.Args) < 2 || !slices.Contains(messageCommands, path.Base(call.Args[0].Lit())+" "+call.Args[1].Lit()) {
		return line
	}
	words := make([]string, len(call.Args))
	for i, arg := range call.Args {
		words[i] = line[arg.Pos().Offset():arg.End().Offset()]
		if i > 0 && messageFlag.MatchString(words[i-1]) && !strings.HasPrefix(unquote(arg.Parts), "-") && isLiteral(line, arg) {
			words[i] = "message"
		}
	}
	plain := strings.Join(words, " ")
	if _, hasDocument := hereDocument(line, statement); len(statement.Redirs) > 0 && (!hasDocument || !stdinFlag.MatchString(plain+" ")) {
		return line
	}
	return plain
}

// unusualText matches a control character, and a backslash that joins two lines inside a word.
var unusualText = regexp.MustCompile(`[\x00-\x08\x0b-\x1f]|(^|[^ ])\\\n`)

// isAmbiguous reports whether a shell may find a command in a line where the parser finds none. They differ about
// carriage returns, about where a comment ends, and about "$" and "(" on two joined lines.
func isAmbiguous(line string, file *syntax.File) bool {
	for node := range syntax.Preorder(file) {
		if _, isComment := node.(*syntax.Comment); isComment {
			return true
		}
	}
	return unusualText.MatchString(line)
}

// plainCall returns the command of a statement that does nothing else, apart from its redirections.
func plainCall(statement *syntax.Stmt) *syntax.CallExpr {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || statement.Negated || statement.Background || statement.Coprocess || len(call.Assigns) > 0 {
		return nil
	}
	return call
}

// isLiteral reports whether a word is only quoted text, or "$(cat <<'EOF' … EOF)".
func isLiteral(line string, word *syntax.Word) bool {
	if len(word.Parts) != 1 {
		return false
	}
	switch quoted := word.Parts[0].(type) {
	case *syntax.SglQuoted:
		return !quoted.Dollar
	case *syntax.DblQuoted:
		return !quoted.Dollar && !slices.ContainsFunc(quoted.Parts, func(part syntax.WordPart) bool {
			_, isText := part.(*syntax.Lit)
			return !isText && !printsDocument(line, part)
		})
	}
	return false
}

var (
	plainBrackets = regexp.MustCompile("(^|[^\\\\])\\([^()'\"`\\\\\n]*\\)")
	afterBracket  = regexp.MustCompile("(?s)\\).*[\"$`]")
)

func printsDocument(line string, part syntax.WordPart) bool {
	substitution, ok := part.(*syntax.CmdSubst)
	if !ok || substitution.Backquotes || substitution.TempFile || substitution.ReplyVar || len(substitution.Stmts) != 1 {
		return false
	}
	call := plainCall(substitution.Stmts[0])
	text, hasDocument := hereDocument(line, substitution.Stmts[0])
	// The bash of macOS ends the substitution at a lone ")" in the document, and expands the text after it.
	return call != nil && len(call.Args) == 1 && call.Args[0].Lit() == "cat" && hasDocument && !strings.HasPrefix(strings.TrimSpace(text), "-") &&
		!afterBracket.MatchString(plainBrackets.ReplaceAllString(text, "$1"))
}

var delimiter = regexp.MustCompile(`^('\w+'|"\w+"|\w+)$`)

// hereDocument returns the text of a statement's only redirection, if that is a here-document without expansions.
func hereDocument(line string, statement *syntax.Stmt) (text string, ok bool) {
	if len(statement.Redirs) != 1 {
		return "", false
	}
	r := statement.Redirs[0]
	end := line[r.Word.Pos().Offset():r.Word.End().Offset()]
	if r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc || r.N != nil || r.Hdoc == nil || !delimiter.MatchString(end) {
		return "", false
	}
	text, name := r.Hdoc.Lit(), strings.Trim(end, `'"`)
	if text == "" || name == end && strings.ContainsAny(text, "$`\\") {
		return "", false
	}
	for row := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimLeft(row, "\t"), name) { // some shells end the document at "EOF)"
			return "", false
		}
	}
	return text, true
}
