package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"

	"errand/internal/core/run"
	"errand/internal/text/search"
)

const (
	// partitionSize is how many consecutive runs share a partition of the search index. Every stored term starts
	// with its partition, so one lookup has a bounded result, even for the most common word.
	partitionSize = 1 << 15
	// maxTermsBytes keeps a run's terms within PostgreSQL's limit. A run that has more gets tooLongTag
	// instead, and every search reads it.
	maxTermsBytes = 512 << 10

	// Tags are terms that no text has, because they start with an underscore.
	tooLongTag = "_long"
	statusTag  = "_s" // followed by the status
)

// scopeTag returns the tag of a person or a group chat. Two of them may have the same tag.
func scopeTag(name string) string {
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return "_o" + strconv.FormatUint(uint64(hash.Sum32()), 36)
}

func termPrefix(partition int64) string { return strconv.FormatInt(partition, 36) + "_" }

// A termsDialect has the SQL for the search index, which differs between the databases.
type termsDialect struct {
	// arrival is the column that numbers the runs in the order in which they were stored.
	arrival string
	// insert takes an arrival and its terms, remove an arrival, and lookup an expression.
	insert, remove, lookup string
	// An expression consists of these formats and operators, and of parentheses.
	exact, prefix, and, or string
}

func (*sqliteDB) terms() termsDialect {
	return termsDialect{
		arrival: `rowid`,
		insert:  `INSERT INTO run_terms (rowid, terms) VALUES ($1, $2)`,
		remove:  `DELETE FROM run_terms WHERE rowid = $1`,
		lookup:  `SELECT rowid FROM run_terms WHERE run_terms MATCH $1`,
		exact:   `"%s"`, prefix: `"%s"*`, and: ` AND `, or: ` OR `,
	}
}

func (*postgresDB) terms() termsDialect {
	return termsDialect{
		arrival: `arrival`,
		insert:  `INSERT INTO run_terms (arrival, terms) VALUES ($1, $2::text::tsvector)`,
		remove:  `DELETE FROM run_terms WHERE arrival = $1`,
		// The subqueries hide the terms and the limit from the planner, which might else scan the table.
		lookup: `WITH found AS MATERIALIZED (SELECT arrival FROM run_terms WHERE terms @@ (SELECT $1::text::tsquery)) SELECT arrival FROM found`,
		exact:  `'%s'`, prefix: `'%s':*`, and: ` & `, or: ` | `,
	}
}

// expression returns the expression for the runs of a partition that meet all conditions. Terms hold no quotes.
func (d termsDialect) expression(partition int64, conditions []termCondition) string {
	var all []string
	for _, c := range conditions {
		var choices []string
		for _, term := range c.terms {
			choices = append(choices, fmt.Sprintf(d.exact, termPrefix(partition)+term))
		}
		if c.prefix != "" {
			choices = append(choices, fmt.Sprintf(d.prefix, termPrefix(partition)+c.prefix))
		}
		all = append(all, "("+strings.Join(choices, d.or)+")")
	}
	return strings.Join(all, d.and)
}

// A document is a whole run, with the other columns that search needs.
type document struct {
	run.Run
	arrival                     int64
	person, conversation, group string
}

func (s *conn) selectDocuments() string {
	return `SELECT ` + runColumns + `, prompt, input, output, ` + s.db.terms().arrival + `, person, conversation, group_chat FROM runs WHERE `
}

func scanDocument(from scanner) (d document, err error) {
	d.Run, err = scanRun(scanFunc(func(into ...any) error {
		return from.Scan(append(into, &d.arrival, &d.person, &d.conversation, &d.group)...)
	}))
	return d, err
}

// fields returns the texts to search. Only the fields with a name are shown as passages.
func (d document) fields() []search.Field {
	var schedule string
	if d.Origin.Schedule != nil {
		schedule = d.Origin.Schedule.Name
	}
	return []search.Field{
		{Name: "prompt", Text: d.Prompt}, {Name: "input", Text: jsonText(d.Input)},
		{Name: "output", Text: jsonText(d.Output)}, {Name: "error", Text: d.Error},
		{Text: d.ID, IsID: true}, {Text: strings.Join([]string{d.person, d.conversation, d.Agent, d.Flow, schedule}, " ")},
	}
}

// terms returns the run's entry in the index.
func (d document) terms() string {
	prefix := " " + termPrefix(d.arrival/partitionSize)
	words := strings.Join(search.Terms(d.fields()), prefix)
	if len(words) > maxTermsBytes {
		words = tooLongTag
	}
	terms := []string{"", words, statusTag + string(d.Status), scopeTag(d.person)}
	if d.group != "" {
		terms = append(terms, scopeTag(d.group))
	}
	return strings.Join(terms, prefix)
}

// jsonText returns the keys, strings and numbers of a JSON value, without its punctuation and escapes.
func jsonText(value json.RawMessage) string {
	if len(value) == 0 {
		return ""
	}
	var texts []string
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		switch token := token.(type) {
		case string:
			texts = append(texts, token)
		case json.Number:
			texts = append(texts, token.String())
		}
	}
	return strings.Join(texts, " ")
}
