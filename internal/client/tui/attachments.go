package tui

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"errand/internal/channel"
	"errand/internal/config"
)

const (
	// Completion reads up to maxDirEntries names from a folder, and offers up to maxCompletions of them.
	maxDirEntries  = 10_000
	maxCompletions = 200
	// maxPastedPathBytes is the size of the largest paste that is checked for file paths.
	maxPastedPathBytes = 16 << 10
)

// attachments tracks the files that are attached to a draft. A file is sent with any message that contains
// its "@PATH", but only after the user has completed, typed or pasted exactly that path. A longer paste that
// mentions a path attaches nothing.
type attachments struct {
	dir      string
	attached []string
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

// attach attaches the file if word is "@PATH" and PATH is a regular file.
func (a *attachments) attach(word string, showError func(error)) {
	path, found := strings.CutPrefix(word, "@")
	if !found || slices.Contains(a.attached, path) {
		return
	}
	if size, isFile := a.size(path); isFile && size > channel.MaxAttachment {
		showError(fmt.Errorf("%s is not attached: it is over the limit of %d MiB", filepath.Base(path), channel.MaxAttachment>>20))
	} else if isFile {
		a.attached = append(a.attached, path)
	}
}

// pathsIn returns the paths of the attached files that text mentions.
func (a *attachments) pathsIn(text string) (paths []string) {
	for _, path := range a.attached {
		if mentions(text, "@"+path) {
			paths = append(paths, a.resolve(path))
		}
	}
	return paths
}

func baseNames(paths []string) (names []string) {
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	return names
}

// mentions reports whether text contains word, followed only by punctuation up to the next space.
func mentions(text, word string) bool {
	for {
		_, after, found := strings.Cut(text, word)
		if !found {
			return false
		}
		text = after
		rest := strings.TrimLeftFunc(after, unicode.IsPunct)
		if next, _ := utf8.DecodeRuneInString(rest); rest == "" || unicode.IsSpace(next) {
			return true
		}
	}
}

// complete returns the paths that begin with the typed text. Folders end in a slash.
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
	names, _ := folder.Readdirnames(maxDirEntries) // After an error, use the names that were read.
	names = slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(strings.ToLower(name), strings.ToLower(start)) || start == "" && name[0] == '.'
	})
	slices.Sort(names)
	for _, name := range names[:min(len(names), maxCompletions)] {
		if info, err := os.Stat(a.resolve(dir + name)); err == nil && info.IsDir() {
			name += "/"
		}
		paths = append(paths, dir+name)
	}
	return paths
}

// pastedPaths returns the files that pasted text names. The text is one plain path, or several paths that a
// terminal has quoted for drag and drop. If the text has anything else, pastedPaths returns nil.
func (a *attachments) pastedPaths(text string) []string {
	if text = strings.TrimSpace(text); len(text) > maxPastedPathBytes {
		return nil
	}
	if _, isFile := a.size(text); isFile {
		return []string{text}
	}
	paths, err := config.SplitCommand(strings.ReplaceAll(text, "\r", "\n"))
	if err != nil {
		return nil
	}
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
