package store

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"slices"

	"errand/internal/core/identity"
	"errand/internal/core/run"
)

const (
	runColumns  = `id, epoch, status, created, started, ended, agent, flow, version, program, origin, books, error`
	stepColumns = `n, path, kind, status, started, ended, progress, error`

	selectRunSummaries = `SELECT ` + runColumns + `, substr(prompt, 1, 200), '', '' FROM runs WHERE `
	selectSteps        = `SELECT ` + stepColumns + `,
		CASE WHEN output = '` + sameAsRun + `' THEN (SELECT output FROM runs WHERE id = steps.run) ELSE output END FROM steps WHERE `

	// maxSuffix sorts after every id, and after every suffix of an id.
	maxSuffix = "~"
)

func scanRun(from scanner) (r run.Run, err error) {
	err = from.Scan(&r.ID, &r.Epoch, &r.Status, asTime(&r.Created), asTime(&r.Started), asTime(&r.Ended), &r.Agent, &r.Flow,
		&r.Version, &r.Program, asJSON(&r.Origin), asJSON(&r.Metadata), &r.Error, &r.Prompt, asRaw(&r.Input), asRaw(&r.Output))
	return r, err
}

func scanStep(from scanner) (s run.Step, err error) {
	err = from.Scan(&s.N, &s.Path, &s.Kind, &s.Status, asTime(&s.Started), asTime(&s.Ended), asJSON(&s.Progress), &s.Error, asRaw(&s.Output))
	return s, err
}

// Get returns one run, or ErrNoRun.
func (s Runs) Get(id string) (run.Run, error) { return getRun(s.db, id) }

func getRun(from querier, id string) (run.Run, error) {
	r, err := scanRun(queryRow(from, `SELECT `+runColumns+`, prompt, input, output FROM runs WHERE id = $1`, id))
	return r, runNotFound(id, err)
}

// NoRun returns the error for an id that does not exist.
func NoRun(id string) error { return runNotFound(id, sql.ErrNoRows) }

// NoQuestion is NoRun for a question.
func NoQuestion(id string) error { return questionNotFound(id, sql.ErrNoRows) }

func questionNotFound(id string, err error) error {
	return notFound(err, ErrNoQuestion, "there is no question %q", id)
}

func runNotFound(id string, err error) error {
	return notFound(err, ErrNoRun, "there is no run %q", id)
}

// Status returns only a run's status, or ErrNoRun.
func (s Runs) Status(id string) (run.Status, error) {
	status, err := scanValue[run.Status](queryRow(s.db, `SELECT status FROM runs WHERE id = $1`, id))
	return status, runNotFound(id, err)
}

// QueueOf returns the name of a run's queue: its conversation, or its id if it has no conversation.
func QueueOf(r run.Run) string { return cmp.Or(conversationColumn(r.Origin), r.ID) }

// A RunFilter selects runs. An empty Scope matches none, and the other empty fields match all.
type RunFilter struct {
	Scope  identity.Scope
	Status run.Status
}

