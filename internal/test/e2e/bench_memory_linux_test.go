package e2e

import (
	"flag"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
)

var memoryTurns = flag.Int("turns", 100_000, "how many turns BenchmarkMemory plays")

// BenchmarkMemory reports the server's memory ten times during a long series of turns. New chats keep
// arriving, so memory that is kept for each chat or for each turn shows as growth.
func BenchmarkMemory(b *testing.B) {
	const atOnce, turnsEach, readings = 20, 10, 10
	// The default keep_alive is longer than the benchmark. The short value shows a server whose idle agents
	// have started to expire.
	for _, keepAlive := range []string{"30m", "5s"} {
		b.Run("keep_alive="+keepAlive, func(b *testing.B) {
			for b.Loop() {
				f := newBenchFixture(b, botConfig(acpEntry("keep_alive: "+keepAlive)), "bot")
				srv := f.serveHealthy()
				chats := *memoryTurns / turnsEach / readings
				var resident, heap []string
				for reading := range readings {
					var taken atomic.Int64
					var people sync.WaitGroup
					for range atOnce {
						people.Go(func() {
							for chat := int(taken.Add(1)); chat <= chats; chat = int(taken.Add(1)) {
								for range turnsEach {
									f.timeAnswer(storedPerson(reading*chats+chat), benchText, benchText)
								}
							}
						})
					}
					people.Wait()
					if b.Failed() {
						return
					}
					resident = append(resident, fmt.Sprintf("%.1f", srv.residentBytes()/(1<<20)))
					heap = append(heap, fmt.Sprintf("%.1f", srv.metric("go_gc_heap_live_bytes")/(1<<20)))
				}
				b.Logf("MB after every %d turns\nresident:  %s\nlive heap: %s", chats*turnsEach, resident, heap)
				b.ReportMetric(srv.residentBytes()/(1<<20), "resident-MB")
				b.ReportMetric(srv.metric("go_goroutines"), "goroutines")
				srv.terminate()
			}
		})
	}
}

func (s *server) residentBytes() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	check(s.t, err)
	return s.numberAfter(string(status), "\nVmRSS:") * 1024
}

// metric returns the value of a metric that has no labels.
