package helper

import "strconv"

// A plan travels as JSON, which replaces bytes that are not UTF-8. Paths, arguments and variables may have any
// bytes, so the sender converts them with Escape, and the receiver with Unescape.

// Escape returns text as valid UTF-8.
func Escape(text string) string { return strconv.Quote(text) }

// Unescape reverses Escape.
func Unescape(escaped string) string {
	text, _ := strconv.Unquote(escaped) // only what Escape has returned arrives here
	return text
}

// ConvertAll returns a new list with the converted texts.
func ConvertAll(texts []string, convert func(string) string) (converted []string) {
	for _, text := range texts {
		converted = append(converted, convert(text))
	}
	return converted
}

// Convert returns a copy of the plan in which all paths, arguments and variables are converted.
func (p Plan) Convert(convert func(string) string) Plan {
	rules, links := p.Rules, p.Links
	p.Program, p.Dir, p.Rules, p.Links = convert(p.Program), convert(p.Dir), nil, nil
	p.Args, p.Env = ConvertAll(p.Args, convert), ConvertAll(p.Env, convert)
	for _, rule := range rules {
		rule.Path = convert(rule.Path)
		p.Rules = append(p.Rules, rule)
	}
	for _, link := range links {
		p.Links = append(p.Links, Link{convert(link.Path), convert(link.Target)})
	}
	return p
}
