package store

import (
	"cmp"
	"time"

	"errand/internal/core/identity"
	"errand/internal/core/run"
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
		return `person = '' AND person = ?`
	}
	return `person <> '' AND person = ?`
}

// Last returns a person's latest run in a conversation. Its ID is empty if there is none.
func (s Runs) Last(p identity.Person, conversation string) (run.Run, error) {
	query := `SELECT id FROM runs WHERE ` + personFilter(p) + ` AND conversation <> '' AND conversation = ? ORDER BY id DESC LIMIT 1`
	id, err := orZero(scanValue[string](queryRow(s.db, query, personColumn(p), conversation)))
	if id == "" {
		return run.Run{}, err
	}
	return s.Get(id)
}

// ListUnfinishedOf lists summaries of a person's unfinished runs, oldest first.
func (s Runs) ListUnfinishedOf(p identity.Person) ([]run.Run, error) {
	return list(s.db, scanRun, selectRunSummaries+`ended = 0 AND person = ? ORDER BY id`, personColumn(p))
}

// CountSince counts a person's runs since the given time.
func (s Runs) CountSince(p identity.Person, since time.Time) (int, error) {
	return scanValue[int](queryRow(s.db, `SELECT count(*) FROM runs WHERE `+personFilter(p)+` AND id >= ?`, personColumn(p), firstID(since)))
}

// conversationColumn returns the conversation under which a run is listed. Flows that the owner starts from
// an API conversation are listed there too.
func conversationColumn(origin run.Origin) string {
	if origin.Source == "api" {
		return cmp.Or(origin.Conversation, origin.StartedIn)
	}
	return origin.Conversation
}

// ListOfOwner lists up to limit of the owner's complete runs in a conversation, newest first. If before is
// set, it lists only older runs.
func (s Runs) ListOfOwner(conversation, before string, limit int) ([]run.Run, error) {
	return list(s.db, scanRun, `SELECT `+runColumns+`, prompt, input, output FROM runs
		WHERE person = '' AND conversation <> '' AND conversation = ? AND id < ? ORDER BY id DESC LIMIT ?`, conversation, cmp.Or(before, maxSuffix), limit)
}

// ListOwnerConversations lists a summary of the latest run in each of the owner's conversations whose key
// starts with kind.
func (s Runs) ListOwnerConversations(kind, before string, limit int) ([]run.Run, error) {
	return list(s.db, scanRun, selectRunSummaries+`id IN (SELECT max(id) FROM runs
		WHERE person = '' AND conversation <> '' AND conversation >= ? AND conversation < ? GROUP BY conversation)
		AND id < ? ORDER BY id DESC LIMIT ?`, kind+"/", kind+"0", cmp.Or(before, maxSuffix), limit)
}
