package agent

import (
	"cmp"
	"strings"
)

// This file defines what an agent can ask of a person.

// A Permission is an agent's request to use a tool.
type Permission struct {
	// ID, if set, is the same when the request is reported again after Turn.Attach.
	ID string
	// Given is set if the agent already has its answer from an earlier Errand. The host then only records it.
	Given *bool

	Title string
	// Effect comes from a field of the protocol, never from the title. It is empty if the back end does not
	// report it. No config grants a request with an empty Effect.
	Effect Effect
	// Paths are all the files that the call names. They are absolute, or relative to Turn.Dir.
	Paths []string
	// Command is the exact command line, if the back end reports it.
	Command string
	// Input is the call's raw arguments, usually JSON.
	Input string
	// Edits are the changes to files that the call makes, if the back end reports them.
	Edits []Edit
	// Plan is the Markdown of a plan that the agent wants to start on.
	Plan string
}

// An Edit replaces the text Old with New in a file. Both may be the whole file, or only a part of it.
type Edit struct {
	Path, Old, New string
	// Created means that New is the whole file, and that the back end reports no earlier text.
	Created bool
}

// A Verdict is the answer to a Permission.
type Verdict struct {
	Allowed bool
	// Reason is what the person said when they denied the request. It may be empty.
	Reason string
}

// A Question is something that an agent asks the person who it works for.
type Question struct {
	// ID, if set, is the same when the question is reported again after Turn.Attach.
	ID      string
	Text    string
	Choices []Choice
	// Multiple allows more than one of the Choices. FreeText allows an answer that is none of them.
	Multiple, FreeText bool
}

// A Choice is an answer that a Question offers.
type Choice struct{ Label, Description string }

// An Answer holds either the indexes of the Choices that a person picked, or their own Text.
type Answer struct {
	Choices []int
	Text    string
	// Declined means that the person would not answer, or that nobody answered in time.
	Declined bool
}

// Words returns an answer as text: the labels of its choices, or else the person's own words.
func (q Question) Words(answer Answer) string {
	var labels []string
	for _, i := range answer.Choices {
		labels = append(labels, q.Choices[i].Label)
	}
	return cmp.Or(strings.Join(labels, ", "), answer.Text)
}
