package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// omittedCount matches a range in a hunk header that leaves out its line count, which is then 1.
var omittedCount = regexp.MustCompile(`([-+]\d+) `)

// patch applies a unified diff. It fails the test if a hunk header or a context line is wrong.
func patch(t rapid.TB, text, diff string) string {
	old := slices.Collect(strings.Lines(text))
	var patched []string
	at := 0
	for _, hunk := range strings.Split(diff, "\n@@ ")[1:] {
		var oldStart, oldCount, newStart, newCount int
		header, body, _ := strings.Cut(hunk, "\n")
		header = omittedCount.ReplaceAllString(header, "$1,1 ")
		if _, err := fmt.Sscanf(header, "-%d,%d +%d,%d @@", &oldStart, &oldCount, &newStart, &newCount); err != nil {
			t.Fatal(err)
		}
		oldStart, newStart = oldStart-min(1, oldCount), newStart-min(1, newCount)
		patched, at = append(patched, old[at:oldStart]...), oldStart
		body = strings.ReplaceAll(strings.TrimSuffix(body, "\n")+"\n", "\n\\ No newline at end of file\n", "\x00\n")
		for line := range strings.Lines(body) {
			content := strings.TrimSuffix(line[1:], "\x00\n")
			if line[0] != '-' {
				patched = append(patched, content)
			}
			if line[0] != '+' {
				at++
				if old[at-1] != content {
					t.Fatalf("line %d is not %q:\n%s", at, content, diff)
				}
			}
		}
		if at != oldStart+oldCount || len(patched) != newStart+newCount {
			t.Fatalf("the header %s is wrong:\n%s", header, diff)
		}
	}
	return strings.Join(append(patched, old[at:]...), "")
}

func TestDiffAppliesToTheOldText(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "b\n", "\n", "-c", strings.Repeat("same\n", 7)}), 0, 12)
	rapid.Check(t, func(t *rapid.T) {
		before, after := strings.Join(lines.Draw(t, "before"), ""), strings.Join(lines.Draw(t, "after"), "")
		if got := patch(t, before, unifiedDiff("f", before, after)); got != after {
			t.Fatalf("got %q", got)
		}
	})
	before, after := strings.Repeat("a\n", 1000), strings.Repeat("b\n", 1000)
	if patch(t, before, unifiedDiff("f", before, after)) != after {
		t.Error("the diff of two long, unrelated texts is wrong")
	}
	want := "--- a/f\n+++ b/f\n@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+five\n 6\n 7\n 8\n"
	if got := unifiedDiff("f", "1\n2\n3\n4\n5\n6\n7\n8\n9\n", "1\n2\n3\n4\nfive\n6\n7\n8\n9\n"); got != want {
		t.Errorf("got:\n%s", got)
	}
}
