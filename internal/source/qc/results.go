package qc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// What a folder of results holds.
const (
	// ReportFile is the report for people.
	ReportFile  = "report.md"
	reportJSON  = "report.json"
	casesFolder = "cases"
	// markFile says that the others are Errand's to replace.
	markFile = ".errand-qc"
)

// results is the folder that a trial writes to. Names within it are written with slashes.
type results string

// clear removes an earlier trial's results, and nothing of anyone else's.
func (r results) clear() error {
	_, unmarked := os.Lstat(r.path(markFile))
	for _, name := range []string{reportJSON, ReportFile, casesFolder} {
		if _, absent := os.Lstat(r.path(name)); absent != nil {
			continue
		}
		if unmarked != nil {
			return fmt.Errorf("%s was not written by errand qc, and would be replaced; choose another folder with --out", r.path(name))
		}
		if err := os.RemoveAll(r.path(name)); err != nil {
			return fmt.Errorf("remove the earlier results: %w", err)
		}
	}
	return r.write(markFile, []byte("Each errand qc run replaces the report and the cases in this folder.\n"))
}

func (r results) path(name string) string { return filepath.Join(string(r), filepath.FromSlash(name)) }

func (r results) write(name string, content []byte) error {
	err := os.MkdirAll(filepath.Dir(r.path(name)), 0o755)
	if err == nil {
		err = os.WriteFile(r.path(name), content, 0o644)
	}
	if err != nil {
		return fmt.Errorf("write the results: %w", err)
	}
	return nil
}

func (r results) writeJSON(name string, value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return errors.Join(encoder.Encode(value), r.write(name, text.Bytes()))
}
