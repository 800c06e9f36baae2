package markdown

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/util"
)

// reference matches a character reference such as &amp; by its syntax only. The longest one has 33 bytes.
var reference = regexp.MustCompile(`^&[#0-9A-Za-z]{0,31};`)

// unescape resolves backslash escapes and character references, except in words that are Windows paths.
func unescape(s string) string {
	if !strings.ContainsAny(s, `\&`) {
		return s
	}
	out := make([]byte, 0, len(s))
	for word := range strings.SplitAfterSeq(s, " ") {
		if isWindowsPath(word) {
			out = append(out, word...)
			continue
		}
		for i := 0; i < len(word); i++ {
			if word[i] == '\\' && i+1 < len(word) && util.IsPunct(word[i+1]) {
				i++
			} else if word[i] == '&' && reference.MatchString(word[i:]) {
				ref := reference.FindString(word[i:])
				resolve := util.ResolveEntityNames
				if ref[1] == '#' {
					resolve = util.ResolveNumericReferences
				}
				out = append(out, resolve([]byte(ref))...)
				i += len(ref) - 1
				continue
			}
			out = append(out, word[i])
		}
	}
	return string(out)
}

// isWindowsPath reports whether word looks like a Windows path: it has a single backslash after a drive
// letter, or before a character that cannot be escaped.
func isWindowsPath(word string) bool {
	for i := 0; i < len(word); i++ {
		if word[i] != '\\' {
			continue
		}
		rest := word[i+1:]
		if strings.HasPrefix(rest, `\`) {
			i++
			continue
		}
		drive := i >= 2 && word[i-1] == ':' && IsAlnum(rune(word[i-2])) && (i == 2 || !IsAlnum(rune(word[i-3])))
		if drive || rest != "" && rest[0] != ' ' && !util.IsPunct(rest[0]) {
			return true
		}
	}
	return false
}
