package tokens

import (
	"math"
	"slices"
	"testing"

	"errand/internal/agent"
	"errand/internal/core/trace"
)

type recorder struct {
	agent.Host
	events []agent.Event
}

func (r *recorder) Observe(event agent.Event) { r.events = append(r.events, event) }

func TestCounterEmitsOnlyWhatIsNew(t *testing.T) {
	var c Counter
	host := new(recorder)
	c.Request(host, "a", trace.Usage{InputTokens: 10, OutputTokens: 1})
	c.Request(host, "", trace.Usage{InputTokens: 20, OutputTokens: -5, CostUSD: -1})
	c.Request(host, "a", trace.Usage{InputTokens: 10, OutputTokens: 3})
	c.Total(host, trace.Usage{InputTokens: 25, OutputTokens: 3})
	c.Total(host, trace.Usage{InputTokens: 30, OutputTokens: 7, CostUSD: 0.3})
	c.Total(host, trace.Usage{CostUSD: math.Nextafter(0.3, 1)})
	c.Total(host, trace.Usage{InputTokens: math.MaxInt64})
	want := []agent.Event{
		agent.Usage{InputTokens: 10, OutputTokens: 1},
		agent.Usage{InputTokens: 20},
		agent.Usage{OutputTokens: 2},
		agent.Usage{OutputTokens: 4, CostUSD: 0.3},
		agent.Usage{InputTokens: maxTokens - 30},
	}
	if !slices.Equal(host.events, want) {
		t.Errorf("got  %+v\nwant %+v", host.events, want)
	}
}
