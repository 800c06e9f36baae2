package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// A Draft is the text of a flow file.
type Draft struct {
	File   string `json:"file" maxLength:"4096" doc:"Names the file in faults, and the flow if it has no name."`
	Source string `json:"source"`
}

// A Flow describes a flow, with its inputs, outputs and required resources.
type Flow struct {
	Name        string            `json:"name"`
	Version     int               `json:"version,omitempty" doc:"Absent for a draft."`
	Description string            `json:"description"`
	Capability  bool              `json:"capability" doc:"Whether it is one agent step."`
	Steps       int               `json:"steps"`
	TakesFiles  bool              `json:"takes_files,omitempty" doc:"Whether a run of it may be given files."`
	Inputs      json.RawMessage   `json:"inputs,omitempty"`
	Outputs     json.RawMessage   `json:"outputs,omitempty"`
	Resources   map[string]string `json:"resources,omitempty"`
	Uses        []string          `json:"uses,omitempty" doc:"The sub-flows that it names without a version. It keeps the versions that it was published with."`
	Published   time.Time         `json:"published,omitzero"`
	Source      string            `json:"source,omitempty" doc:"Its text, where one flow is asked for."`
	Unchanged   bool              `json:"unchanged,omitempty" doc:"After publishing: this version already had the text."`
}

// A DraftFile is flows/NAME.yaml in the workspace.
type DraftFile struct {
	Name     string    `json:"name"`
	Path     string    `json:"path"`
	Source   string    `json:"source,omitempty" doc:"Absent in lists."`
	Revision string    `json:"revision,omitempty" doc:"Changes whenever the file does. Absent in lists."`
	Modified time.Time `json:"modified"`
	Flow     string    `json:"flow,omitempty" doc:"In lists: the name under which it is published."`
	Problem  string    `json:"problem,omitempty" doc:"With ignored=true: why the file is not a draft."`
}

// A SaveRequest replaces a DraftFile's text.
type SaveRequest struct {
	Source   string `json:"source"`
	Revision string `json:"revision,omitempty" doc:"The one that was edited, or none for a new file. Any other is refused with 409."`
}

// DraftFile reads a draft in the workspace.
func (c *Client) DraftFile(ctx context.Context, name string) (DraftFile, error) {
	return call[DraftFile](ctx, c, http.MethodGet, "/api/drafts/"+url.PathEscape(name), nil)
}

// SaveDraft writes a draft in the workspace.
func (c *Client) SaveDraft(ctx context.Context, name string, request SaveRequest) (DraftFile, error) {
	return call[DraftFile](ctx, c, http.MethodPut, "/api/drafts/"+url.PathEscape(name), request)
}

// CheckFlow validates a draft. If the draft is invalid, the error is a Problem that lists the faults.
func (c *Client) CheckFlow(ctx context.Context, draft Draft) (Flow, error) {
	return call[Flow](ctx, c, http.MethodPost, "/api/flow-checks", draft)
}

// PublishFlow stores a draft as the newest version of the flow with that name.
func (c *Client) PublishFlow(ctx context.Context, draft Draft) (Flow, error) {
	return call[Flow](ctx, c, http.MethodPost, "/api/flows", draft)
}

// Flows yields the newest version of each published flow.
func (c *Client) Flows(ctx context.Context) iter.Seq2[Flow, error] {
	return listAll[Flow](ctx, c, "/api/flows")
}

// RemoveFlow removes every published version of a flow.
func (c *Client) RemoveFlow(ctx context.Context, name string) error {
	return callDelete(ctx, c, "/api/flows/"+url.PathEscape(name))
}
