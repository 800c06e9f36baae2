// Package draft asks an agent to write a flow from a goal or a document, or to revise an existing flow. Each
// request is a run of one turn. The package checks the agent's answer and converts it to a client.Proposal.
// It never writes a file.
package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/source/document"
	"errand/internal/storage/blob"
)

// The limits of a request, in bytes. With document.MaxText and maxCatalogueSize, they fit in one prompt.
const (
	// MaxRequestSize is the largest size of a goal or of a revision request.
	MaxRequestSize = 32 << 10
	// MaxFlowSize is the largest size of a flow that can be revised.
	MaxFlowSize = 256 << 10
)

// The values of run.Origin.Source for the runs that a Drafter starts.
const (
	sourceDraft  = "draft"
	sourceRevise = "revise"
)

// A Drafter starts the runs that draft and revise flows, and checks the agents' answers.
type Drafter struct {
	Runner *runner.Runner
	Flows  *flowrepo.Repo
	Drafts *flowrepo.Folder
	Files  *blob.Store
	// Agents returns the enabled agents, sorted by name.
	Agents func(ctx context.Context) []Agent
	// Channels returns the names of the configured channels.
	Channels func() []string
}

// A task holds the parts of a request that Review needs. It is stored as the run's input, to survive a crash.
type task struct {
	// Request is the goal of a new flow, or the revision request.
	Request string `json:"words"`
	// Name is the flow's name, if it has been chosen. Revision and Source describe the flow's existing file.
	Name     string `json:"name,omitempty"`
	Revision string `json:"revision,omitempty"`
	Source   string `json:"source,omitempty"`

	Document *document.Document `json:"document,omitempty"`
	// Matching is true if the flow is built by matching words, without an agent.
	Matching bool `json:"matching,omitempty"`
	// Note is appended to the proposal's summary.
	Note string `json:"note,omitempty"`
}

// HasProposal reports whether a run's output is a client.Proposal.
func HasProposal(r run.Run) bool {
	return r.Origin.Source == sourceDraft || r.Origin.Source == sourceRevise
}

// Draft starts a run that proposes a new flow, and returns its id.
func (d *Drafter) Draft(ctx context.Context, by identity.Principal, request client.DraftRequest) (id string, err error) {
	t, err := d.newTask(by.Person, request.Goal, request.Document)
	if err != nil {
		return "", err
	}
	if t.Request == "" && t.Document == nil {
		return "", errs.Refuse(errs.ErrInvalid, "say what the flow is for, or give a document to follow")
	}
	t.Name = request.Name
	if t.Name != "" || request.Replace {
		if t.Revision, err = d.checkName(t.Name, request.Replace); err != nil {
			return "", err
		}
	}
	agents := d.Agents(ctx)
	author, err := chooseAgent(agents, request.Agent)
	if err != nil {
		return "", err
	}
	turn := runner.Request{By: by, Origin: run.Origin{Source: sourceDraft, Name: by.Name, Internal: true}, Agent: author.Name, Context: t}
	t.Matching = !author.canWriteFlows()
	if t.Matching {
		turn.Prompt, t.Note = "Match against published capabilities: "+t.goal(), describeProblems(agents)
	} else if turn.Prompt, err = d.prompt(sourceDraft, t, agents); err != nil {
		return "", err
	}
	id, _, err = d.Runner.Submit(turn)
	return id, err
}

// Revise starts a run that answers a question about a draft or proposes a change to it, and returns its id.
func (d *Drafter) Revise(ctx context.Context, by identity.Principal, name string, request client.ReviseRequest) (id string, err error) {
	t, err := d.newTask(by.Person, request.Request, request.Document)
	if err != nil {
		return "", err
	}
	if t.Request == "" {
		return "", errs.Refuse(errs.ErrInvalid, "say what to change, or what you want to know")
	}
	file, err := d.readForRevision(name)
	if err != nil {
		return "", err
	}
	t.Name, t.Revision, t.Source = name, file.Revision, file.Source
	agents := d.Agents(ctx)
	author, err := chooseAgent(agents, request.Agent)
	if err != nil {
		return "", err
	}
	if !author.canWriteFlows() {
		return "", errs.Refuse(errs.ErrInvalid, "%s", joinSentences("Revising needs a working agent other than echo; `errand doctor` checks those in errand.yaml.", describeProblems(agents)))
	}
	turn := runner.Request{By: by, Origin: run.Origin{Source: sourceRevise, Name: by.Name, Internal: true}, Agent: author.Name, Context: t}
	if request.Conversation != "" {
		turn.Origin.Conversation = by.KeyPrefix() + run.Key(sourceRevise, name, request.Conversation)
	}
	if turn.Prompt, err = d.prompt(sourceRevise, t, agents); err != nil {
		return "", err
	}
	// A run stores its input with secrets masked. A change to that copy would write the mask into the file.
	if masked, err := d.Runner.Validate(turn); err == nil && !strings.Contains(masked.Prompt, t.Source) {
		return "", errs.Refuse(errs.ErrInvalid, "%s holds a secret from errand.yaml, which no agent is shown; make it a resource first", file.Path)
	}
	id, _, err = d.Runner.Submit(turn)
	return id, err
}

