// Package document reads a written procedure from a file or from a bundle (a folder or a zip), and finds
// quotes in it. A document is untrusted input. Each error about a document is a refusal that names the file.
package document

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"errand/internal/client"
	"errand/internal/core/errs"
)

// The limits of a document.
const (
	MaxText       = 512 << 10 // bytes of UTF-8 text in all
	MaxEntries    = 2000      // files and folders in a bundle
	MaxBundle     = 32 << 20  // bytes in a bundle, both packed and unpacked
	maxPathLength = 512       // bytes in a path in a bundle
)

// A Document is one or more text files, with the main file first. All line endings are LF.
type Document struct {
	Files   []client.DocumentFile `json:"files"`
	LeftOut []client.LeftOutFile  `json:"left_out,omitempty"`
}

// FromTexts builds a document from files in memory, with the same rules as for a bundle. leftOut names the files
// that the caller has not read.
func FromTexts(files []client.DocumentFile, leftOut ...client.LeftOutFile) (*Document, error) {
	if len(files)+len(leftOut) > MaxEntries {
		return nil, tooManyEntries("the document")
	}
	var b builder
	for _, file := range leftOut {
		if _, err := cleanName(file.Name); err != nil {
			return nil, err
		}
		b.LeftOut = append(b.LeftOut, client.LeftOutFile{Name: file.Name, Reason: fmt.Sprintf("%.100s", file.Reason)})
	}
	for _, file := range files {
		name, err := cleanName(file.Name)
		if err == nil && (len(files) == 1 || !b.exclude(name)) {
			err = b.add(name, []byte(file.Text), len(files) == 1)
		}
		if err != nil {
			return nil, err
		}
	}
	return b.build("the document")
}

// A builder collects the files of a bundle and enforces the limits.
type builder struct {
	Document
	// optional holds the text files that are not prose. See addOptional.
	optional           []client.DocumentFile
	textSize, unpacked int64
}

var (
	driveLetter = regexp.MustCompile(`^[A-Za-z]:`)
	licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying)(\.|$)`)
)

// cleanName normalizes a path to forward slashes. It refuses a path that is invalid or leaves the bundle.
func cleanName(raw string) (string, error) {
	name := strings.ReplaceAll(raw, `\`, "/")
	switch {
	case len(name) > maxPathLength:
		return "", errs.Refuse(errs.ErrTooLarge, "the path %.60q… is over the limit of %d bytes", raw, maxPathLength)
	case !utf8.ValidString(name):
		return "", errs.Refuse(errs.ErrInvalid, "the name %q is not UTF-8: it may be in GBK or another encoding; rename the file, or unpack the zip and give its folder", raw)
	case name == "" || strings.ContainsFunc(name, unicode.IsControl):
		return "", errs.Refuse(errs.ErrInvalid, "%q cannot name a file of a document; rename it", raw)
	case name[0] == '/' || driveLetter.MatchString(name) || slices.Contains(strings.Split(name, "/"), ".."):
		return "", errs.Refuse(errs.ErrInvalid, "the path %q leaves the bundle; pack only files from inside its folder", raw)
	}
	return path.Clean(name), nil
}

// exclude reports whether a path is left out of the document, and if so records it in LeftOut with the reason.
func (b *builder) exclude(name string) bool {
	elements := strings.Split(name, "/")
	for i, element := range elements {
		var reason string
		switch {
		case element != "." && strings.HasPrefix(element, "."), element == "__MACOSX":
			reason = "it is hidden"
		case element == "node_modules":
			reason = "it holds installed packages"
		case i == len(elements)-1 && licenceName.MatchString(element):
			reason = "it is a licence"
		default:
			continue
		}
		b.LeftOut = append(b.LeftOut, client.LeftOutFile{Name: path.Join(elements[:i+1]...), Reason: reason})
		return true
	}
	return false
}

// add decodes a file and adds it to the document. A file that cannot be decoded is left out, unless it is
// required or has the extension of a text document.
func (b *builder) add(name string, data []byte, required bool) error {
	text, err := decodeText(data)
	switch {
	case err != nil && !required && !hasExtension(name, proseExtensions):
		b.LeftOut = append(b.LeftOut, client.LeftOutFile{Name: name, Reason: "it is not UTF-8 text"})
		return nil
	case err != nil:
		return errs.Refuse(errs.ErrInvalid, "%s cannot be read: %v", name, err)
	case !required && !hasExtension(name, proseExtensions):
		b.optional = append(b.optional, client.DocumentFile{Name: name, Text: text})
		return nil
	}
	b.textSize += int64(len(text))
	if b.textSize > MaxText {
		return errs.Refuse(errs.ErrTooLarge, "with %s the document's text is over the limit of %d KiB; take out what the procedure does not need", name, MaxText>>10)
	}
	b.Files = append(b.Files, client.DocumentFile{Name: name, Text: text})
	return nil
}

// build sorts the files and returns the document. Errors refer to the document by label.
func (b *builder) build(label string) (*Document, error) {
	b.addOptional()
	if !slices.ContainsFunc(b.Files, func(f client.DocumentFile) bool { return strings.TrimSpace(f.Text) != "" }) {
		return nil, errs.Refuse(errs.ErrInvalid, "%s holds no text", label)
	}
	b.dropCommonFolders()
	slices.SortFunc(b.Files, func(x, y client.DocumentFile) int {
		return cmp.Or(cmp.Compare(rank(x.Name), rank(y.Name)), cmp.Compare(x.Name, y.Name))
	})
	for i, file := range b.Files[1:] {
		if file.Name == b.Files[i].Name {
			return nil, errs.Refuse(errs.ErrInvalid, "%s has two files named %s", label, file.Name)
		}
	}
	slices.SortFunc(b.LeftOut, func(x, y client.LeftOutFile) int { return cmp.Compare(x.Name, y.Name) })
	b.LeftOut = slices.Compact(b.LeftOut)
	return &b.Document, nil
}

// dropCommonFolders removes the leading folders that all files share, so a folder and its zip give equal names.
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

// rank orders files: SKILL.md is first, and a folder's own files come before the files in its subfolders.
func rank(name string) int {
	if strings.EqualFold(name, "SKILL.md") {
		return -1
	}
	return strings.Count(name, "/")
}

func tooManyEntries(label string) error {
	return errs.Refuse(errs.ErrTooLarge, "%s has more than the limit of %d files and folders; take out what the procedure does not need", label, MaxEntries)
}
