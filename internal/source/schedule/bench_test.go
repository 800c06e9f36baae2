//go:build unix

package schedule_test

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/core/domain"
	"errand/internal/storage/store"
)

const crowd, together = 10_000, 100

// crowded starts a world on the real clock, with a crowd of stored schedules. The first few fall due
// each second, and the others half a day from now.
func crowded(b *testing.B, busy int, play script) *world {
	w := newWorld(b, fmt.Sprintf("zone: UTC\nagents: {coder: {kind: scripted, max_turns: %d}}", 10*together))
	w.agent.play.Store(&play)
	now, rows := time.Now(), make([]domain.Schedule, crowd)
	for i := range rows {
		spec := hourly("a")
		if spec.Agent, spec.Cron = "coder", "* * * * * *"; i >= busy {
			spec.Cron = fmt.Sprintf("%d %d * * *", i%60, (now.UTC().Hour()+12)%24)
		}
		rows[i] = domain.Schedule{Name: fmt.Sprint("s", i), ScheduleDefinition: domain.ScheduleDefinition{Spec: &spec}}
	}
	ledger, err := store.Open(w.data)
	must(b, err)
	must(b, ledger.Schedules.Save(rows))
	must(b, ledger.Close())
	w.boot()
	w.view("s0") // returns once they are loaded
	return w
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkIdle takes a second for each iteration. The scheduler looks at the clock every fifteen.
func BenchmarkIdle(b *testing.B) {
	crowded(b, 0, nil)
	debug.FreeOSMemory() // what the start has left for the runtime to do
	before := cpuTime(b)
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(100*(cpuTime(b)-before).Seconds()/b.Elapsed().Seconds(), "cpu-%")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkLateness takes a second for each iteration. A tick's lateness runs to when its agent is
// prompted, which is just after the commit of its run. Unless no tick is unstarted, the figures flatter.
func BenchmarkLateness(b *testing.B) {
	type start struct {
		run string
		at  time.Time
	}
	starts := make(chan start, 100*together)
	w := crowded(b, together, func(_ context.Context, turn agent.Turn, host agent.Host) error {
		const idLength = 16
		starts <- start{turn.Key[:idLength], time.Now()}
		host.Observe(agent.Text("done"))
		return nil
	})
	loaded, before, prompted := time.Now(), cpuTime(b), map[string]time.Time{}
	for b.Loop() {
		for range together {
			s := <-starts
			prompted[s.run] = s.at
		}
	}
	b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
	var late []time.Duration
	var unstarted float64
	for i := range together {
		for _, tick := range w.ticks(fmt.Sprint("s", i)) {
			if tick.Run == "" && tick.At.After(loaded) {
				unstarted++
			}
			if at, seen := prompted[tick.Run]; seen && tick.At.After(loaded) {
				late = append(late, at.Sub(tick.At))
			}
		}
	}
	if slices.Sort(late); len(late) == 0 {
		b.Skip("needs more iterations")
	}
	b.ReportMetric(unstarted, "unstarted")
	for unit, share := range map[string]int{"p50-ms": 50, "p99-ms": 99, "max-ms": 100} {
		b.ReportMetric(late[(len(late)*share+99)/100-1].Seconds()*1000, unit)
	}
	b.ReportMetric(0, "ns/op")
}
