package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/channel/channeltest"
	"errand/internal/test/testkit/postgres"
)

const (
	// agentTime is how long the model takes for each answer. The model sends the first half of the answer at
	// once.
	agentTime = time.Second
	turnsEach = 8
)

// BenchmarkNodes measures throughput. Each chat sends its next message as soon as it has an answer. Zero
// nodes means one server with SQLite.
func BenchmarkNodes(b *testing.B) {
	model := openaitest.Start(b, func(r openaitest.Request) openaitest.Reply {
		gate := make(chan struct{})
		time.AfterFunc(agentTime, func() { close(gate) })
		return openaitest.Reply{Chunks: []string{benchText}, Gate: gate, Rest: []string{r.Prompt()}}
	})
	for _, chats := range []int{30, 100, 300, 600} {
		for _, count := range []int{0, 1, 3} {
			b.Run(fmt.Sprintf("%d chats/%d nodes", chats, count), func(b *testing.B) {
				f := newBenchFixture(b, botConfig(modelEntry(model, "max_turns: 1000")), "bot")
				servers, database := f.startNodes(count)
				f.runChats(chats, 1) // This warm-up assigns each conversation to a node.
				errandBefore, databaseBefore := cpuTime(servers), cpuTime(database)
				var delays []time.Duration
				for b.Loop() {
					delays = append(delays, f.runChats(chats, turnsEach)...)
				}
				perTurn := func(d time.Duration) float64 { return d.Seconds() * 1000 / float64(len(delays)) }
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(len(delays))/b.Elapsed().Seconds(), "turns/s")
				b.ReportMetric(perTurn(cpuTime(servers)-errandBefore), "errand-cpu-ms/turn")
				b.ReportMetric(perTurn(cpuTime(database)-databaseBefore), "postgres-cpu-ms/turn")
				reportQuantiles(b, "added", delays)
			})
		}
	}
}

// startNodes starts the servers, and returns the process ids of the servers and of the database.
func (f benchFixture) startNodes(count int) (servers, database []int) {
	if count == 0 {
		return []int{f.serveHealthy().cmd.Process.Pid}, nil
	}
	server := postgres.Start(f.t)
	url := server.Database()
	_, config, _ := strings.Cut(f.read("errand.yaml"), token+"\n")
	var nodes []node
	for i := range count {
		nodes = append(nodes, f.launchNode(fmt.Sprint("n", i), url, config)())
		servers = append(servers, nodes[i].cmd.Process.Pid)
	}
	awaitNodes(nodes...)
	return servers, []int{server.PID()}
}

// runChats runs the turns of all chats, and returns the delay that Errand added to each turn.
func (f benchFixture) runChats(chats, turns int) []time.Duration {
	delays := make([][]time.Duration, chats)
	var all sync.WaitGroup
	for i := range chats {
		all.Go(func() {
			user := strconv.Itoa(10_000 + i)
			time.Sleep(agentTime * time.Duration(i) / time.Duration(chats)) // Spread the chats over time.
			for range turns {
				earlier, sent := len(f.chat.Bubbles(user)), time.Now()
				f.chat.Say(user, "ping")
				// Poll here. The fake's Wait would wake every chat at each frame, and take CPU time from
				// Errand.
				var bubbles []channeltest.Bubble
				for time.Sleep(agentTime); len(bubbles) <= earlier || bubbles[earlier].Open; bubbles = f.chat.Bubbles(user) {
					time.Sleep(max(5*time.Millisecond, (time.Since(sent)-agentTime)/10))
				}
				answer := bubbles[earlier]
				wantContains(f.t, answer.Text, "ping")
				delays[i] = append(delays[i], answer.Frames[len(answer.Frames)-1].At.Sub(sent)-agentTime)
			}
		})
	}
	all.Wait()
	return slices.Concat(delays...)
}

// cpuTime returns the total CPU time of the given processes and their children.
func cpuTime(pids []int) (used time.Duration) {
	const tick = 10 * time.Millisecond
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range stats {
		stat, err := os.ReadFile(file)
		if err != nil {
			continue
		}
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if parent, _ := strconv.Atoi(fields[1]); slices.Contains(pids, pid) || slices.Contains(pids, parent) {
			for _, field := range fields[11:15] { // These are the CPU times of the process and of its exited children.
				ticks, _ := strconv.Atoi(field)
				used += time.Duration(ticks) * tick
			}
		}
	}
	return used
}
