package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"errand/internal/client"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

// BenchmarkFirstAnswer times a new conversation's first answer and its third, with the real Claude adapter in its sandbox
// and a model that answers at once.
func BenchmarkFirstAnswer(b *testing.B) {
	for _, project := range []string{"shop", "none"} {
		for _, spares := range []int{2, 0} {
			b.Run(fmt.Sprintf("project=%s/spares=%d", project, spares), func(b *testing.B) {
				outside.NodeModules(b)
				if outside.Isolate(b) {
					timeFirstAnswers(b, project, spares)
				}
			})
		}
	}
}

func timeFirstAnswers(b *testing.B, project string, spares int) {
	model, f := realagent.Aimock(b, realagent.Fixture{Answer: "Hello."}), newRepository(b, "")
	realPresetNamed("claude").installWith(b, f, model.URL, "dir: agent")
	f.write("errand.yaml", f.read("errand.yaml")+fmt.Sprintf("spares: %d\nproject: %s\nprojects: {shop: {repo: .}}\n", spares, project))
	srv := f.serve()
	timeTurn := func(conversation string) time.Duration {
		start := time.Now()
		run := decodeBody[client.Run](b, srv.request("POST", "/api/runs?wait=true", toJSON(client.RunRequest{Agent: "bot", Prompt: "Hi.", Conversation: conversation})), 201)
		elapsed := time.Since(start)
		wantEqual(b, "the answer", string(run.Output), `"Hello."`)
		if spares > 0 {
			srv.awaitSpare("bot")
		}
		time.Sleep(2 * time.Second) // People pause, and an agent goes on loading after it has opened a session.
		return elapsed
	}

	firstOfAll := timeTurn("first")
	var first, later []time.Duration
	for b.Loop() {
		conversation := fmt.Sprint(len(first))
		first = append(first, timeTurn(conversation))
		timeTurn(conversation)
		later = append(later, timeTurn(conversation))
	}
	median := func(all []time.Duration) float64 {
		return slices.Sorted(slices.Values(all))[len(all)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(firstOfAll.Seconds()*1000, "first-of-all-ms")
	b.ReportMetric(median(first), "first-ms")
	b.ReportMetric(median(later), "later-ms")
	b.ReportMetric(median(first)/median(later), "ratio")
}
