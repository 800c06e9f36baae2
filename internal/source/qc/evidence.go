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
type collector struct {
	*Execution
	Case
	folder string
	items  []rawEvidence
	// found holds the required evidence that exists. problems lists the reasons why evidence was rejected.
	found    map[string]bool
	problems []string
}

// A rawEvidence is an evidence file before redaction. Its name is its path in the case's folder.
type rawEvidence struct{ id, kind, name, content string }

// text decodes the content. Windows PowerShell writes UTF-16, in which no secret would be found otherwise.
func (e rawEvidence) text() string { return decode.Output([]byte(e.content)) }

func (c *collector) collectLog(step client.Step) {
	var stdout string
	_ = json.Unmarshal(step.Output, &stdout) // The output is null if the command never started.
	exit := "none"
	if step.ExitCode != nil {
		exit = fmt.Sprint(*step.ExitCode)
	}
	log := fmt.Sprintf("command: %q\nfolder: %s\nexit code: %s\n\n--- standard output\n%s\n\n--- standard error\n%s\n",
		c.Command, c.plan.Dir, exit, stdout, step.Stderr)
	c.items = append(c.items, rawEvidence{"command", "command-log", "command.log", log})
}

// collectFiles reads the regular files that the command left. It does not follow links, because a link could
// publish any file on the machine.
func (c *collector) collectFiles() {
	dir := filepath.Join(c.rawDir, c.folder)
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		c.addProblem("%s is no longer a folder", evidenceEnvVar)
		return
	}
	files, count, size, kind := os.DirFS(dir), 0, 0, "test-report"
	if c.Surface != "" {
		kind = "surface-artifact"
	}
	// The callback records each error as a problem.
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if count > MaxFiles {
			c.addProblem("it left over %d files, the limit; pack them", MaxFiles)
			return fs.SkipAll
		}
		count++
		content, required := "", c.requiredName(name)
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
			c.addProblem("%s: %v", name, err)
			return nil
		}
		if size += len(content); size > MaxEvidenceSize {
			c.addProblem("its files come to over %d MiB, the limit", MaxEvidenceSize>>20)
			return fs.SkipAll
		}
		if content != "" {
			c.found[required] = true
		}
		c.items = append(c.items, rawEvidence{cmp.Or(required, name), kind, path.Join("evidence", name), content})
		return nil
	})
}

// redactor returns a function that masks secrets and, in a chat transcript, replaces people's ids.
func (c *collector) redactor() func(string) string {
	if c.Surface != "channel-ui" {
		return c.mask
	}
	people := aliases{}
	for _, e := range c.items {
		if text := e.text(); !isBinary(text) {
			people.collect(text)
		}
	}
	return func(text string) string {
		if text = c.mask(text); isBinary(text) {
			return text
		}
		return people.replace(text)
	}
}

func isBinary(text string) bool { return strings.ContainsRune(text, 0) }

// writeEvidence redacts each evidence file and writes it to the results folder.
func (c *collector) writeEvidence(redact func(string) string) ([]Evidence, error) {
	all, names := []Evidence{}, nameSet{}
	for _, e := range c.items {
		text, redaction := e.text(), "searched; nothing found"
		if redacted := redact(text); redacted != text {
			e.content, redaction = redacted, "masked"
		} else if isBinary(text) {
			redaction = "not text; what it shows or packs was not searched"
		}
		source := path.Join(casesFolder, c.folder, names.reserve(redact(e.name), "-"))
		content := []byte(e.content)
		if err := c.out.write(source, content); err != nil {
			return nil, err
		}
		all = append(all, Evidence{
			ID: redact(e.id), Kind: e.kind, Source: source, Scope: c.ID, Redaction: redaction,
			Size: len(content), SHA256: fmt.Sprintf("%x", sha256.Sum256(content)),
		})
	}
	return all, nil
}

func (c *collector) addProblem(format string, args ...any) {
	c.problems = append(c.problems, fmt.Sprintf(format, args...))
}

// requiredName returns the required_evidence item that a file's name matches, with or without an extension. A
// file counts for only one item: the longest match.
func (c *collector) requiredName(file string) (required string) {
	for _, name := range c.Evidence {
		rest, matches := strings.CutPrefix(file, name)
		if matches && len(name) > len(required) && (rest == "" || rest[0] == '.' && !strings.Contains(rest, "/")) {
			required = name
		}
	}
	return required
}

func readUpTo(files fs.FS, name string, limit int) (string, error) {
	file, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(content) > limit {
		return "", fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return string(content), err
}