// List lists summaries of up to limit runs with ids below before, newest first. A summary has only the start
// of the prompt, and no input or output.
func (s Runs) List(ctx context.Context, criteria RunFilter, before string, limit int) ([]run.Run, error) {
	var filter string // written so that it matches a partial index
	switch status := criteria.Status; {
	case status == "" || status == run.Succeeded:
		filter = `$2 IN ('', status)`
	case status.Ended():
		filter = `ended <> 0 AND status <> 'succeeded' AND status = $2`
	default:
		filter = `ended = 0 AND status = $2`
	}
	var all []run.Run
	for _, part := range scopeParts(criteria.Scope) {
		found, err := list(s.db.within(ctx), scanRun, selectRunSummaries+part.filter+` AND `+filter+` AND id < $3
			ORDER BY id DESC LIMIT $4`, part.value, string(criteria.Status), cmp.Or(before, maxSuffix), limit)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	slices.SortFunc(all, func(a, b run.Run) int { return cmp.Compare(b.ID, a.ID) })
	all = slices.CompactFunc(all, func(a, b run.Run) bool { return a.ID == b.ID })
	return all[:min(len(all), limit)], nil
}

// ListUnfinished lists summaries of the unfinished runs, oldest first.
func (s Runs) ListUnfinished() ([]run.Run, error) {
	return list(s.db, scanRun, selectRunSummaries+`ended = 0 ORDER BY id`)
}

// Steps lists up to limit of a run's steps whose numbers are above after. It omits blocks.
func (s Runs) Steps(id string, after, limit int) ([]run.Step, error) {
	return list(s.db, scanStep, selectSteps+`run = $1 AND n > $2 AND kind <> $3 ORDER BY n LIMIT $4`,
		id, after, run.Block, limit)
}

// Outline lists a run's first steps and blocks, without their outputs.
func (s Runs) Outline(id string, limit int) ([]run.Step, error) {
	return list(s.db, scanStep, `SELECT `+stepColumns+`, '' FROM steps WHERE run = $1 ORDER BY n LIMIT $2`, id, limit)
}

// Counts returns the number of unfinished runs by status, and the number of unaccepted deliveries by state.
func (s Runs) Counts() (runs, deliveries map[string]int, err error) {
	if runs, err = s.count(`SELECT status, count(*) FROM runs WHERE ended = 0 GROUP BY status`); err != nil {
		return nil, nil, err
	}
	deliveries, err = s.count(`SELECT state, count(*) FROM deliveries WHERE ended = 0 GROUP BY state UNION ALL
		SELECT state, count(*) FROM deliveries WHERE ended <> 0 AND state <> 'accepted' GROUP BY state`)
	return runs, deliveries, err
}

func (s Runs) count(query string) (map[string]int, error) {
	counts := map[string]int{}
	err := s.db.query(query, nil, func(rows rowScanner) (err error) {
		clear(counts)
		for err == nil && rows.Next() {
			var name string
			var count int
			err = rows.Scan(&name, &count)
			counts[name] = count
		}
		return err
	})
	return counts, err
}

// FilesInUse returns the records that may refer to files still needed: the origins of unfinished runs, and
// the extras of pending or held messages. The files that unfinished runs have kept are added as extras.
func (s Runs) FilesInUse() (origins []run.Origin, messages []run.Extras, err error) {
	origins, err = list(s.db, scanJSON[run.Origin], `SELECT origin FROM runs WHERE ended = 0`)
	if err == nil {
		messages, err = list(s.db, scanJSON[run.Extras], `SELECT extras FROM deliveries WHERE ended = 0
			UNION ALL SELECT extras FROM deliveries WHERE ended <> 0 AND state <> 'accepted' AND state = 'held'`)
	}
	books, booksErr := list(s.db, scanJSON[run.Metadata], `SELECT books FROM runs WHERE ended = 0`)
	for _, meta := range books {
		for _, file := range meta.Files {
			messages = append(messages, run.Extras{File: &file.File})
		}
	}
	return origins, messages, cmp.Or(err, booksErr)
}

// Question returns one question, open or closed, or ErrNoQuestion.
func (s Runs) Question(id string) (run.Question, error) {
	q, err := scanJSON[run.Question](queryRow(s.db, `SELECT body FROM questions WHERE id = $1`, id))
	return q, questionNotFound(id, err)
}

// OpenQuestions lists up to limit open questions whose ids sort after the given one.
func (s Runs) OpenQuestions(after string, limit int) ([]run.Question, error) {
	return openQuestions(s.db, after, maxSuffix, limit)
}

// OpenQuestionsOf lists a run's open questions.
func (s Runs) OpenQuestionsOf(runID string) ([]run.Question, error) {
	return openQuestions(s.db, runID, runID+maxSuffix, math.MaxInt32)
}

func openQuestions(from querier, after, before string, limit int) ([]run.Question, error) {
	return list(from, scanJSON[run.Question], `SELECT body FROM questions WHERE status = 'open' AND id > $1 AND id < $2 ORDER BY id LIMIT $3`,
		after, before, limit)
}
