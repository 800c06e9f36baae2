package document

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"errand/internal/core/errs"
	"errand/internal/text/decode"
)

// Read reads a text file, a folder or a zip.
func Read(path string) (*Document, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return readFolder(path)
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxBundle+1))
	if err != nil {
		return nil, err
	}
	name := filepath.Base(path)
	if len(data) > MaxBundle {
		return nil, errs.Refuse(errs.ErrTooLarge, "%s is over the limit of %d MiB", name, MaxBundle>>20)
	}
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("PK\x05\x06")) {
		return readZip(name, data)
	}
	var b builder
	if err := b.add(name, data, true); err != nil {
		return nil, err
	}
	return b.build(name)
}

func readFolder(dir string) (*Document, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var b builder
	entries := 0
	err = fs.WalkDir(root.FS(), ".", func(found string, entry fs.DirEntry, err error) error {
		if err != nil || found == "." {
			return err
		}
		entries++
		if entries > MaxEntries {
			return tooManyEntries(dir)
		}
		name, err := cleanName(found)
		if err != nil {
			return err
		}
		if b.exclude(name) {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		info, err := entry.Info()
		if err != nil || info.IsDir() {
			return err
		}
		if err := b.checkFile(name, info.Mode(), uint64(info.Size())); err != nil {
			return err
		}
		return b.readFile(name, func() (io.ReadCloser, error) { return root.Open(found) })
	})
	if err != nil {
		return nil, err
	}
	return b.build(dir)
}

// readZip checks the zip's whole directory against the limits before it decompresses anything. archive/zip
// returns an error for an entry that is larger than the directory says.
func readZip(label string, data []byte) (*Document, error) {
	if bytes.Count(data, []byte("PK\x01\x02")) > MaxEntries { // This signature starts each directory record.
		return nil, tooManyEntries(label)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if archive == nil { // An error that comes with an archive is about unsafe paths, which cleanName refuses.
		return nil, errs.Refuse(errs.ErrInvalid, "%s is damaged (%v); pack it again", label, err)
	}
	var b builder
	var included []*zip.File
	for _, entry := range archive.File {
		name, err := cleanName(entry.Name)
		switch {
		case err != nil:
			return nil, err
		case name == "[Content_Types].xml" || name == "mimetype":
			return nil, errs.Refuse(errs.ErrInvalid, "%s is an office document; save it as plain text or Markdown", label)
		case b.exclude(name) || entry.Mode().IsDir():
			continue
		case entry.Flags&1 != 0:
			return nil, errs.Refuse(errs.ErrInvalid, "%s is encrypted; pack it without a password", name)
		}
		if err := b.checkFile(name, entry.Mode(), entry.UncompressedSize64); err != nil {
			return nil, err
		}
		entry.Name, included = name, append(included, entry)
	}
	for _, entry := range included {
		if err := b.readFile(entry.Name, entry.Open); err != nil {
			return nil, err
		}
	}
	return b.build(label)
}

// checkFile runs before a file is read. It refuses a file that is not regular, or that would exceed MaxBundle.
func (b *builder) checkFile(name string, mode fs.FileMode, size uint64) error {
	b.unpacked += int64(min(size, MaxBundle+1))
	switch {
	case mode&fs.ModeSymlink != 0:
		return errs.Refuse(errs.ErrInvalid, "%s is a link, which could lead out of the bundle; put a copy in its place", name)
	case !mode.IsRegular():
		return errs.Refuse(errs.ErrInvalid, "%s is not an ordinary file; take it out of the bundle", name)
	case b.unpacked > MaxBundle:
		return errs.Refuse(errs.ErrTooLarge, "with %s the bundle is over the limit of %d MiB; take out what the procedure does not need", name, MaxBundle>>20)
	}
	return nil
}

func (b *builder) readFile(name string, open func() (io.ReadCloser, error)) error {
	var data []byte
	file, err := open()
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, MaxBundle))
	}
	if err != nil {
		return errs.Refuse(errs.ErrInvalid, "%s cannot be read: %v", name, err)
	}
	return b.add(name, data, false)
}

// decodeText decodes a file and converts its line endings to LF. An error names the cause and the next step.
func decodeText(data []byte) (string, error) {
	if bytes.HasPrefix(data, []byte("%PDF-")) {
		return "", errors.New("it is a PDF, not text; save it as plain text in UTF-8")
	}
	text, err := decode.File(data)
	if err != nil {
		return "", err
	}
	text = strings.TrimRight(text, "\x1a") // DOS programs end a file with this character.
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if i := strings.IndexFunc(text, isBinary); i >= 0 {
		return "", fmt.Errorf("line %d: control character %U is not text; remove it", strings.Count(text[:i], "\n")+1, text[i])
	}
	return text, nil
}

// isBinary reports whether r is a control character that does not occur in text files.
func isBinary(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\v\f\x1a\x1b", r) }
