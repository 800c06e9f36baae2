package store

import (
	"math"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// The spans of the periods that have totals, in seconds. Each is a multiple of the one before.
const (
	// A day starts with a quarter of an hour in every zone, so the totals do not depend on the config's zone.
	quarterSpan = 15 * 60
	daySpan     = 96 * quarterSpan
	weekSpan    = 7 * daySpan
	// endlessSpan has only one period.
	endlessSpan = 1 << 20 * weekSpan
)

var usageSpans = []int64{quarterSpan, daySpan, weekSpan, endlessSpan}

const (
	countColumns    = `runs, unpriced_runs, input_tokens, output_tokens, cached_tokens, cache_write_tokens, priced_tokens, cost`
	runUsageColumns = `person, agent, created, books`

	// maxCount limits each count of one run, so that an agent's absurd report cannot overflow a total.
	maxCount = 1e14
)

// usageCounts holds the values of countColumns.
type usageCounts [8]int64

func countsOf(u trace.Usage) usageCounts {
	counts := usageCounts{1, 0, u.InputTokens, u.OutputTokens, u.CachedTokens, u.CacheWriteTokens, u.PricedTokens, toNano(math.Min(u.CostUSD, maxCount/nano))}
	if u.PricedTokens < u.Tokens() || u == (trace.Usage{}) {
		counts[1] = 1
	}
	for i, count := range counts {
		counts[i] = max(-maxCount, min(count, maxCount))
	}
	return counts
}

func (c usageCounts) plus(more usageCounts, sign int64) usageCounts {
	for i := range c {
		c[i] += sign * more[i]
	}
	return c
}

func (c usageCounts) toUsage(key usageKey, day string) domain.Usage {
	return domain.Usage{
		Day: day, Person: key.person, Agent: key.agent, Project: key.project, Runs: int(c[0]), UnpricedRuns: int(c[1]),
		Usage: trace.Usage{InputTokens: c[2], OutputTokens: c[3], CachedTokens: c[4], CacheWriteTokens: c[5], PricedTokens: c[6], CostUSD: float64(c[7]) / nano},
	}
}

// A usageKey is what usage is summed by.
type usageKey struct{ person, agent, project string }

// A runUsage holds a run's runUsageColumns.
type runUsage struct {
	person, agent string
	created       time.Time
	meta          run.Metadata
}

func (u *runUsage) columns() []any {
	return []any{&u.person, &u.agent, asTime(&u.created), asJSON(&u.meta)}
}

// counts yields what a run adds to the sums. A turn counts for its agent, and a flow for each agent that
// reported tokens in it.
func (u *runUsage) counts(yield func(usageKey, usageCounts) bool) {
	for agent, usage := range u.meta.Usage {
		if !yield(usageKey{u.person, agent, u.meta.Project}, countsOf(usage)) {
			return
		}
	}
	if _, hasReported := u.meta.Usage[u.agent]; u.agent != "" && !hasReported {
		yield(usageKey{u.person, u.agent, u.meta.Project}, countsOf(trace.Usage{}))
	}
}

// A periodKey identifies a row of usage_totals.
type periodKey struct {
	span, start int64
	usageKey
}

// periodTotals holds changes to usage_totals.
type periodTotals map[periodKey]usageCounts

// add adds a run to its periods if sign is 1, and takes it out if sign is -1.
func (totals periodTotals) add(u runUsage, sign int64) {
	received := max(0, u.created.Unix())
	for key, counts := range u.counts {
		for _, span := range usageSpans {
			period := periodKey{span, received - received%span, key}
			totals[period] = totals[period].plus(counts, sign)
		}
	}
}

// addTotals stores changes. The caller must hold indexLock.
func (t *tx) addTotals(changes periodTotals) {
	for key, c := range changes {
		t.exec(`INSERT INTO usage_totals AS t (span, start, person, agent, project, `+countColumns+`)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) ON CONFLICT (span, start, person, agent, project) DO UPDATE SET
				runs = t.runs + $6, unpriced_runs = t.unpriced_runs + $7, input_tokens = t.input_tokens + $8, output_tokens = t.output_tokens + $9,
				cached_tokens = t.cached_tokens + $10, cache_write_tokens = t.cache_write_tokens + $11,
				priced_tokens = t.priced_tokens + $12, cost = t.cost + $13`,
			key.span, key.start, key.person, key.agent, key.project, c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7])
		if c[0] < 0 {
			t.exec(`DELETE FROM usage_totals WHERE span = $1 AND start = $2 AND person = $3 AND agent = $4 AND project = $5 AND runs = 0`,
				key.span, key.start, key.person, key.agent, key.project)
		}
	}
}

// A periodRange selects the periods of one span that start at or after from, and before to.
type periodRange struct{ span, from, to int64 }

// coverRange returns the fewest periods that make up a range of seconds, whose ends are multiples of quarterSpan.
func coverRange(from, to int64) (ranges []periodRange) {
	for i, span := range usageSpans[:len(usageSpans)-1] {
		next := usageSpans[i+1]
		innerFrom, innerTo := roundUp(from, next), to-to%next
		if innerFrom >= innerTo {
			return append(ranges, periodRange{span, from, to})
		}
		if from < innerFrom {
			ranges = append(ranges, periodRange{span, from, innerFrom})
		}
		if innerTo < to {
			ranges = append(ranges, periodRange{span, innerTo, to})
		}
		from, to = innerFrom, innerTo
	}
	return append(ranges, periodRange{endlessSpan, from, to})
}

func roundUp(n, multiple int64) int64 { return (n + multiple - 1) / multiple * multiple }
