// Package tokens turns what agents and models report about tokens and cost into agent.Usage events.
package tokens

import (
	"math"

	"errand/internal/agent"
	"errand/internal/core/trace"
)

// The most that one turn can report. They keep sums from overflowing.
const (
	maxTokens  = 1e12
	maxCostUSD = 1e6
)

// A Counter emits the usage of one turn. Many agents report each request and later a total, and the Counter
// counts what these have in common only once. The zero value is ready to use.
type Counter struct {
	emitted  trace.Usage
	requests trace.Usage
	byID     map[string]trace.Usage
}

// Emitted returns the sum of the events so far.
func (c *Counter) Emitted() trace.Usage { return c.emitted }

// Request counts one request to the model. If the same id is reported again, only its growth counts. id may be empty.
func (c *Counter) Request(host agent.Host, id string, used trace.Usage) {
	before := c.byID[id]
	more := Excess(used, before)
	if id != "" {
		if c.byID == nil {
			c.byID = map[string]trace.Usage{}
		}
		c.byID[id] = before.Plus(more)
	}
	c.requests = c.requests.Plus(more)
	c.Total(host, c.requests)
}

// Total reports that the turn has used at least this much. It emits the part that is new.
func (c *Counter) Total(host agent.Host, total trace.Usage) {
	total = trace.Usage{
		InputTokens: min(total.InputTokens, maxTokens), OutputTokens: min(total.OutputTokens, maxTokens), CostUSD: min(total.CostUSD, maxCostUSD),
		CachedTokens: min(total.CachedTokens, maxTokens), CacheWriteTokens: min(total.CacheWriteTokens, maxTokens),
	}
	if more := Excess(total, c.emitted); more != (trace.Usage{}) {
		c.emitted = c.emitted.Plus(more)
		host.Observe(agent.Usage(more))
	}
}

// Excess returns by how much each field of u is above that of base, or 0 where it is not.
func Excess(u, base trace.Usage) trace.Usage {
	const precision = 1e9 // Anything smaller is an error of floating-point sums.
	return trace.Usage{
		InputTokens:      max(u.InputTokens, base.InputTokens) - base.InputTokens,
		OutputTokens:     max(u.OutputTokens, base.OutputTokens) - base.OutputTokens,
		CachedTokens:     max(u.CachedTokens, base.CachedTokens) - base.CachedTokens,
		CacheWriteTokens: max(u.CacheWriteTokens, base.CacheWriteTokens) - base.CacheWriteTokens,
		CostUSD:          math.Round(max(u.CostUSD-base.CostUSD, 0)*precision) / precision,
	}
}

// FromTotal returns the usage for counts whose input includes the cached tokens. Some models leave their
// thinking out of the output, but not out of the total. total is 0 if it is unknown.
func FromTotal(input, output, total int64) trace.Usage {
	if input > 0 { // Without the input, the total says nothing about the output.
		output = max(output, total-input)
	}
	return trace.Usage{InputTokens: input, OutputTokens: output}
}
