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
func personFilter(p identity.Person) string {
	if p.Owner {
		return `person = '' AND person = $1`
	}
	return `person <> '' AND person = $1`
}

// Last returns a person's latest run in a conversation. Its ID is empty if there is none.
func (s Runs) Last(p identity.Person, conversation string) (run.Run, error) {
	query := `SELECT id FROM runs WHERE ` + personFilter(p) + ` AND conversation <> '' AND conversation = $2 ORDER BY id DESC LIMIT 1`
	id, err := orZero(scanValue[string](queryRow(s.db, query, personColumn(p), conversation)))
	if id == "" {
		return run.Run{}, err
	}
	return s.Get(id)
}

// ListUnfinishedOf lists summaries of a person's unfinished runs, oldest first.
func (s Runs) ListUnfinishedOf(p identity.Person) ([]run.Run, error) {
	return list(s.db, scanRun, selectRunSummaries+`ended = 0 AND person = $1 ORDER BY id`, personColumn(p))
}

// CountSince counts a person's runs since the given time.
func (s Runs) CountSince(p identity.Person, since time.Time) (int, error) {
	return scanValue[int](queryRow(s.db, `SELECT count(*) FROM runs WHERE `+personFilter(p)+` AND id >= $2`, personColumn(p), firstID(since)))
}

// conversationColumn returns the conversation under which a run is listed. Flows that the owner starts from
// an API conversation are listed there too.
func conversationColumn(origin run.Origin) string {
	if origin.Source == "api" {
		return cmp.Or(origin.Conversation, origin.StartedIn)
	}
	return origin.Conversation
}

// ListOfOwner lists up to limit of the owner's full runs in a conversation with ids below before, newest first.
func (s Runs) ListOfOwner(conversation, before string, limit int) ([]run.Run, error) {
	return list(s.db, scanRun, `SELECT `+runColumns+`, prompt, input, output FROM runs
		WHERE person = '' AND conversation <> '' AND conversation = $1 AND id < $2 ORDER BY id DESC LIMIT $3`, conversation, cmp.Or(before, maxSuffix), limit)
}

// ListOwnerConversations summarizes the latest run in each of the owner's conversations with the key prefix kind.
func (s Runs) ListOwnerConversations(kind, before string, limit int) ([]run.Run, error) {
	return list(s.db, scanRun, selectRunSummaries+`id IN (SELECT max(id) FROM runs
		WHERE person = '' AND conversation <> '' AND conversation >= $1 AND conversation < $2 GROUP BY conversation)
		AND id < $3 ORDER BY id DESC LIMIT $4`, kind+"/", kind+"0", cmp.Or(before, maxSuffix), limit)
}

// Usage sums the runs and tokens since the given time, by person and agent. A flow counts as a run for each
// agent that reported tokens in it.
func (s Runs) Usage(ctx context.Context, since time.Time) ([]domain.Usage, error) {
	done, err := s.awaitScan(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	return usage(s.db.within(ctx), `id >= $1`, firstID(since))
}

// UsageOf is Usage for one person.
func (s Runs) UsageOf(p identity.Person, since time.Time) ([]domain.Usage, error) {
	return usage(s.db, personFilter(p)+` AND id >= $2`, personColumn(p), firstID(since))
}

func usage(from querier, filter string, args ...any) ([]domain.Usage, error) {
	sums := map[[2]string]domain.Usage{}
	err := from.query(`SELECT person, agent, books FROM runs WHERE `+filter, args, func(rows rowScanner) (err error) {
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
				sums[key] = domain.Usage{Person: key[0], Agent: name, Runs: sums[key].Runs + 1, Usage: sums[key].Plus(tokens)}
			}
		}
		return err
	})
	return slices.SortedFunc(maps.Values(sums), func(a, b domain.Usage) int {
		return cmp.Or(cmp.Compare(a.Person, b.Person), cmp.Compare(a.Agent, b.Agent))
	}), err
}
