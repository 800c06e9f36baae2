package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"errand/internal/agent"
)

// This file passes an agent's own questions to the host.

// maxTries is how often a person is asked for a number.
const maxTries = 3

// elicit asks for a form in a new goroutine, one field at a time. It returns false, and does nothing, if the turn
// is ending.
func (t *turn) elicit(id json.RawMessage, form *elicitationParams) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.finished || t.permitCtx.Err() != nil {
		return false
	}
	t.askHost(id, elicitationResult{Action: "cancel"}, func() (any, error) {
		content, err := t.fillForm(t.requestID(id), form)
		if content == nil {
			return elicitationResult{Action: "decline"}, err
		}
		return elicitationResult{Action: "accept", Content: content}, nil
	})
	return true
}

// askHost calls ask in a new goroutine, and answers a request with its result, or with ifCancelled. An error from
// ask says why the question could not be put. The caller holds t.mu.
func (t *turn) askHost(id json.RawMessage, ifCancelled any, ask func() (any, error)) {
	if _, isAnswered := t.earlierAnswers[string(id)]; isAnswered {
		return
	}
	if t.openPermits >= maxOpenPermissions {
		t.answer(id, ifCancelled, false)
		return
	}
	var result any
	var refusal error
	t.waitForHost(func() { result, refusal = ask() }, func() {
		if t.permitCtx.Err() != nil || result == nil {
			result = ifCancelled
		} else if refusal != nil {
			t.host.Observe(agent.Note(fmt.Sprintf("The agent's question was declined: %v.", refusal)))
		}
		t.answer(id, result, false)
	})
}

// fillForm returns the answers by field, or nil if the form is declined. A declined question ends the form. The
// answers before it still count, unless a required one is missing.
func (t *turn) fillForm(id string, form *elicitationParams) (map[string]any, error) {
	if form.Mode != "form" && form.Mode != "" {
		return nil, fmt.Errorf("its mode is %q, and Errand offers only forms", agent.Truncate(form.Mode))
	}
	asked, err := form.Schema.Properties.questionFields()
	if err != nil {
		return nil, err
	}
	content := map[string]any{}
	if len(asked) == 0 { // the message is a question of yes or no
		_, err := t.fillField(agent.Question{ID: id, Text: form.Message}, &field{Type: "boolean"}, nil, content)
		if content[""] != true {
			return nil, err
		}
		return map[string]any{}, nil
	}
	for i, f := range asked {
		q := agent.Question{ID: fmt.Sprint(id, " ", i), Text: form.Message}
		switch {
		case len(asked) > 1:
			q.Text = joinLines(q.Text, i == 0, fmt.Sprintf("(%d/%d) %s", i+1, len(asked), cmp.Or(f.text(), f.name)))
		case f.Description != "" || !strings.HasSuffix(q.Text, "?") && !strings.HasSuffix(q.Text, "？"):
			q.Text = joinLines(q.Text, true, cmp.Or(f.text(), f.name))
		}
		if answered, err := t.fillField(q, f, form.Schema.Properties.otherField(f), content); !answered {
			isRequired := func(f *field) bool { return slices.Contains(form.Schema.Required, f.name) }
			if i == 0 || err != nil || slices.ContainsFunc(asked[i:], isRequired) {
				return nil, err
			}
			break
		}
	}
	return content, nil
}

func joinLines(message string, withMessage bool, text string) string {
	if !withMessage || message == "" {
		return text
	}
	return message + "\n\n" + text
}

// fillField asks for one field, with the ID and Text of q, and adds the answer to content. other is the field for
// the person's own words, or nil.
func (t *turn) fillField(q agent.Question, f, other *field, content map[string]any) (answered bool, err error) {
	question, values := f.question(other != nil)
	question.ID, question.Text = q.ID, q.Text
	for range maxTries {
		answer, err := t.host.Ask(t.permitCtx, question)
		if err != nil || answer.Declined {
			return false, err
		}
		var picked []any
		for _, i := range answer.Choices {
			picked = append(picked, values[i])
		}
		switch {
		case picked == nil && other != nil:
			content[other.name] = answer.Text
			if len(values) < len(f.options()) {
				content[f.name] = codexOther
			}
		case picked == nil:
			value, ok := f.parse(answer.Text)
			if !ok {
				question.ID, question.Text = question.ID+"+", fmt.Sprintf("%s (%s)", q.Text, f.Type)
				continue
			}
			content[f.name] = value
		case f.Type == "array":
			content[f.name] = picked
		default:
			content[f.name] = picked[0]
		}
		return true, nil
	}
	return false, errors.New("the answers were not of the type " + f.Type)
}

// parse converts a person's words to the field's type.
func (f *field) parse(text string) (value any, ok bool) {
	switch f.Type {
	case "integer":
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		return n, err == nil
	case "number":
		var n float64
		return &n, json.Unmarshal([]byte(text), &n) == nil
	case "array":
		return []string{text}, true
	}
	return text, true
}

// qwenMeta is Qwen Code's addition to a request for permission that is really its tool ask_user_question.
type qwenMeta struct {
	Questions []struct {
		Question    string         `json:"question"`
		Options     []agent.Choice `json:"options"`
		MultiSelect bool           `json:"multiSelect"`
	} `json:"qwenQuestions"`
}

// askQwenQuestions asks the questions in a new goroutine, and allows the request with their answers. The caller
// holds t.mu.
func (t *turn) askQwenQuestions(id json.RawMessage, request *permissionParams) {
	questions := request.ToolCall.Meta.Questions
	t.askHost(id, permissionResult{Outcome: cancelled()}, func() (any, error) {
		result := permissionResult{Outcome: request.selectOption("reject_once"), Answers: map[string]string{}}
		for i, asked := range questions[:min(len(questions), maxFields)] {
			q := agent.Question{ID: fmt.Sprint(t.requestID(id), " ", i), Text: asked.Question, Choices: asked.Options, Multiple: asked.MultiSelect, FreeText: true}
			if len(questions) > 1 {
				q.Text = fmt.Sprintf("(%d/%d) %s", i+1, len(questions), q.Text)
			}
			answer, err := t.host.Ask(t.permitCtx, q)
			if err != nil || answer.Declined {
				return result, err
			}
			result.Outcome, result.Answers[strconv.Itoa(i)] = request.selectOption("allow_once"), q.Words(answer)
		}
		return result, nil
	})
}
