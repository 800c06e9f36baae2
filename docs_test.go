package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	// sourcePath matches a file, a file pattern or a folder, such as `app/kinds.go` or `engine/policy/`.
	sourcePath = regexp.MustCompile("`([a-z][a-z0-9_/]*/(?:[a-z_*]+\\.go)?)`")
)

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		t.Errorf("no file matches %s: %v", pattern, err)
	}
	return files
}

// readProse returns a Markdown file without its code blocks.
func readProse(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}

// hasAnchor reports whether GitHub gives this anchor to one of the page's headings.
func hasAnchor(prose, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestDocLinksResolve(t *testing.T) {
	for _, page := range append(glob(t, "docs/*/*.md"), "README.md", "CHANGELOG.md", "docs/README.md") {
		for _, match := range linkTarget.FindAllStringSubmatch(readProse(t, page), -1) {
			link := match[1]
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link)
			} else if anchor != "" && !hasAnchor(readProse(t, target), anchor) {
				t.Errorf("%s links to %s, which is not a heading", page, link)
			}
		}
	}
}

func TestIndexListsEveryPage(t *testing.T) {
	index := readProse(t, "docs/README.md")
	for _, page := range glob(t, "docs/*/*.md") {
		if !strings.Contains(index, "("+strings.TrimPrefix(filepath.ToSlash(page), "docs/")+")") {
			t.Errorf("docs/README.md does not link to %s", page)
		}
	}
}

func TestDevelopmentPageNamesExistingPaths(t *testing.T) {
	paths := sourcePath.FindAllStringSubmatch(readProse(t, "docs/reference/development.md"), -1)
	if len(paths) == 0 {
		t.Fatal("the page names no paths")
	}
	for _, match := range paths {
		glob(t, filepath.Join("internal", match[1]))
	}
}
