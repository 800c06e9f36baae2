package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"errand/internal/agent"
)

// This file reads the form of an elicitation/create request.

// maxFields is the limit on the fields of one form. Each is a question of its own.
const maxFields = 40

type elicitationParams struct {
	SessionID string `json:"sessionId"`
	Mode      string `json:"mode"`
	Message   string `json:"message"`
	Schema    struct {
		Properties fields   `json:"properties"`
		Required   []string `json:"required"`
	} `json:"requestedSchema"`
}

type elicitationResult struct {
	Action  string         `json:"action"`
	Content map[string]any `json:"content,omitzero"` // each field has its own type
}

// A field is a property of a form's schema.
type field struct {
	name        string
	Type        string `json:"type"`
	Title       string `json:"title"`
	Description string `json:"description"`
	enumeration
	Items enumeration `json:"items"`
	Meta  struct {
		Codex struct {
			IsSecret bool `json:"isSecret"`
			// NoteFor names the field whose choices this one stands in for.
			NoteFor string `json:"questionId"`
		} `json:"codex"`
	} `json:"_meta"`
}

// An enumeration has the ways in which a schema lists its values.
type enumeration struct {
	Enum      []any        `json:"enum"`
	EnumNames []string     `json:"enumNames"`
	OneOf     []enumOption `json:"oneOf"`
	AnyOf     []enumOption `json:"anyOf"`
}

type enumOption struct {
	Value       any    `json:"const"`
	Title       string `json:"title"`
	Description string `json:"description"`
}

// fields keeps the order of a JSON object's properties.
type fields []field

func (list *fields) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if start, err := decoder.Token(); err != nil || start != json.Delim('{') {
		return err
	}
	for decoder.More() {
		name, err := decoder.Token()
		f := field{name: fmt.Sprint(name)}
		if err = cmp.Or(err, decoder.Decode(&f)); err != nil {
			return err
		}
		if *list = append(*list, f); len(*list) > maxFields {
			return fmt.Errorf("a form can have at most %d fields", maxFields)
		}
	}
	return nil
}

// codexOther is the choice with which Codex points to the field for other words.
const codexOther = "None of the above"

func (f *field) options() []enumOption {
	if f.Type == "boolean" {
		return []enumOption{{Value: true, Title: "Yes"}, {Value: false, Title: "No"}}
	}
	listed := f.enumeration
	if f.Type == "array" {
		listed = f.Items
	}
	options := slices.Concat(listed.OneOf, listed.AnyOf)
	for i, value := range listed.Enum {
		options = append(options, enumOption{Value: value})
		if i < len(listed.EnumNames) {
			options[len(options)-1].Title = listed.EnumNames[i]
		}
	}
	return options
}

// otherField returns the field for a person's own words in place of f's choices, or nil. Claude Code and Codex
// send one with each question.
func (list fields) otherField(f *field) *field {
	i := slices.IndexFunc(list, func(other field) bool { return other.name == f.name+"_custom" || other.Meta.Codex.NoteFor == f.name })
	if i < 0 || len(f.options()) == 0 || list[i].Type != "string" || len(list[i].options()) > 0 {
		return nil
	}
	return &list[i]
}

// questionFields returns the fields that are asked.
func (list fields) questionFields() (asked []*field, err error) {
	isOther := map[*field]bool{}
	for i := range list {
		if list[i].Meta.Codex.IsSecret {
			return nil, errors.New("it asks for a secret, and answers are stored and shown in chats")
		}
		isOther[list.otherField(&list[i])] = true
	}
	for i := range list {
		if !isOther[&list[i]] {
			asked = append(asked, &list[i])
		}
	}
	return asked, nil
}

// question returns the question for a field, and the values of its choices.
func (f *field) question(hasOther bool) (q agent.Question, values []any) {
	for _, option := range f.options() {
		if !hasOther || option.Value != codexOther {
			q.Choices = append(q.Choices, agent.Choice{Label: cmp.Or(option.Title, fmt.Sprint(option.Value)), Description: option.Description})
			values = append(values, option.Value)
		}
	}
	q.Multiple, q.FreeText = f.Type == "array" && len(values) > 0, hasOther || len(values) == 0
	return q, values
}

// text returns what a field asks. One of its title and description is a short heading, and the other the question.
func (f *field) text() string {
	short, long := f.Title, f.Description
	if len(short) > len(long) {
		short, long = long, short
	}
	if short == "" || strings.Contains(long, short) {
		return long
	}
	return short + ": " + long
}
