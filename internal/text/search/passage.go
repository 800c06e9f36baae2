package search

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// A passage has this many characters before its first match, and from there on.
const (
	passageLead = 24
	passageRest = 140
)

// A Passage is the text around a match, on one line.
type Passage struct {
	Field string
	Parts []Part
}

// A Part is a piece of a Passage that either matches the query or does not.
type Part struct {
	Text    string
	IsMatch bool
}

var spaces = regexp.MustCompile(`\s+`)

// passage cuts out the text around the match at an offset, and marks every match in it.
func (f foldedField) passage(phrases []string, first int) Passage {
	start, end := f.around(first)
	p := Passage{Field: f.Name}
	if start > 0 {
		p.add("…", false)
	}
	for start < end {
		from, to := end, end
		for _, phrase := range phrases {
			if at := f.find(phrase, start, end); at >= 0 && (at < from || at == from && at+len(phrase) > to) {
				from, to = at, at+len(phrase)
			}
		}
		p.add(f.Text[start:from], false)
		p.add(f.Text[from:to], true)
		start = to
	}
	if start < len(f.Text) {
		p.add("…", false)
	}
	return p
}

// around returns the range of a passage. It starts after a space, if there is one before the match.
func (f foldedField) around(match int) (start, end int) {
	start, end = match, match
	for range passageLead {
		_, size := utf8.DecodeLastRuneInString(f.Text[:start])
		start -= size
	}
	if start > 0 {
		start += strings.IndexAny(f.Text[start:match], " \n") + 1
	}
	for range passageRest {
		_, size := utf8.DecodeRuneInString(f.Text[end:])
		end += size
	}
	return start, end
}

func (p *Passage) add(text string, isMatch bool) {
	text = spaces.ReplaceAllString(text, " ")
	if last := len(p.Parts) - 1; last >= 0 && p.Parts[last].IsMatch == isMatch {
		p.Parts[last].Text += text
	} else if text != "" {
		p.Parts = append(p.Parts, Part{text, isMatch})
	}
}
