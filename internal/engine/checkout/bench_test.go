//go:build linux

package checkout

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkLargeRepository compares Errand with plain git on 20,000 files in 1,000 folders. It alternates the two,
// and reports medians.
func BenchmarkLargeRepository(b *testing.B) {
	f := newFixture(b, "")
	for i := range 20_000 {
		file := filepath.Join(f.repo, fmt.Sprint("p", i%20), fmt.Sprint("q", i%1000), fmt.Sprintf("f%d.go", i))
		_ = os.MkdirAll(filepath.Dir(file), 0o700)
		_ = os.WriteFile(file, []byte(strings.Repeat(fmt.Sprintf("line of file %d\n", i), 100)), 0o600)
	}
	f.sh(f.repo, "git add -A; git -c gc.auto=0 commit -qm first; git gc -q")
	f.project.Base = "main"
	u, _ := f.turn("first", "true") // this makes the source

	compare := func(b *testing.B, prepare, ours func(), git func() *exec.Cmd) {
		var own, plain []time.Duration
		timed := func(do func()) time.Duration {
			start := time.Now()
			do()
			return time.Since(start)
		}
		for b.Loop() {
			prepare()
			own = append(own, timed(ours))
			plain = append(plain, timed(func() { must(git().Output()) }))
		}
		median := func(all []time.Duration) float64 {
			return slices.Sorted(slices.Values(all))[len(all)/2].Seconds() * 1000
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(median(own), "errand-ms")
		b.ReportMetric(median(plain), "git-ms")
		b.ReportMetric(median(own)/median(plain), "ratio")
	}
	b.Run("new checkout against git clone", func(b *testing.B) {
		compare(b, func() {}, func() { f.begin(fmt.Sprint(f.runs.Load())).Leave() }, func() *exec.Cmd {
			return exec.Command("git", "clone", "-q", f.repo, f.TempDir())
		})
	})
	b.Run("recording a change against git status", func(b *testing.B) {
		f.sh(u.Dir, "git status") // git refreshes its index once
		compare(b, func() {
			u = f.begin("first")
			f.sh(u.Dir, "date +%N | tee -a p1/q1/f1.go p2/q2/f2.go >new$(date +%N)")
		}, func() {
			if result := must(u.End(b.Context(), 64<<10, true)); len(result.Files) != 3 {
				b.Fatal(result)
			}
		}, func() *exec.Cmd { return exec.Command("git", "-C", u.Dir, "status") })
	})
}
