package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/wecom/wecomtest"
	"errand/internal/client"
)

var storedRuns = flag.Int("stored", 1_000_000, "how many runs BenchmarkStoredRuns stores")

// benchText is the text of every prompt. The agents repeat it as their answer.
var benchText = strings.Repeat("Sixty bytes of a question, or of the answer that it may get. ", 5) + "Done."

// A benchFixture is a fixture with one channel that allows every sender.
type benchFixture struct {
	*fixture
	chat chatPlatform
}

// newBenchFixture returns a fixture with the given config, in which the named agent answers the channel.
func newBenchFixture(b *testing.B, config, agent string) benchFixture {
	fake := wecomtest.New(wecomtest.Options{})
	chat := chatPlatform{fake, b, wecomtest.Keys(channeltest.Serve(b, fake))}
	return benchFixture{newFixture(b, config+"channels:\n  chat: {"+chat.keys+`, allow: ["*"], send_rate: unlimited, agent: `+agent+"}\n"), chat}
}

// forSubBenchmark returns the same fixture for a sub-benchmark. Processes that it starts end with the sub-benchmark.
func (f benchFixture) forSubBenchmark(b *testing.B) benchFixture {
	return benchFixture{&fixture{b, f.dir, f.env}, chatPlatform{f.chat.Platform, b, f.chat.keys}}
}

// timeAnswer sends text to the bot, and returns how long the final answer took. The answer must contain want.
func (f benchFixture) timeAnswer(user, text, want string) time.Duration {
	earlier, sent := len(f.chat.Bubbles(user)), time.Now()
	f.chat.Say(user, text)
	answer := f.chat.Wait(f.t, user, func(all []channeltest.Bubble) bool { return len(all) > earlier && !all[earlier].Open })[earlier]
	wantContains(f.t, answer.Text, want)
	return answer.Frames[len(answer.Frames)-1].At.Sub(sent)
}

// BenchmarkStoredRuns times the same operations on an empty database and on a full database, alternating
// between the two.
func BenchmarkStoredRuns(b *testing.B) {
	people := fmt.Sprintf("people:\n  busy: {ids: [chat/%s]}\n  ann: {ids: [chat/%s]}\n", storedPerson(0), storedPerson(2))
	empty, full := newBenchFixture(b, people, "echo"), newBenchFixture(b, people, "echo")
	size, indexing := full.fill(*storedRuns)

	// compare calls prepare for each fixture, and then takes samples with the function that prepare returns.
	compare := func(name string, prepare func(benchFixture) func() time.Duration) {
		b.Run(name, func(b *testing.B) {
			sampleEmpty, sampleFull := prepare(empty.forSubBenchmark(b)), prepare(full.forSubBenchmark(b))
			var ofEmpty, ofFull []time.Duration
			for b.Loop() {
				ofEmpty, ofFull = append(ofEmpty, sampleEmpty()), append(ofFull, sampleFull())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(size)/1e6, "full-MB")
			b.ReportMetric(indexing.Seconds(), "indexing-s")
			reportQuantiles(b, "empty", ofEmpty)
			reportQuantiles(b, "full", ofFull)
		})
	}

	compare("start", func(f benchFixture) func() time.Duration {
		return func() time.Duration {
			began := time.Now()
			srv := f.serve()
			defer srv.terminate()
			return time.Since(began)
		}
	})
	since := func(days int) string {
		return time.Now().AddDate(0, 0, -days).UTC().Format(time.RFC3339)
	}
	for _, c := range []struct{ name, person, path string }{
		{"runs", "", "runs"},
		{"status", "", "status"},
		{"failed runs", "", "runs?status=failed"},
		{"search for nothing", "", "runs?search=nowhere"},
		{"search for a common word", "", "runs?search=done"},
		{"search for one letter", "", "runs?search=e"},
		{"search for a common word and nothing", "", "runs?search=done+nowhere"},
		{"search as a member for nothing", "ann", "runs?search=nowhere"},
		{"search as a member for a common word", "ann", "runs?search=done"},
		{"search as the busiest for nothing", "busy", "runs?search=nowhere"},
		{"search as the busiest for a common word", "busy", "runs?search=done"},
		{"usage", "", "usage"},
		{"usage of 30 days", "", "usage?since=" + since(30)},
		{"usage of 7 days", "", "usage?since=" + since(7)},
		{"usage by day", "", "usage?by_day=true"},
		{"usage as the busiest by day", "busy", "usage?by_day=true"},
	} {
		compare("GET "+c.name, func(f benchFixture) func() time.Duration {
			by := actor{f.serveHealthy(), "owner", "Bearer " + token}
			if c.person != "" {
				by = by.srv.actAs(c.person)
			}
			return func() time.Duration {
				began := time.Now()
				by.want(http.StatusOK, "GET /api/"+c.path, "")
				return time.Since(began)
			}
		})
	}

	// The workbench reads all pages before it shows any.
	compare("GET usage of 7 days in all pages", func(f benchFixture) func() time.Duration {
		srv, path := f.serveHealthy(), "/api/usage?limit=500&since="+since(7)+"&cursor="
		return func() time.Duration {
			began := time.Now()
			for cursor := ""; ; {
				page := decodeBody[client.Page[client.Usage]](f.t, srv.request("GET", path+url.QueryEscape(cursor), ""), http.StatusOK)
				if cursor = page.Next; cursor == "" {
					return time.Since(began)
				}
			}
		}
	})

	// Each message comes from a different person, so that it cannot reuse the previous message's pages in
	// SQLite's cache.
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
		compare("chat "+c.name, func(f benchFixture) func() time.Duration {
			srv := f.serveHealthy()
			sample := func(text, want string) time.Duration {
				defer pollUntil(f.t, "no delivery is pending", srv.noDeliveryDue)
				return f.timeAnswer(c.from(), text, want)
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
