//go:build unix

package runner

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"errand/internal/core/run"
)

func chainFlow(steps int) string {
	var source strings.Builder
	source.WriteString("steps:\n  - {id: s0, set: 0}\n")
	for i := 1; i < steps; i++ {
		fmt.Fprintf(&source, "  - {id: s%d, set: \"{{ steps.s%d.output + 1 }}\"}\n", i, i-1)
	}
	return source.String()
}

// rawCommitRate measures how many one-row transactions SQLite commits to this disk per second.
func rawCommitRate(b *testing.B) float64 {
	db, err := sql.Open("sqlite", filepath.Join(b.TempDir(), "raw.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	must(b, err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE t (value TEXT)`)
	must(b, err)
	const commits = 2000
	began := time.Now()
	for range commits {
		_, err = db.Exec(`INSERT INTO t VALUES (?)`, strings.Repeat("x", 200))
		must(b, err)
	}
	return commits / time.Since(began).Seconds()
}

// BenchmarkSteps runs chains of set steps, and compares them with the rate of bare commits.
func BenchmarkSteps(b *testing.B) {
	for _, shape := range []struct{ runs, steps int }{{1, 100}, {200, 10}} {
		b.Run(fmt.Sprintf("%dx%d", shape.runs, shape.steps), func(b *testing.B) {
			f, raw := newFixture(b, b.TempDir(), nil), rawCommitRate(b)
			request, ids := f.flowRequest(chainFlow(shape.steps)), make([]string, shape.runs)
			for b.Loop() {
				inParallel(shape.runs, func(i int) { ids[i] = f.submit(request) })
				for _, id := range ids {
					f.expect(id, run.Succeeded, fmt.Sprint(shape.steps-1))
				}
			}
			rate := float64(b.N*shape.runs*shape.steps) / b.Elapsed().Seconds()
			b.ReportMetric(rate, "steps/s")
			b.ReportMetric(raw, "raw_commits/s")
			b.ReportMetric(rate/raw, "x_raw")
		})
	}
}

func BenchmarkFor(b *testing.B) {
	for _, items := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(items), func(b *testing.B) {
			f := newFixture(b, b.TempDir(), nil)
			request := f.flowRequest(fmt.Sprintf(`
steps: [{id: each, for: 1..%d, steps: [{id: s, set: "{{ item * 2 }}"}]}]
output: "{{ len(steps.each.output) }}"`, items))
			for b.Loop() {
				f.expect(f.submit(request), run.Succeeded, fmt.Sprint(items))
			}
		})
	}
}

// BenchmarkWaiting measures the idle cost of 5,000 runs that wait for a person.
func BenchmarkWaiting(b *testing.B) {
	f := newFixture(b, b.TempDir(), nil)
	request := f.flowRequest(`steps: [{id: gate, approve: "Go?"}]`)
	goroutines, heap := runtime.NumGoroutine(), liveHeap()
	inParallel(5000, func(int) { f.submit(request) })
	heap = liveHeap() - heap
	time.Sleep(3 * time.Second) // for the runtime to give back memory
	used := cpuTime(b)
	for b.Loop() {
		time.Sleep(5 * time.Second)
	}
	b.ReportMetric(100*(cpuTime(b)-used).Seconds()/b.Elapsed().Seconds(), "cpu_%")
	b.ReportMetric(float64(runtime.NumGoroutine()-goroutines), "goroutines")
	b.ReportMetric(heap/(1<<20), "heap_MiB")
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
