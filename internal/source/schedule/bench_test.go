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

	"golang.org/x/sync/errgroup"

	"errand/internal/agent"

	"errand/internal/core/domain"
	"errand/internal/storage/store"
)

const scheduleCount, busyCount = 10_000, 100

// startWithManySchedules starts a fixture on the real clock, with scheduleCount stored schedules. The first
// busy schedules are due every second, and the others in half a day.
func startWithManySchedules(b *testing.B, busy int, override script) *fixture {
	f := newFixture(b, fmt.Sprintf("zone: UTC\nagents: {coder: {kind: scripted, max_turns: %d}}", 10*busyCount))
	f.agent.override.Store(&override)
	now, rows := time.Now(), make([]domain.Schedule, scheduleCount)
	for i := range rows {
		spec := hourly("a")
		spec.Agent, spec.Cron = "coder", "* * * * * *"
		if i >= busy {
			spec.Cron = fmt.Sprintf("%d %d * * *", i%60, (now.UTC().Hour()+12)%24)
		}
		rows[i] = domain.Schedule{Name: fmt.Sprint("s", i), ScheduleDefinition: domain.ScheduleDefinition{Spec: &spec}}
	}
	db, err := store.Open(f.data)
	must(b, err)
	var adding errgroup.Group // so that the rows share commits
	for _, row := range rows {
		adding.Go(func() error { _, err := db.Schedules.Add(row); return err })
	}
	must(b, adding.Wait())
	must(b, db.Close())
	f.startWithoutWaiting()
	f.view("s0") // This returns when the schedules are loaded.
	return f
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkIdle takes a second for each iteration. The scheduler wakes every fifteen seconds.
func BenchmarkIdle(b *testing.B) {
	startWithManySchedules(b, 0, nil)
	debug.FreeOSMemory() // This keeps the start's garbage collection out of the measurement.
	before := cpuTime(b)
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(100*(cpuTime(b)-before).Seconds()/b.Elapsed().Seconds(), "cpu-%")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkLateness takes a second for each iteration. It measures from a tick's time to the agent's prompt,
// which comes just after the run is committed. The figures are too low if "unstarted" is above zero.
func BenchmarkLateness(b *testing.B) {
	type start struct {
		run string
		at  time.Time
	}
	starts := make(chan start, 100*busyCount)
	f := startWithManySchedules(b, busyCount, func(_ context.Context, turn agent.Turn, host agent.Host) error {
		const idLength = 16
		starts <- start{turn.Key[:idLength], time.Now()}
		host.Observe(agent.Text("done"))
		return nil
	})
	loaded, before, prompted := time.Now(), cpuTime(b), map[string]time.Time{}
	for b.Loop() {
		for range busyCount {
			s := <-starts
			prompted[s.run] = s.at
		}
	}
	b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
	var late []time.Duration
	var unstarted float64
	for i := range busyCount {
		for _, tick := range f.ticks(fmt.Sprint("s", i)) {
			if tick.Run == "" && tick.At.After(loaded) {
				unstarted++
			}
			if at, seen := prompted[tick.Run]; seen && tick.At.After(loaded) {
				late = append(late, at.Sub(tick.At))
			}
		}
	}
	slices.Sort(late)
	if len(late) == 0 {
		b.Skip("needs more iterations")
	}
	b.ReportMetric(unstarted, "unstarted")
	for unit, share := range map[string]int{"p50-ms": 50, "p99-ms": 99, "max-ms": 100} {
		b.ReportMetric(late[(len(late)*share+99)/100-1].Seconds()*1000, unit)
	}
	b.ReportMetric(0, "ns/op")
}
