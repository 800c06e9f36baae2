// Package draft turns a goal or a document into a flow, and a request into a change to one. Each is a
// run of one turn, whose answer is reviewed here and becomes a client.Proposal. It writes no file.
package draft

import (
	"context"
	"errors"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/source/document"
	"errand/internal/storage/blob"
)

// The limits of a request, in bytes. With document.MaxText and maxCatalogue, they fit one prompt.
const (
	// MaxRequestSize bounds a goal, and a request about a flow.
	MaxRequestSize = 32 << 10
	// MaxFlowSize bounds the flow that is revised.
	MaxFlowSize = 256 << 10
)

// The sources of the runs that a Drafter starts.
const (
	drafting = "draft"
	revising = "revise"
)

// A Drafter starts the runs that draft and revise, and reviews their answers.
type Drafter struct {
	Runner *runner.Runner
	Flows  *flowrepo.Repo
	Drafts *flowrepo.Folder
	Files  *blob.Shelf
	// Agents returns the enabled agents, by name.
	Agents func(ctx context.Context) []Agent
	// Channels returns the names of the config's channels.
	Channels func() []string
}

// A brief is what a review needs to know of its request. It is the run's input, and so outlives a crash.
type brief struct {
	// Words are the goal or the request.
	Words string `json:"words"`
	// Name is empty where it is still to be chosen. Revision and Source are those of its file.
	Name     string `json:"name,omitempty"`
	Revision string `json:"revision,omitempty"`
	Source   string `json:"source,omitempty"`

	Document *document.Document `json:"document,omitempty"`
	// Matching means that no agent is asked.
	Matching bool `json:"matching,omitempty"`
	// Note goes at the end of the summary.
	Note string `json:"note,omitempty"`
}

// HasProposal reports whether a run's output is a client.Proposal.
func HasProposal(r run.Run) bool { return r.Origin.Source == drafting || r.Origin.Source == revising }

// Draft starts a run that proposes a new flow, and returns its id.
func (d *Drafter) Draft(ctx context.Context, request client.DraftRequest) (id string, err error) {
	b, err := d.newBrief(request.Goal, request.Document)
	if err != nil {
		return "", err
	}
	if b.Words == "" && b.Document == nil {
		return "", run.Refuse(run.ErrInvalid, "say what the flow is for, or give a document to follow")
	}
	if b.Name = request.Name; b.Name != "" || request.Replace {
		if b.Revision, err = d.claim(b.Name, request.Replace); err != nil {
			return "", err
		}
	}
	agents := d.Agents(ctx)
	author, err := choose(agents, request.Agent)
	if err != nil {
		return "", err
	}
	turn := runner.Request{Origin: run.Origin{Source: drafting, Reviewed: true}, Agent: author.Name, Brief: b}
	if b.Matching = !author.writes(); b.Matching {
		turn.Prompt, b.Note = "Match against published capabilities: "+b.goal(), broken(agents)
	} else if turn.Prompt, err = d.prompt(drafting, b, agents); err != nil {
		return "", err
	}
	id, _, err = d.Runner.Submit(turn)
	return id, err
}

// Revise starts a run that answers a question about a draft or proposes a change, and returns its id.
func (d *Drafter) Revise(ctx context.Context, name string, request client.ReviseRequest) (id string, err error) {
	b, err := d.newBrief(request.Request, request.Document)
	if err != nil {
		return "", err
	}
	if b.Words == "" {
		return "", run.Refuse(run.ErrInvalid, "say what to change, or what you want to know")
	}
	file, err := d.revisable(name)
	if err != nil {
		return "", err
	}
	b.Name, b.Revision, b.Source = name, file.Revision, file.Source
	agents := d.Agents(ctx)
	author, err := choose(agents, request.Agent)
	if err != nil {
		return "", err
	}
	if !author.writes() {
		return "", run.Refuse(run.ErrInvalid, "%s", sentences("Revising needs a working agent other than echo; `errand doctor` checks those in errand.yaml.", broken(agents)))
	}
	turn := runner.Request{Origin: run.Origin{Source: revising, Reviewed: true}, Agent: author.Name, Brief: b}
	if request.Conversation != "" {
		turn.Origin.Conversation = run.Key(revising, name, request.Conversation)
	}
	if turn.Prompt, err = d.prompt(revising, b, agents); err != nil {
		return "", err
	}
	// A run keeps only a masked copy, and applying a change to that would write the mask to the file.
	if masked, err := d.Runner.Admit(turn); err == nil && !strings.Contains(masked.Prompt, b.Source) {
		return "", run.Refuse(run.ErrInvalid, "%s holds a secret from errand.yaml, which no agent is shown; make it a resource first", file.Path)
	}
	id, _, err = d.Runner.Submit(turn)
	return id, err
}

func (d *Drafter) newBrief(words string, given *client.Document) (b *brief, err error) {
	if len(words) > MaxRequestSize {
		return nil, run.Refuse(run.ErrTooLarge, "the request is over the limit of %d KiB; give a long text as a document", MaxRequestSize>>10)
	}
	b = &brief{Words: strings.TrimSpace(words)}
	if given != nil {
		b.Document, err = d.read(*given)
	}
	return b, err
}

func (b *brief) goal() string {
	if b.Words == "" {
		return "Follow the procedure in " + b.Document.Files[0].Name + "."
	}
	return b.Words
}

func (d *Drafter) read(given client.Document) (*document.Document, error) {
	if (given.Upload == "") == (len(given.Files) == 0) {
		return nil, run.Refuse(run.ErrInvalid, "a document needs one of upload and files")
	}
	if given.Upload == "" {
		return document.FromTexts(given.Files)
	}
	kept, err := d.Files.Kept(given.Upload)
	if err != nil {
		return nil, err
	}
	return document.Read(kept.Path)
}

// claim checks a name that was asked for, and returns the revision of the file that it would replace.
func (d *Drafter) claim(name string, replace bool) (revision string, err error) {
	if name == "" {
		return "", run.Refuse(run.ErrInvalid, "name the draft that is to be replaced")
	}
	if _, _, err := flow.SplitRef(name); err != nil {
		return "", run.Refuse(run.ErrInvalid, "%v", err)
	}
	file, err := d.Drafts.Read(name)
	switch {
	case errors.Is(err, run.ErrNotFound):
		return "", nil
	case file.Revision == "":
		return "", err
	case !replace:
		return "", run.Refuse(run.ErrConflict, "%s is already there; choose another name, or ask to replace it", file.Path)
	}
	return file.Revision, nil
}

// revisable returns a draft that can be edited. It may have faults as a flow, but not as YAML.
func (d *Drafter) revisable(name string) (flowrepo.Draft, error) {
	file, err := d.Drafts.Read(name)
	if err != nil {
		return file, err
	}
	if len(file.Source) > MaxFlowSize {
		return file, run.Refuse(run.ErrTooLarge, "%s is over the limit of %d KiB for revising; move some steps to a sub-flow", file.Path, MaxFlowSize>>10)
	}
	root, faults := yamlfile.Parse(file.Path, []byte(file.Source))
	if faults != nil || root.Kind != yamlfile.Map {
		_, err = d.Flows.Check(file.Path, file.Source)
	}
	return file, err
}

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}
