package qc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Names in the results folder.
const (
	// ReportFile is the human-readable report.
	ReportFile  = "report.md"
	reportJSON  = "report.json"
	casesFolder = "cases"
	// markerFile shows that Errand wrote the other files, and may replace them.
	markerFile = ".errand-qc"
)

// A resultsDir is the path of the results folder. Its methods take slash-separated names.
type resultsDir string

// clear removes earlier results. It refuses to remove files that Errand did not write.
func (r resultsDir) clear() error {
	_, markerErr := os.Lstat(r.path(markerFile))
	for _, name := range []string{reportJSON, ReportFile, casesFolder} {
		if _, statErr := os.Lstat(r.path(name)); statErr != nil {
			continue
		}
		if markerErr != nil {
			return fmt.Errorf("%s was not written by errand qc, and would be replaced; choose another folder with --out", r.path(name))
		}
		if err := os.RemoveAll(r.path(name)); err != nil {
			return fmt.Errorf("remove the earlier results: %w", err)
		}
	}
	return r.write(markerFile, []byte("Each errand qc run replaces the report and the cases in this folder.\n"))
}

func (r resultsDir) path(name string) string {
	return filepath.Join(string(r), filepath.FromSlash(name))
}

func (r resultsDir) write(name string, content []byte) error {
	err := os.MkdirAll(filepath.Dir(r.path(name)), 0o755)
	if err == nil {
		err = os.WriteFile(r.path(name), content, 0o644)
	}
	if err != nil {
		return fmt.Errorf("write the results: %w", err)
	}
	return nil
}

func (r resultsDir) writeJSON(name string, value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return errors.Join(encoder.Encode(value), r.write(name, text.Bytes()))
}
