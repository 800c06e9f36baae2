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

	"errand/internal/client"
	"errand/internal/text/decode"
)

// Limits on the evidence of one case.
const (
	// MaxFiles counts folders too.
	MaxFiles = 1000
	// MaxFileSize and MaxEvidenceSize are in bytes.
	MaxFileSize     = 64 << 20
	MaxEvidenceSize = 256 << 20
)

// Evidence describes one file in the results.
type Evidence struct {
	// ID is the required_evidence item that the file's name matches, or else the file's name.
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Source is the file's path within the results folder. Scope is the id of its case.
	Source string `json:"source"`
	Scope  string `json:"scope"`
	// Redaction says whether the file was searched for secrets, and whether any were masked.
	Redaction string `json:"redaction"`
	Size      int    `json:"size"`
	SHA256    string `json:"sha256"`
}

// A collector gathers the evidence of one case.
type dossier struct {
	*Trial
	Case
	folder   string
	exhibits []exhibit
	// found holds the required evidence that exists. problems lists the reasons why evidence was rejected.
	proved  map[string]bool
	refused []string
}

// A rawEvidence is an evidence file before redaction. Its name is its path in the case's folder.
type exhibit struct{ id, kind, name, content string }

// text decodes the content. Windows PowerShell writes UTF-16, in which no secret would be found otherwise.
func (e exhibit) text() string { return decode.Output([]byte(e.content)) }

func (d *dossier) takeLog(step client.Step) {
	var stdout string
	_ = json.Unmarshal(step.Output, &stdout) // The output is null if the command never started.
	exit := "none"
	if step.ExitCode != nil {
		exit = fmt.Sprint(*step.ExitCode)
	}
	log := fmt.Sprintf("command: %q\nfolder: %s\nexit code: %s\n\n--- standard output\n%s\n\n--- standard error\n%s\n",
		d.Command, d.plan.Dir, exit, stdout, step.Stderr)
	d.exhibits = append(d.exhibits, exhibit{"command", "command-log", "command.log", log})
}

// collectFiles reads the regular files that the command left. It does not follow links, because a link could
// publish any file on the machine.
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
	// The callback records each error as a problem.
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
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

// redactor returns a function that masks secrets. For a chat transcript, the function also replaces people's
// ids.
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

// writeEvidence redacts each evidence file and writes it to the results folder.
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

// requiredName returns the required_evidence item that a file's name matches, with or without an extension. A
// file counts for only one item: the longest match.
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
