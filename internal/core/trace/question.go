package trace

import (
	"slices"
	"strconv"
	"strings"
)

// A Format says how to show what a permission would allow. The zero value is plain text.
type Format string

// The formats.
const (
	DiffFormat     Format = "diff"
	MarkdownFormat Format = "markdown"
	CommandFormat  Format = "command"
)

// A Choice is an answer that a question offers.
type Choice struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// Choices are the choices of one question. A person picks one by its label, or by its number.
type Choices []Choice

// Number returns what picks choice i: its position from 1. If a label is a number too, the position has a "#"
// before it, so that the two cannot be confused.
func (c Choices) Number(i int) string {
	if c.hasNumericLabel() {
		return "#" + strconv.Itoa(i+1)
	}
	return strconv.Itoa(i + 1)
}

func (c Choices) hasNumericLabel() bool {
	return slices.ContainsFunc(c, func(choice Choice) bool {
		_, err := strconv.Atoi(choice.Label)
		return err == nil
	})
}

// Find returns the index of the choice that a person has typed, or -1.
func (c Choices) Find(typed string) int {
	typed = strings.TrimSpace(typed)
	if i := slices.IndexFunc(c, func(choice Choice) bool { return choice.Label == typed }); i >= 0 {
		return i
	}
	digits, marked := strings.CutPrefix(typed, "#")
	if n, err := strconv.Atoi(digits); err == nil && 1 <= n && n <= len(c) && (marked || !c.hasNumericLabel()) {
		return n - 1
	}
	return slices.IndexFunc(c, func(choice Choice) bool { return strings.EqualFold(strings.TrimSpace(choice.Label), typed) })
}

// Lines lists the choices as plain text, each with its number.
func (c Choices) Lines() []string {
	lines := make([]string, len(c))
	for i, choice := range c {
		lines[i] = c.Number(i) + ". " + choice.Label
		if choice.Description != "" {
			lines[i] += ": " + choice.Description
		}
	}
	return lines
}
