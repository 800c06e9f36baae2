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

func personColumn(p identity.Person) string {
	if p.Owner {
		return ""
	}
	return p.String()
}

// personFilter returns a condition that lets a query use a partial index. Its parameter is personColumn(p).
func ofPerson(p identity.Person) string {
	if p.Owner {
		return `person = '' AND person = ?`
	}
	return `person <> '' AND person = ?`
}

// Last returns a person's latest run in a conversation. Its ID is empty if there is none.
func (s Runs) Last(p identity.Person, conversation string) (run.Run, error) {
	query := `SELECT id FROM runs WHERE ` + ofPerson(p) + ` AND conversation <> '' AND conversation = ? ORDER BY id DESC LIMIT 1`
	id, err := orZero(scanText(s.db.row(query, personColumn(p), conversation)))
	if id == "" {
		return run.Run{}, err
	}
	return s.Get(id)
}

// ListUnfinishedOf lists summaries of a person's unfinished runs, oldest first.
func (s Runs) ListUnfinishedOf(p identity.Person) ([]run.Run, error) {
	return list(s.db, scanRun, listedRuns+`ended = 0 AND person = ? ORDER BY id`, personColumn(p))
}

// CountSince counts a person's runs since the given time.
func (s Runs) CountSince(p identity.Person, since time.Time) (int, error) {
	return scanInt(s.db.row(`SELECT count(*) FROM runs WHERE `+ofPerson(p)+` AND id >= ?`, personColumn(p), firstID(since)))
}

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
	return s.usage(ofPerson(p)+` AND id >= ?`, personColumn(p), firstID(since))
}

func (s Runs) usage(filter string, args ...any) ([]domain.Usage, error) {
	sums := map[[2]string]domain.Usage{}
	_, err := list(s.db, func(from scanner) (_ struct{}, err error) {
		var person, turnAgent string
		books := run.Metadata{Usage: map[string]trace.Usage{}}
		err = from.Scan(&person, &turnAgent, asJSON(&books))
		if turnAgent != "" {
			books.Usage[turnAgent] = books.Usage[turnAgent].Plus(trace.Usage{})
		}
		for name, tokens := range books.Usage {
			key := [2]string{cmp.Or(person, identity.Owner().String()), name}
			sums[key] = domain.Usage{key[0], name, sums[key].Runs + 1, sums[key].Plus(tokens)}
		}
		return struct{}{}, err
	}, `SELECT person, agent, books FROM runs WHERE `+filter, args...)
	return slices.SortedFunc(maps.Values(sums), func(a, b domain.Usage) int {
		return cmp.Or(cmp.Compare(a.Person, b.Person), cmp.Compare(a.Agent, b.Agent))
	}), err
}
