package acp

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestParsePatch(t *testing.T) {
	t.Parallel()
	for patch, want := range map[string]string{
		"--- x\n+++ x\n@@ -1,2 +1,2 @@\n a\n--- b\n+++ c\n@@ -9 +9 @@\n-d\n\\ No newline at end of file\n+e\n\nforce: true": `w/x "a\n-- b\n" "a\n++ c\n"; w/x "d" "e\n"; force: true`,
		"diff --git x\n--- /dev/null\n+++ \"b/\\344\\270\\255\"\n@@ -0,0 +1,9 @@\n+a\n…\n":                                  `w/中 new "a\n"; diff --git x` + "\n…",
		"diff --git x\n--- a/b c\t\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n":                                                     `w/b c "a\n" ""; diff --git x`,
		"--- empty\n+++ empty\n": "--- empty\n+++ empty",
	} {
		diffs, rest := parsePatch(patch, "w")
		var parts []string
		for _, diff := range diffs {
			before := "new"
			if diff.OldText != nil {
				before = fmt.Sprintf("%q", *diff.OldText)
			}
			parts = append(parts, fmt.Sprintf("%s %s %q", filepath.ToSlash(diff.Path), before, *diff.NewText))
		}
		if got := strings.Join(append(parts, rest), "; "); got != want {
			t.Errorf("%q: got %s, want %s", patch, got, want)
		}
	}
}
