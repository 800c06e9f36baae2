package e2e

import (
	"flag"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/wecom/wecomtest"
)

var storedRuns = flag.Int("stored", 1_000_000, "how many runs BenchmarkStoredRuns stores")

// benchText is each prompt, and so each answer.
var benchText = strings.Repeat("Sixty bytes of a question, or of the answer that it may get. ", 5) + "Done."

// A bench is a site with one channel, on which anyone may write.
type bench struct {
	*site
	chat chatPlatform
}

// newBench takes the rest of the config, and the name of the agent that answers.
func newBench(b *testing.B, config, agent string) bench {
	fake := wecomtest.New(wecomtest.Options{})
	chat := chatPlatform{fake, b, wecomtest.Keys(channeltest.Serve(b, fake))}
	return bench{newSite(b, config+"channels:\n  chat: {"+chat.keys+`, allow: ["*"], send_rate: unlimited, agent: `+agent+"}\n"), chat}
}

// within returns the same site for a sub-benchmark, whose end stops what it has started.
func (n bench) within(b *testing.B) bench {
	return bench{&site{b, n.dir, n.env}, chatPlatform{n.chat.Platform, b, n.chat.keys}}
}

// exchange writes to the bot, and returns how long the finished answer took, which must have want in it.
func (n bench) exchange(user, text, want string) time.Duration {
	earlier, sent := len(n.chat.Bubbles(user)), time.Now()
	n.chat.Say(user, text)
	answer := n.chat.Wait(n.t, user, func(all []channeltest.Bubble) bool { return len(all) > earlier && !all[earlier].Open })[earlier]
	contains(n.t, answer.Text, want)
	return answer.Frames[len(answer.Frames)-1].At.Sub(sent)
}

// BenchmarkStoredRuns times the same things on an empty database and a full one, in alternation.
func BenchmarkStoredRuns(b *testing.B) {
	empty, full := newBench(b, "", "echo"), newBench(b, "", "echo")
	size := full.fill(*storedRuns)

	// compare has prepare set a site up, and takes samples with the function that it returns.
	compare := func(name string, prepare func(bench) func() time.Duration) {
		b.Run(name, func(b *testing.B) {
			sampleEmpty, sampleFull := prepare(empty.within(b)), prepare(full.within(b))
			var ofEmpty, ofFull []time.Duration
			for b.Loop() {
				ofEmpty, ofFull = append(ofEmpty, sampleEmpty()), append(ofFull, sampleFull())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(size)/1e6, "full-MB")
			reportQuantiles(b, "empty", ofEmpty)
			reportQuantiles(b, "full", ofFull)
		})
	}

	compare("start", func(n bench) func() time.Duration {
		return func() time.Duration {
			began := time.Now()
			srv := n.serve()
			defer srv.terminate()
			return time.Since(began)
		}
	})
	for _, path := range []string{"runs", "status", "runs?status=failed", "runs?search=nowhere", "usage"} {
		compare("GET "+path, func(n bench) func() time.Duration {
			srv := n.online()
			return func() time.Duration {
				began := time.Now()
				bodyOf[struct{}](n.t, srv.request("GET", "/api/"+path, ""), http.StatusOK)
				return time.Since(began)
			}
		})
	}

	// Each message is from another person, so that none finds the pages of the last in SQLite's cache.
	var serial int
	anyone := func() string { serial++; return storedPerson(1 + serial/2*7919%(storedPeople-1)) }
	busiest := func() string { return storedPerson(0) }
	for _, c := range []struct {
		name       string
		from       func() string
		text, want string
	}{
		{"message", anyone, benchText, benchText},
		{"status", busiest, "/status", english.NothingRunning},
		{"usage", busiest, "/usage", "echo"},
		{"retry", busiest, "/retry", benchText},
	} {
		compare("chat "+c.name, func(n bench) func() time.Duration {
			srv := n.online()
			sample := func(text, want string) time.Duration {
				defer pollUntil(n.t, "nothing is owed", srv.owesNothing)
				return n.exchange(c.from(), text, want)
			}
			sample(benchText, benchText)
			return func() time.Duration { return sample(c.text, c.want) }
		})
	}
}

func reportQuantiles(b *testing.B, name string, samples []time.Duration) {
	slices.Sort(samples)
	for _, percent := range []int{50, 99} {
		b.ReportMetric(samples[len(samples)*percent/100].Seconds()*1000, name+"-p"+strconv.Itoa(percent)+"-ms")
	}
}