func (d *Drafter) newTask(by identity.Person, request string, input *client.Document) (t *task, err error) {
	if len(request) > MaxRequestSize {
		return nil, errs.Refuse(errs.ErrTooLarge, "the request is over the limit of %d KiB; give a long text as a document", MaxRequestSize>>10)
	}
	t = &task{Request: strings.TrimSpace(request)}
	if input != nil {
		t.Document, err = d.readDocument(by, *input)
	}
	return t, err
}

func (t *task) goal() string {
	if t.Request == "" {
		return "Follow the procedure in " + t.Document.Files[0].Name + "."
	}
	return t.Request
}

func (d *Drafter) readDocument(by identity.Person, input client.Document) (*document.Document, error) {
	if (input.Upload == "") == (len(input.Files) == 0) {
		return nil, errs.Refuse(errs.ErrInvalid, "a document needs one of upload and files")
	}
	if input.Upload == "" {
		return document.FromTexts(input.Files, input.LeftOut...)
	}
	upload, err := d.Files.Get(by, input.Upload)
	if err != nil {
		return nil, err
	}
	return document.Read(upload.Path)
}

// checkName checks the requested name of a new flow. It returns the revision of the file that the flow would
// replace, or "" if there is no such file.
func (d *Drafter) checkName(name string, replace bool) (revision string, err error) {
	if name == "" {
		return "", errs.Refuse(errs.ErrInvalid, "name the draft that is to be replaced")
	}
	if _, _, err := flow.SplitRef(name); err != nil {
		return "", errs.Refuse(errs.ErrInvalid, "%v", err)
	}
	file, err := d.Drafts.Read(name)
	switch {
	case errors.Is(err, errs.ErrNotFound):
		return "", nil
	case file.Revision == "":
		return "", err
	case !replace:
		return "", errs.Refuse(errs.ErrConflict, "%s is already there; choose another name, or ask to replace it", file.Path)
	}
	return file.Revision, nil
}

// readForRevision reads a draft, which must be valid YAML but may have faults as a flow.
func (d *Drafter) readForRevision(name string) (flowrepo.Draft, error) {
	file, err := d.Drafts.Read(name)
	if err != nil {
		return file, err
	}
	if len(file.Source) > MaxFlowSize {
		return file, errs.Refuse(errs.ErrTooLarge, "%s is over the limit of %d KiB for revising; move some steps to a sub-flow", file.Path, MaxFlowSize>>10)
	}
	root, faults := yamlfile.Parse(file.Path, []byte(file.Source))
	if faults != nil || root.Kind != yamlfile.Map {
		_, err = d.Flows.Check(file.Path, file.Source)
	}
	return file, err
}

// joinSentences joins the sentences that are not empty.
func joinSentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}

// unusedName converts text to a flow name that no draft and no published flow has. With the name of a
// published flow, the draft would become that flow's next version.
func (d *Drafter) unusedName(text string) (string, error) {
	parts := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.Ll, unicode.Lo, unicode.Nd) })
	stem := cmp.Or(strings.TrimRight(fmt.Sprintf("%.48s", strings.Join(parts, "-")), "-"), "draft")
	drafts, err := d.Drafts.List()
	if err != nil {
		return "", err
	}
	taken := map[string]bool{}
	for _, draft := range drafts {
		taken[strings.ToLower(draft.Name)] = true
	}
	for name, n := stem, 2; ; name, n = fmt.Sprintf("%s-%d", stem, n), n+1 {
		_, err := d.Flows.Find(name)
		switch {
		case err == nil || taken[name]:
		case errors.Is(err, errs.ErrNotFound):
			return name, nil
		default:
			return "", err
		}
	}
}
