package qc

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"errand/internal/client"
)

// The limits of what one case may leave.
const (
	// MaxFiles counts folders too.
	MaxFiles = 1000
	// MaxFileSize and MaxEvidenceSize are in bytes.
	MaxFileSize     = 64 << 20
	MaxEvidenceSize = 256 << 20
)

// Evidence describes one file in the results.
type Evidence struct {
	// ID is the item of required_evidence that the file is named for, or else the file's name.
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Source is the file's path within the results, and Scope is its case.
	Source string `json:"source"`
	Scope  string `json:"scope"`
	// Redaction says what masking did to it.
	Redaction string `json:"redaction"`
	Size      int    `json:"size"`
	SHA256    string `json:"sha256"`
}

// A dossier gathers the evidence of one case.
type dossier struct {
	*Trial
	Case
	folder   string
	exhibits []exhibit
	// proved has the required evidence that was found, and refused says what could not be taken.
	proved  map[string]bool
	refused []string
}

// An exhibit is evidence before it is redacted. Its name is its path in the case's folder.
type exhibit struct{ id, kind, name, content string }

// text is the content, in UTF-8 if it was in UTF-16: Windows PowerShell writes that, and no secret
// would be seen in it.
func (e exhibit) text() string {
	if !strings.HasPrefix(e.content, "\xff\xfe") && !strings.HasPrefix(e.content, "\xfe\xff") {
		return e.content
	}
	text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().String(e.content) // it replaces what it cannot read
	return text
}

func (d *dossier) takeLog(step client.Step) {
	var stdout string
	_ = json.Unmarshal(step.Output, &stdout) // null, if it never started
	exit := "none"
	if step.ExitCode != nil {
		exit = fmt.Sprint(*step.ExitCode)
	}
	log := fmt.Sprintf("command: %q\nfolder: %s\nexit code: %s\n\n--- standard output\n%s\n\n--- standard error\n%s\n",
		d.Command, d.plan.Dir, exit, stdout, step.Stderr)
	d.exhibits = append(d.exhibits, exhibit{"command", "command-log", "command.log", log})
}

// takeFiles reads the regular files that the command left. It follows no link, since that could
// publish any file of the machine.
func (d *dossier) takeFiles() {
	dir := filepath.Join(d.raw, d.folder)
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		d.refuse("%s is no longer a folder", evidenceVariable)
		return
	}
	files, count, size, kind := os.DirFS(dir), 0, 0, "test-report"
	if d.Surface != "" {
		kind = "surface-artifact"
	}
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error { // each error is a refusal
		if count > MaxFiles {
			d.refuse("it left over %d files, the limit; pack them", MaxFiles)
			return fs.SkipAll
		}
		count++
		content, required := "", d.requiredBy(name)
		switch {
		case err != nil:
		case entry.Type().IsRegular():
			content, err = readUpTo(files, name, MaxFileSize)
		case required != "" && !entry.IsDir():
			err = errors.New("it is a link or a device; copy the file itself")
		default:
			return nil
		}
		if err != nil {
			d.refuse("%s: %v", name, err)
			return nil
		}
		if size += len(content); size > MaxEvidenceSize {
			d.refuse("its files come to over %d MiB, the limit", MaxEvidenceSize>>20)
			return fs.SkipAll
		}
		if content != "" {
			d.proved[required] = true
		}
		d.exhibits = append(d.exhibits, exhibit{cmp.Or(required, name), kind, path.Join("evidence", name), content})
		return nil
	})
}

// redactor returns what hides this case's secrets, and in a chat's transcript its people too.
func (d *dossier) redactor() func(string) string {
	if d.Surface != "channel-ui" {
		return d.mask
	}
	people := aliases{}
	for _, e := range d.exhibits {
		if text := e.text(); !isBinary(text) {
			people.learn(text)
		}
	}
	return func(text string) string {
		if text = d.mask(text); isBinary(text) {
			return text
		}
		return people.replace(text)
	}
}

func isBinary(text string) bool { return strings.ContainsRune(text, 0) }

// publish writes each exhibit to the results.
func (d *dossier) publish(redact func(string) string) ([]Evidence, error) {
	all, names := []Evidence{}, taken{}
	for _, e := range d.exhibits {
		text, redaction := e.text(), "searched; nothing found"
		if redacted := redact(text); redacted != text {
			e.content, redaction = redacted, "masked"
		} else if isBinary(text) {
			redaction = "not text; what it shows or packs was not searched"
		}
		source := path.Join(casesFolder, d.folder, names.claim(redact(e.name), "-"))
		content := []byte(e.content)
		if err := d.out.write(source, content); err != nil {
			return nil, err
		}
		all = append(all, Evidence{
			ID: redact(e.id), Kind: e.kind, Source: source, Scope: d.ID, Redaction: redaction,
			Size: len(content), SHA256: fmt.Sprintf("%x", sha256.Sum256(content)),
		})
	}
	return all, nil
}

func (d *dossier) refuse(format string, args ...any) {
	d.refused = append(d.refused, fmt.Sprintf(format, args...))
}

// requiredBy returns the required evidence that a file is named for, with or without an extension.
// One file proves one item, which is the longest that fits.
func (d *dossier) requiredBy(file string) (required string) {
	for _, name := range d.Evidence {
		rest, fits := strings.CutPrefix(file, name)
		if fits && len(name) > len(required) && (rest == "" || rest[0] == '.' && !strings.Contains(rest, "/")) {
			required = name
		}
	}
	return required
}

func readUpTo(files fs.FS, name string, most int) (string, error) {
	file, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(most)+1))
	if len(content) > most {
		return "", fmt.Errorf("it is over the limit of %d MiB", most>>20)
	}
	return string(content), err
}
