package store

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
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

// LastOfOthers returns the origin of the latest run in a group's conversation that is not from the person of the
// given origin. It is the zero value if there is none.
func (s Runs) LastOfOthers(own run.Origin) (run.Origin, error) {
	return orZero(scanJSON[run.Origin](queryRow(s.db, `SELECT origin FROM runs WHERE group_chat <> '' AND group_chat = $1
		AND conversation = $2 AND person <> $3 ORDER BY id DESC LIMIT 1`, own.ReplyTo.GroupKey(), own.Conversation, personColumn(own.Person()))))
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

// LimitRuns is a TxOp that fails with Refusal if its run makes more than Max of a person's since a time.
type LimitRuns struct {
	Person  identity.Person
	Since   time.Time
	Max     int
	Refusal error
}

func (l LimitRuns) apply(t *tx, _ string) error {
	t.lock("runs of " + l.Person.String())
	t.expect(l.Refusal, `SELECT 1 WHERE (SELECT count(*) FROM runs WHERE `+personFilter(l.Person)+` AND id >= $2) <= $3`, personColumn(l.Person), firstID(l.Since), l.Max)
	return nil
}

// ListInConversation lists up to limit of a scope's full runs in a conversation with ids below before, newest first.
func (s Runs) ListInConversation(scope identity.Scope, conversation, before string, limit int) (all []run.Run, err error) {
	for _, part := range scopeParts(scope) {
		runs, err := list(s.db, scanRun, `SELECT `+runColumns+`, prompt, input, output FROM runs WHERE `+part.filter+`
			AND conversation <> '' AND conversation = $2 AND id < $3 ORDER BY id DESC LIMIT $4`, part.value, conversation, cmp.Or(before, maxSuffix), limit)
		if err != nil {
			return nil, err
		}
		all = append(all, runs...)
	}
	slices.SortFunc(all, func(a, b run.Run) int { return cmp.Compare(b.ID, a.ID) })
	all = slices.CompactFunc(all, func(a, b run.Run) bool { return a.ID == b.ID })
	return all[:min(len(all), limit)], nil
}

// ListConversations summarizes the latest run in each of a person's conversations whose key starts with prefix and a slash.
func (s Runs) ListConversations(p identity.Person, prefix, before string, limit int) ([]run.Run, error) {
	return list(s.db, scanRun, selectRunSummaries+`id IN (SELECT max(id) FROM runs WHERE `+personFilter(p)+`
		AND conversation <> '' AND conversation >= $2 AND conversation < $3 GROUP BY conversation)
		AND id < $4 ORDER BY id DESC LIMIT $5`, personColumn(p), prefix+"/", prefix+"0", cmp.Or(before, maxSuffix), limit)
}

// ListUnder summarizes a person's latest runs in the conversation key, and in those whose key starts with it and a slash.
func (s Runs) ListUnder(p identity.Person, key string, limit int) ([]run.Run, error) {
	return list(s.db, scanRun, selectRunSummaries+personFilter(p)+` AND conversation <> '' AND conversation >= $2 AND conversation < $3
		AND (conversation = $2 OR conversation >= $4) ORDER BY id DESC LIMIT $5`, personColumn(p), key, key+"0", key+"/", limit)
}

// ListChatConversations is like ListConversations, for the conversations in chats in which any of some people has
// had a run since a time.
func (s Runs) ListChatConversations(people []identity.Person, since time.Time, before string, limit int) ([]run.Run, error) {
	args := []any{firstID(since), cmp.Or(before, maxSuffix), limit}
	var selects []string
	for _, p := range people {
		args = append(args, personColumn(p))
		for _, kind := range []string{"chat", "sender"} {
			selects = append(selects, fmt.Sprintf(`SELECT conversation, id FROM runs WHERE %s AND id >= $1
				AND conversation <> '' AND conversation >= '%[2]s/' AND conversation < '%[2]s0'`,
				strings.Replace(personFilter(p), "$1", fmt.Sprintf("$%d", len(args)), 1), kind))
		}
	}
	return list(s.db, scanRun, selectRunSummaries+`id IN (SELECT max(id) FROM (`+strings.Join(selects, " UNION ALL ")+`) AS own GROUP BY conversation)
		AND id < $2 ORDER BY id DESC LIMIT $3`, args...)
}

// Origin returns only a run's origin, or ErrNoRun.
func (s Runs) Origin(id string) (run.Origin, error) {
	origin, err := scanJSON[run.Origin](queryRow(s.db, `SELECT origin FROM runs WHERE id = $1`, id))
	return origin, runNotFound(id, err)
}

// A scopePart selects some of a scope's runs with an index. Its filter's parameter is $1.
type scopePart struct{ filter, value string }

func scopeParts(scope identity.Scope) (parts []scopePart) {
	if scope.All {
		return []scopePart{{`$1 = ''`, ""}}
	}
	for _, p := range scope.People {
		parts = append(parts, scopePart{personFilter(p), personColumn(p)})
	}
	for _, group := range scope.Groups {
		parts = append(parts, scopePart{`group_chat <> '' AND group_chat = $1`, group})
	}
	return parts
}

// LatestInChat returns the origin of a sender's latest run in their direct chat, or else of the latest run in a
// group chat. It is the zero value if there is none.
func (s Runs) LatestInChat(sender identity.Person, group string) (run.Origin, error) {
	const latest = ` AND person <> '' AND conversation <> '' ORDER BY id DESC LIMIT 1`
	origin, err := scanJSON[run.Origin](queryRow(s.db, `SELECT origin FROM runs WHERE person = $1 AND group_chat = ''`+latest, sender.String()))
	if errors.Is(err, sql.ErrNoRows) {
		origin, err = scanJSON[run.Origin](queryRow(s.db, `SELECT origin FROM runs WHERE group_chat <> '' AND group_chat = $1`+latest, group))
	}
	return orZero(origin, err)
}
