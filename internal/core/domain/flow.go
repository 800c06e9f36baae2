package domain

import "time"

// A Program is an immutable copy of a flow's text, made when the flow was run or published.
type Program struct {
	ID, File, Source string
	// Uses maps each sub-flow's NAME@VERSION to a program id. Version 0 means the newest.
	Uses map[string]string
}

// A FlowVersion is a published flow.
type FlowVersion struct {
	Name      string
	Number    int
	Program   string
	Published time.Time
}
