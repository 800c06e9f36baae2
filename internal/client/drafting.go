package client

import (
	"context"
	"net/http"
	"net/url"
)

// A Document is a written procedure. It is given either as an upload or as text files.
type Document struct {
	Upload  string         `json:"upload,omitempty" doc:"The id of an upload: one text file, or a zip of them."`
	Files   []DocumentFile `json:"files,omitempty" doc:"Instead of an upload."`
	LeftOut []LeftOutFile  `json:"left_out,omitempty" doc:"With files: the bundle's other files, which the agent knows only by name."`
}

// A DocumentFile is one text file of a Document.
type DocumentFile struct {
	Name string `json:"name" doc:"Its path in the bundle, with / between folders."`
	Text string `json:"text"`
}

// A DraftRequest asks an agent to write a new flow.
type DraftRequest struct {
	Goal     string    `json:"goal,omitempty" doc:"What the flow is for, in plain words. With a document it may be left out."`
	Document *Document `json:"document,omitempty" doc:"Every step and route must then quote it."`
	Agent    string    `json:"agent,omitempty" doc:"By default the only working agent besides echo. With echo, the goal is matched against published capabilities."`
	Name     string    `json:"name,omitempty" doc:"By default the agent's choice, made distinct from the workspace's drafts. One that is taken is refused with 409."`
	Replace  bool      `json:"replace,omitempty" doc:"The name may be taken. The proposal then has that file's revision."`
}

// A ReviseRequest asks an agent a question about a draft in the workspace, or asks it to change the draft.
type ReviseRequest struct {
	Request      string    `json:"request" doc:"A question or a change, in plain words."`
	Document     *Document `json:"document,omitempty" doc:"Every step and route that is added or changed must then quote it."`
	Agent        string    `json:"agent,omitempty" doc:"By default the only working agent besides echo."`
	Conversation string    `json:"conversation,omitempty" maxLength:"200" doc:"Requests about this draft with the same name go in order, and the agent remembers them."`
}

// A Proposal is the output of a run that drafts or revises a flow. No file is written until the proposal is
// applied.
type Proposal struct {
	Name    string `json:"name" doc:"The draft that it is for: flows/NAME.yaml."`
	Made    string `json:"made" enum:"agent,matching" doc:"By an agent, or by matching the goal's words against published capabilities."`
	Answer  string `json:"answer,omitempty" doc:"The reply to a request that changes nothing. There is then no source."`
	Summary string `json:"summary,omitempty" doc:"What the flow does, or what the change does."`

	Source   string `json:"source,omitempty" doc:"The whole file. To apply it, PUT this and revision to /api/drafts/NAME."`
	Revision string `json:"revision,omitempty" doc:"That of the file which it was made from or replaces. Absent for a new file."`
	Diff     string `json:"diff,omitempty" doc:"For a revision: the change, as a unified diff."`

	Warnings  []Warning  `json:"warnings,omitempty" doc:"What to look at before applying it."`
	Grounding *Grounding `json:"grounding,omitempty" doc:"Present if there is a source, and there was a document."`
}

// A Warning reports that a Proposal gives a flow more rights or removes an approval.
type Warning struct {
	Kind    string `json:"kind" enum:"command,effects,approval"`
	Step    string `json:"step,omitempty" doc:"The step's id."`
	Message string `json:"message" doc:"One sentence, which names the step. It may end with a script of several lines."`
}

// A GroundingRequest asks the server to check a draft's quotes against a document.
type GroundingRequest struct {
	Draft    Draft    `json:"draft"`
	Document Document `json:"document"`
}

// A Grounding says where a flow's quotes are in a document, and which sections are not quoted.
type Grounding struct {
	Files     []DocumentFile `json:"files" nullable:"false" doc:"The document as it was read, with \\n as its line ends. Spans are places in these texts."`
	LeftOut   []LeftOutFile  `json:"left_out,omitempty" doc:"The files of a bundle that were not read."`
	Quotes    []Quote        `json:"quotes" nullable:"false" doc:"One for each step and route, in the order of the flow's file."`
	Uncovered []Section      `json:"uncovered" nullable:"false" doc:"The sections from which nothing is quoted."`
}

// A LeftOutFile is a file or folder of a document that was not read.
type LeftOutFile struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// A Quote is the text of the document that one step or route is based on.
type Quote struct {
	Step     string `json:"step" doc:"The step's id; for a route, its branch's."`
	Case     string `json:"case,omitempty" doc:"Present for a route."`
	Location string `json:"location" doc:"FILE:LINE:COLUMN in the flow."`
	File     string `json:"file,omitempty" doc:"The name of one of the document's files."`
	Quote    string `json:"quote,omitempty" doc:"As the flow has it."`
	Line     int    `json:"line,omitempty" doc:"The line of that file on which it begins, from 1."`
	Spans    []Span `json:"spans,omitempty" doc:"Where it is in that file: one span, or one for each piece around an ellipsis."`
	Problem  string `json:"problem,omitempty" doc:"Why it is refused. It then has no spans. In a proposal, only what a revision left untouched can have one."`
}

// A Span is a range in a DocumentFile's text.
type Span struct {
	Start int `json:"start" doc:"In UTF-16 code units, from 0."`
	End   int `json:"end" doc:"The first unit after it."`
}

// A Section is a heading with the text up to the next heading, or the text before a file's first heading.
type Section struct {
	File  string `json:"file"`
	Title string `json:"title" doc:"Empty where there is no heading."`
	Line  int    `json:"line" doc:"From 1."`
	Span
}

// StartDraft starts a run whose output is a Proposal.
func (c *Client) StartDraft(ctx context.Context, request DraftRequest) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, "/api/flow-drafts", request)
}

// StartRevision starts a run whose output is a Proposal for a draft in the workspace.
func (c *Client) StartRevision(ctx context.Context, name string, request ReviseRequest) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, "/api/drafts/"+url.PathEscape(name)+"/revisions", request)
}

// Proposal returns the output of a run that drafted or revised a flow.
func (c *Client) Proposal(ctx context.Context, id string) (Proposal, error) {
	return call[Proposal](ctx, c, http.MethodGet, runPath(id, "/proposal"), nil)
}

// CheckGrounding looks for a draft's quotes in a document. An invalid quote is reported in the result, not as
// an error.
func (c *Client) CheckGrounding(ctx context.Context, request GroundingRequest) (Grounding, error) {
	return call[Grounding](ctx, c, http.MethodPost, "/api/grounding-checks", request)
}
