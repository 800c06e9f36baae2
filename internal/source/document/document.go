// Package document reads written procedures, from a file, a folder or a zip, and finds quotes in them.
// A document is untrusted. Errors about one are refusals that name the file.
package document

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"errand/internal/client"
	"errand/internal/core/run"
)

// The limits of a document.
const (
	// MaxText is in bytes of UTF-8, for all of its files.
	MaxText = 512 << 10
	// MaxEntries counts the files and folders of a bundle.
	MaxEntries = 2000
	// MaxBundle is in bytes, for a zip and for the files of a bundle as they are unpacked.
	MaxBundle = 32 << 20
	// maxName is the longest path in a bundle, in bytes.
	maxName = 512
)

// A Document is one or more texts, the main one first. Their lines end with "\n".
type Document struct {
	Files   []client.DocumentFile `json:"files"`
	LeftOut []client.LeftOutFile  `json:"left_out,omitempty"`
}

// FromTexts returns the document that a bundle of these files would be.
func FromTexts(files []client.DocumentFile) (*Document, error) {
	if len(files) > MaxEntries {
		return nil, tooMany("the document")
	}
	var b builder
	for _, file := range files {
		name, err := cleanName(file.Name)
		if err == nil && (len(files) == 1 || !b.skips(name)) {
			err = b.add(name, []byte(file.Text), len(files) == 1)
		}
		if err != nil {
			return nil, err
		}
	}
	return b.finish("the document")
}

// A builder gathers the files of a bundle.
type builder struct {
	Document
	textSize, unpacked int64
}

var (
	drive   = regexp.MustCompile(`^[A-Za-z]:`)
	licence = regexp.MustCompile(`(?i)^(licen[cs]e|copying)(\.|$)`)
)

// cleanName returns a path with / between its folders, and refuses one that is not inside the bundle.
func cleanName(given string) (string, error) {
	name := strings.ReplaceAll(given, `\`, "/")
	switch {
	case len(name) > maxName:
		return "", run.Refuse(run.ErrTooLarge, "the path %.60q… is over the limit of %d bytes", given, maxName)
	case name == "" || strings.ContainsFunc(name, unicode.IsControl):
		return "", run.Refuse(run.ErrInvalid, "%q cannot name a file of a document; rename it", given)
	case name[0] == '/' || drive.MatchString(name) || slices.Contains(strings.Split(name, "/"), ".."):
		return "", run.Refuse(run.ErrInvalid, "the path %q leaves the bundle; pack only files from inside its folder", given)
	}
	return path.Clean(name), nil
}

// skips reports whether a path is no part of a procedure, and notes the file or folder that makes it so.
func (b *builder) skips(name string) bool {
	elements := strings.Split(name, "/")
	for i, element := range elements {
		var reason string
		switch {
		case element != "." && strings.HasPrefix(element, "."), element == "__MACOSX":
			reason = "it is hidden"
		case element == "node_modules":
			reason = "it holds installed packages"
		case i == len(elements)-1 && licence.MatchString(element):
			reason = "it is a licence"
		default:
			continue
		}
		b.LeftOut = append(b.LeftOut, client.LeftOutFile{Name: path.Join(elements[:i+1]...), Reason: reason})
		return true
	}
	return false
}

// reserve charges a file to the limit of the bundle, before it is read.
func (b *builder) reserve(name string, size uint64) error {
	if b.unpacked += int64(min(size, MaxBundle+1)); b.unpacked > MaxBundle {
		return run.Refuse(run.ErrTooLarge, "with %s the bundle is over the limit of %d MiB; take out what the procedure does not need", name, MaxBundle>>20)
	}
	return nil
}

// add takes in a file. One that is not text at all is left out, unless it is needed or named as text.
func (b *builder) add(name string, data []byte, needed bool) error {
	text, err := decode(data)
	switch {
	case errors.Is(err, errNotText) && !needed && !isProse(name):
		b.LeftOut = append(b.LeftOut, client.LeftOutFile{Name: name, Reason: errNotText.Error()})
		return nil
	case err != nil:
		return run.Refuse(run.ErrInvalid, "%s cannot be read, since %v; save it as plain text in UTF-8", name, err)
	}
	if b.textSize += int64(len(text)); b.textSize > MaxText {
		return run.Refuse(run.ErrTooLarge, "with %s the document's text is over the limit of %d KiB; take out what the procedure does not need", name, MaxText>>10)
	}
	b.Files = append(b.Files, client.DocumentFile{Name: name, Text: text})
	return nil
}

func isProse(name string) bool {
	return slices.Contains([]string{".md", ".mdx", ".markdown", ".txt"}, strings.ToLower(path.Ext(name)))
}

func (b *builder) finish(what string) (*Document, error) {
	if !slices.ContainsFunc(b.Files, func(f client.DocumentFile) bool { return strings.TrimSpace(f.Text) != "" }) {
		return nil, run.Refuse(run.ErrInvalid, "%s holds no text", what)
	}
	b.dropCommonFolders()
	slices.SortFunc(b.Files, func(x, y client.DocumentFile) int {
		return cmp.Or(cmp.Compare(rank(x.Name), rank(y.Name)), cmp.Compare(x.Name, y.Name))
	})
	for i, file := range b.Files[1:] {
		if file.Name == b.Files[i].Name {
			return nil, run.Refuse(run.ErrInvalid, "%s has two files named %s", what, file.Name)
		}
	}
	slices.SortFunc(b.LeftOut, func(x, y client.LeftOutFile) int { return cmp.Compare(x.Name, y.Name) })
	b.LeftOut = slices.Compact(b.LeftOut)
	return &b.Document, nil
}

// dropCommonFolders gives a file the same name in a folder as in a zip of that folder.
func (b *builder) dropCommonFolders() {
	for {
		folder, _, _ := strings.Cut(b.Files[0].Name, "/")
		folder += "/"
		if slices.ContainsFunc(b.Files, func(f client.DocumentFile) bool { return !strings.HasPrefix(f.Name, folder) }) {
			return
		}
		for i, file := range b.Files {
			b.Files[i].Name = file.Name[len(folder):]
		}
		for i, file := range b.LeftOut {
			b.LeftOut[i].Name = strings.TrimPrefix(file.Name, folder)
		}
	}
}

// rank puts SKILL.md first, and a folder's files before those of its folders.
func rank(name string) int {
	if strings.EqualFold(name, "SKILL.md") {
		return -1
	}
	return strings.Count(name, "/")
}

func tooMany(what string) error {
	return run.Refuse(run.ErrTooLarge, "%s has more than the limit of %d files and folders; take out what the procedure does not need", what, MaxEntries)
}
