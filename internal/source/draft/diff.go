package draft

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// contextLines is how many unchanged lines a diff shows around a change.
	contextLines = 3
	// maxDistance bounds the search for the shortest diff, in lines. Past it, a diff is correct but longer.
	maxDistance = 1000
)

// unifiedDiff returns what turns one text into another, which is nothing if they are equal.
func unifiedDiff(file, before, after string) string {
	if before == after {
		return ""
	}
	script := editScript(slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after)))
	isChange := func(line string) bool { return line[0] != ' ' }
	var out strings.Builder
	fmt.Fprintf(&out, "--- a/%s\n+++ b/%[1]s\n", file)
	for oldLine, newLine := 0, 0; ; {
		first := slices.IndexFunc(script, isChange)
		if first < 0 {
			return out.String()
		}
		last := first
		for i := first; i < len(script) && i <= last+2*contextLines+1; i++ {
			if isChange(script[i]) {
				last = i
			}
		}
		from, to := max(0, first-contextLines), min(len(script), last+1+contextLines)
		oldLine, newLine = oldLine+from, newLine+from
		oldRange, newRange := lineRange(&oldLine, script[from:to], '+'), lineRange(&newLine, script[from:to], '-')
		fmt.Fprintf(&out, "@@ -%s +%s @@\n", oldRange, newRange)
		for _, line := range script[from:to] {
			if out.WriteString(line); !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
		script = script[to:]
	}
}

// lineRange returns one side of a hunk's header, and counts its lines as passed.
func lineRange(passed *int, hunk []string, otherSide byte) string {
	start := *passed
	for _, line := range hunk {
		if line[0] != otherSide {
			*passed++
		}
	}
	return fmt.Sprintf("%d,%d", min(start+1, *passed), *passed-start)
}

// editScript returns the lines of both texts, each after a space, - or +.
func editScript(a, b []string) (script []string) {
	reach, i := shortestEdit(a, b)
	if reach == nil {
		script = marked(marked(nil, "+", b), "-", a)
	} else {
		x := len(a)
		for d := len(reach) - 1; d > 0; d-- {
			if reach.removes(d, i) {
				i--
				script = append(marked(script, " ", a[reach[d-1][i]+1:x]), "-"+a[reach[d-1][i]])
			} else {
				script = append(marked(script, " ", a[reach[d-1][i]:x]), "+"+b[reach[d-1][i]+d-1-2*i])
			}
			x = reach[d-1][i]
		}
		script = marked(script, " ", a[:x])
	}
	slices.Reverse(script)
	return script
}

// In reaches, [d][i] is how far into the old text one gets with d edits, of which i are removals.
type reaches [][]int

// removes reports whether the last of those edits is a removal.
func (r reaches) removes(d, i int) bool { return i == d || i > 0 && r[d-1][i-1] >= r[d-1][i] }

// shortestEdit is Myers' algorithm. It returns nil if the texts are further apart than maxDistance.
func shortestEdit(a, b []string) (reach reaches, removals int) {
	for d := range maxDistance + 1 {
		reach = append(reach, make([]int, d+1))
		for i := range d + 1 {
			x := 0
			if d > 0 && reach.removes(d, i) {
				x = reach[d-1][i-1] + 1
			} else if d > 0 {
				x = reach[d-1][i]
			}
			y := x + d - 2*i
			for x < len(a) && y < len(b) && a[x] == b[y] {
				x, y = x+1, y+1
			}
			if reach[d][i] = x; x == len(a) && y == len(b) {
				return reach, i
			}
		}
	}
	return nil, 0
}

// marked appends lines, last first, each after a mark.
func marked(script []string, mark string, lines []string) []string {
	for _, line := range slices.Backward(lines) {
		script = append(script, mark+line)
	}
	return script
}
