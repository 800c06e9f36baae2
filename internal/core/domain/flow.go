package domain

import "time"

// A Program is the text of a flow as it was when it was run or published. It never changes.
type Program struct {
	ID, File, Source string
	// Uses maps each NAME@VERSION that the text names, with 0 for the newest, to a program's id.
	Uses map[string]string
}

// A FlowVersion is a published flow.
type FlowVersion struct {
	Name      string
	Number    int
	Program   string
	Published time.Time
}
