package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers lists the folders of internal from the top down. A package imports only from its own
// layer and from the layers below it.
var layers = []string{"cli", "app", "server", "source", "engine", "storage", "client", "agent", "channel", "host", "core", "config", "text"}

// vendors may be named only in their adapters, in app and in presets.
var vendors = regexp.MustCompile(`(?i)wecom|dingtalk|telegram|feishu|slack|discord|hermes|opencode|gemini|codex|claude|qwen|openai\b`)

// impure matches what the state machine may not use: I/O, the clock, randomness and goroutines.
var impure = regexp.MustCompile(`"(os|io|net|log|sync|context|math/rand|crypto/rand|database)["/]|time\.(Now|Since|Until|After|Sleep|New|Tick)\w*\(|\n\s*go `)

type sourceFile struct {
	name, pkg, text string
	imports         []string
}

// sourceFiles returns the files that go into the binary.
func sourceFiles(t *testing.T) (files []sourceFile) {
	t.Helper()
	err := fs.WalkDir(os.DirFS("internal"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (strings.HasSuffix(name, "test") || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := os.ReadFile(filepath.Join("internal", name))
		if err != nil {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			return err
		}
		file := sourceFile{name: name, pkg: path.Dir(name), text: string(text)}
		for _, spec := range parsed.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if own, ok := strings.CutPrefix(imported, "errand/internal/"); ok {
				file.imports = append(file.imports, own)
			}
		}
		files = append(files, file)
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

// layer returns the index of a package's layer, or -1.
func layer(pkg string) int {
	folder, _, _ := strings.Cut(pkg, "/")
	return slices.Index(layers, folder)
}

func isAdapter(pkg string) bool {
	return strings.HasPrefix(pkg, "agent/") || strings.HasPrefix(pkg, "channel/")
}

func TestImportsPointDown(t *testing.T) {
	for _, file := range sourceFiles(t) {
		if layer(file.pkg) < 0 {
			t.Errorf("%s is in no layer", file.name)
		}
		for _, imported := range file.imports {
			switch {
			case layer(imported) < layer(file.pkg):
				t.Errorf("%s must not import %s, which is in a higher layer", file.name, imported)
			case isAdapter(imported) && file.pkg != "app" && layer(imported) != layer(file.pkg):
				t.Errorf("%s imports the adapter %s, which only app may do", file.name, imported)
			case isAdapter(file.pkg) && (imported == "core/run" || imported == "core/flow"):
				t.Errorf("%s is an adapter, and must not import %s", file.name, imported)
			case file.pkg == "cli" && (imported == "storage/store" || imported == "core/run"):
				t.Errorf("%s must use the API, and not %s", file.name, imported)
			}
		}
	}
}

func TestVendorsStayInTheirAdapters(t *testing.T) {
	for _, file := range sourceFiles(t) {
		if isAdapter(file.pkg) || file.pkg == "app" {
			continue
		}
		for _, name := range vendors.FindAllString(file.text, -1) {
			// server/openaiapi serves OpenAI's protocol, so it may name that vendor, but no other.
			if file.pkg != "server/openaiapi" || !strings.EqualFold(name, "openai") {
				t.Errorf("%s names %s", file.name, name)
			}
		}
	}
}

func TestTheCoreIsPure(t *testing.T) {
	for _, file := range sourceFiles(t) {
		if use := impure.FindString(file.text); use != "" && (file.pkg == "core/run" || file.pkg == "core/identity") {
			t.Errorf("%s has %q", file.name, use)
		}
	}
}
