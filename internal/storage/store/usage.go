package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// Usage sums the runs and tokens since the given time, by person and agent. A flow counts as a run for each
// agent that reported tokens in it.
func (s Runs) Usage(ctx context.Context, since time.Time) ([]domain.Usage, error) {
	done, err := s.awaitScan(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	return s.usage(`id >= ?`, firstID(since))
}

// UsageOf is Usage for one person.
func (s Runs) UsageOf(p identity.Person, since time.Time) ([]domain.Usage, error) {
	return s.usage(personFilter(p)+` AND id >= ?`, personColumn(p), firstID(since))
}

func (s Runs) usage(filter string, args ...any) ([]domain.Usage, error) {
	sums := map[[2]string]domain.Usage{}
	err := s.db.query(`SELECT person, agent, books FROM runs WHERE `+filter, args, func(rows rowScanner) (err error) {
		clear(sums)
		for err == nil && rows.Next() {
			var person, turnAgent string
			meta := run.Metadata{Usage: map[string]trace.Usage{}}
			err = rows.Scan(&person, &turnAgent, asJSON(&meta))
			if turnAgent != "" {
				meta.Usage[turnAgent] = meta.Usage[turnAgent].Plus(trace.Usage{})
			}
			for name, tokens := range meta.Usage {
				key := [2]string{cmp.Or(person, identity.Owner().String()), name}
				sums[key] = domain.Usage{key[0], name, sums[key].Runs + 1, sums[key].Plus(tokens)}
			}
		}
		return err
	})
	return slices.SortedFunc(maps.Values(sums), func(a, b domain.Usage) int {
		return cmp.Or(cmp.Compare(a.Person, b.Person), cmp.Compare(a.Agent, b.Agent))
	}), err
}
