package tui

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"errand/internal/channel"
)

const (
	// maxEntries is how many of a folder's names are read for completion, and maxOffers how many are offered.
	maxEntries = 10_000
	maxOffers  = 200
	// maxPastedPaths is the longest paste, in bytes, that may be paths.
	maxPastedPaths = 16 << 10
)

// attachments ties files to a draft. One goes with any message that has its "@PATH", but only once the
// person has completed, typed or pasted that very path: a longer paste that mentions it attaches nothing.
type attachments struct {
	dir     string
	claimed []string
}

func (a *attachments) resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.dir, path)
}

func (a *attachments) size(path string) (size int64, isFile bool) {
	info, err := os.Stat(a.resolve(path))
	if err != nil {
		return 0, false
	}
	return info.Size(), info.Mode().IsRegular()
}

// claim attaches the file that a word like "@PATH" names, if it does.
func (a *attachments) claim(word string, complain func(error)) {
	path, marked := strings.CutPrefix(word, "@")
	if !marked || slices.Contains(a.claimed, path) {
		return
	}
	if size, isFile := a.size(path); isFile && size > channel.MaxAttachment {
		complain(fmt.Errorf("%s is not attached: it is over the limit of %d MiB", filepath.Base(path), channel.MaxAttachment>>20))
	} else if isFile {
		a.claimed = append(a.claimed, path)
	}
}

// in returns the files that go with a text.
func (a *attachments) in(text string) (paths []string) {
	for _, path := range a.claimed {
		if mentions(text, "@"+path) {
			paths = append(paths, a.resolve(path))
		}
	}
	return paths
}

func (a *attachments) names(text string) []string {
	paths := a.in(text)
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	return paths
}

// mentions reports whether text has word, and after it at most punctuation before the next space.
func mentions(text, word string) bool {
	for found := true; found; {
		if _, text, found = strings.Cut(text, word); found {
			if rest := strings.TrimLeftFunc(text, unicode.IsPunct); rest == "" || unicode.IsSpace(rune(rest[0])) {
				return true
			}
		}
	}
	return false
}

// complete returns the paths that begin with what was typed. A folder's ends in a slash.
func (a *attachments) complete(typed string) (paths []string) {
	dir, start := filepath.Split(typed)
	if info, err := os.Stat(a.resolve(dir)); err != nil || !info.IsDir() {
		return nil
	}
	folder, err := os.Open(a.resolve(dir))
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(maxEntries) // those that could be read will do
	names = slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(strings.ToLower(name), strings.ToLower(start)) || start == "" && name[0] == '.'
	})
	slices.Sort(names)
	for _, name := range names[:min(len(names), maxOffers)] {
		if info, err := os.Stat(a.resolve(dir + name)); err == nil && info.IsDir() {
			name += "/"
		}
		paths = append(paths, dir+name)
	}
	return paths
}

// pasted returns the files that a text names, as it is or as a terminal quotes what is dropped on it.
// It returns nil if the text has anything else.
func (a *attachments) pasted(text string) []string {
	if text = strings.TrimSpace(text); len(text) > maxPastedPaths {
		return nil
	}
	if _, isFile := a.size(text); isFile {
		return []string{text}
	}
	paths := shellWords(text)
	for i, path := range paths {
		if address, err := url.Parse(path); err == nil && address.Scheme == "file" {
			paths[i] = address.Path
		}
		if _, isFile := a.size(paths[i]); !isFile {
			return nil
		}
	}
	return paths
}

// shellWords splits text at the white space that is neither in quotes nor after a backslash.
func shellWords(text string) (words []string) {
	var word []rune
	var quote rune
	var escaped bool
	for _, r := range text + " " {
		switch {
		case escaped:
			word, escaped = append(word, r), false
		case r == '\\' && quote == 0 && os.PathSeparator != '\\':
			escaped = true
		case r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote != 0 || !unicode.IsSpace(r):
			word = append(word, r)
		case len(word) > 0:
			words, word = append(words, string(word)), nil
		}
	}
	if len(word) > 0 { // a quote was left open
		return nil
	}
	return words
}
