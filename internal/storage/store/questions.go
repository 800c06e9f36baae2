package store

import (
	"math"

	"errand/internal/core/run"
)

// Question returns one question, open or closed, or ErrNoQuestion.
func (s Runs) Question(id string) (run.Question, error) {
	q, err := scanJSON[run.Question](queryRow(s.db, `SELECT body FROM questions WHERE id = ?`, id))
	return q, notFound(err, ErrNoQuestion, "there is no question %q", id)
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
	return list(from, scanJSON[run.Question], `SELECT body FROM questions WHERE status = 'open' AND id > ? AND id < ? ORDER BY id LIMIT ?`,
		after, before, limit)
}
