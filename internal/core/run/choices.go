package run

import (
	"slices"
	"strconv"
	"strings"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/trace"
)

// MaxChoices is how many choices a question can offer.
const MaxChoices = 100

// setChoices offers the values that an ask step's schema lists.
func (s *State) setChoices(q *Question, schema *flow.Schema) {
	values, multiple := schema.Choices()
	if len(values) > MaxChoices {
		return
	}
	q.Multiple = multiple
	for _, value := range values {
		label := flow.Text(value)
		switch value {
		case true:
			label = s.Env.Phrases.Yes
		case false:
			label = s.Env.Phrases.No
		case nil, "":
			label = string(success(value).Output)
		}
		q.Choices = append(q.Choices, trace.Choice{Label: label})
	}
}

// pickedValue returns the value of an ask step whose choices have been picked.
func pickedValue(schema *flow.Schema, picked []int) any {
	values, multiple := schema.Choices()
	if !multiple {
		return values[picked[0]]
	}
	var list []any
	for _, i := range picked {
		list = append(list, values[i])
	}
	return list
}

// pick returns the indexes of the choices that an answer names, or nil if any part of it names none.
func (q *Question) pick(answer any) (picked []int) {
	text := flow.Text(answer)
	if i := q.Choices.Find(text); i >= 0 {
		return []int{i}
	}
	if !q.Multiple {
		return nil
	}
	if list, ok := answer.([]any); ok {
		names := make([]string, len(list))
		for i, item := range list {
			names[i] = flow.Text(item)
		}
		return q.findAll(names)
	}
	isComma := func(r rune) bool { return strings.ContainsRune(",，、\n", r) }
	if picked = q.findAll(strings.FieldsFunc(text, isComma)); picked != nil {
		return picked
	}
	return q.findAll(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || isComma(r) }))
}

func (q *Question) findAll(names []string) (picked []int) {
	for _, name := range names {
		i := q.Choices.Find(name)
		if i < 0 {
			return nil
		}
		if !slices.Contains(picked, i) {
			picked = append(picked, i)
		}
	}
	return picked
}

func (q *Question) labels(picked []int) string {
	labels := make([]string, len(picked))
	for i, choice := range picked {
		labels[i] = q.Choices[choice].Label
	}
	return strings.Join(labels, ", ")
}

func (q *Question) noSuchChoice() error {
	choices := make([]string, len(q.Choices))
	for i, choice := range q.Choices {
		choices[i] = strconv.Quote(choice.Label)
	}
	return errs.Refuse(errs.ErrInvalid, "the answer must be one of %s", strings.Join(choices, ", "))
}
