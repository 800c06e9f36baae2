package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/trace"
	"errand/internal/engine/checkout"
	"errand/internal/host/git"
	"errand/internal/server/auth"
	"errand/internal/text/decode"
)

const (
	maxChangedFiles = 5000
	// A list has the hunks of files up to maxListedFile bytes, and maxListedHunks in all. One file alone can have maxFileHunks.
	maxListedFile, maxListedHunks, maxFileHunks = 64 << 10, 1 << 20, 4 << 20
)

// changesHandler serves changes file by file, for a review. Undo, push and pull request are commands in the conversation.
type changesHandler struct{ *Deps }

func (h changesHandler) register(api huma.API) {
	route(api, "getRunChanges", http.MethodGet, "/api/runs/{id}/changes", "List the files that a run has changed, with their lines", h.ofRun)
	route(api, "getConversationChanges", http.MethodGet, "/api/conversations/{id}/changes", "List the files that /diff would show, with their lines", h.ofConversation)
}

// FileParam is the query parameter that picks one changed file.
type FileParam struct {
	File string `query:"file" maxLength:"4096" doc:"Only the file with this path, which can then have larger hunks."`
}

func (p FileParam) limit() git.HunkLimit {
	if p.File != "" {
		return git.HunkLimit{Path: p.File, PerFile: maxFileHunks, Total: maxFileHunks}
	}
	return git.HunkLimit{PerFile: maxListedFile, Total: maxListedHunks}
}

func (h changesHandler) ofConversation(ctx context.Context, in *struct {
	ConversationParam
	FileParam
},
) (*response[client.Changes], error) {
	by := auth.Principal(ctx)
	conversation, err := h.findConversation(by, in.Name)
	if err != nil {
		return nil, err
	}
	own, err := h.Chat.Checkout(by, conversation)
	if err != nil || own.Project == "" {
		return &response[client.Changes]{h.toChanges(checkout.Review{}, "")}, err
	}
	review, err := h.Checkouts.ReviewTotal(ctx, checkout.ID(own.Key, own.Project), in.limit())
	changes := h.toChanges(review, in.File)
	changes.Project, changes.Conversation = own.Project, in.Name
	return &response[client.Changes]{changes}, err
}

func (h changesHandler) ofRun(ctx context.Context, in *struct {
	IDParam
	FileParam
	Checkout string `query:"checkout" maxLength:"64" doc:"The id of one of the run's checkouts."`
},
) (*response[client.Changes], error) {
	events, err := h.eventsOfSteps(&stepParams{IDParam: in.IDParam}, trace.Diff)
	if err != nil || len(events) == 0 {
		return &response[client.Changes]{h.toChanges(checkout.Review{}, "")}, err
	}
	all, id := checkoutsOf(events), cmp.Or(in.Checkout, events[0].ID)
	if events = slices.DeleteFunc(events, func(e trace.Event) bool { return e.ID != id }); len(events) == 0 {
		return nil, errs.Refuse(errs.ErrNotFound, "run %s has changed nothing in checkout %q; leave the checkout out for a list", in.ID, id)
	}
	from, to := statesOf(events)
	review, err := h.Checkouts.Review(ctx, id, from, to, in.limit())
	if err != nil {
		return nil, err
	}
	changes := h.toChanges(review, in.File)
	if len(all) > 1 {
		changes.Checkouts = all
	}
	changes.Conversation, err = h.conversationAt(auth.Principal(ctx), in.ID, id)
	return &response[client.Changes]{changes}, err
}

// checkoutsOf lists the checkouts that events are about, in the order of their first events.
func checkoutsOf(events []trace.Event) (all []client.RunCheckout) {
	seen := map[string]bool{}
	for _, e := range events {
		if !seen[e.ID] {
			seen[e.ID], all = true, append(all, client.RunCheckout{ID: e.ID, Step: e.Step})
		}
	}
	return all
}

// conversationAt returns the name of a run's conversation, if the principal can write there and it still has the checkout.
func (h changesHandler) conversationAt(by identity.Principal, runID, checkoutID string) (string, error) {
	origin, err := h.Runs.Origin(runID)
	if err != nil || !by.Can(identity.StartRuns) {
		return "", err
	}
	name, conversation, err := h.conversationOf(by, origin)
	if name == "" {
		return "", err
	}
	own, err := h.Chat.Checkout(by, conversation)
	if err != nil || checkout.ID(own.Key, own.Project) != checkoutID {
		return "", err
	}
	return name, nil
}

var fileStatuses = map[byte]string{'A': "added", 'D': "deleted", 'R': "renamed"}

// toChanges converts a review, and masks the secrets in it. If only is set, it lists just the file with that path.
func (h changesHandler) toChanges(review checkout.Review, only string) client.Changes {
	const ordinaryMode = "100644"
	mask := func(text string) string { return decode.Repair(h.Redactor.String(text)) }
	out := client.Changes{
		Project: review.Project, Branch: review.Branch, Files: []client.ChangedFile{}, Count: len(review.Files),
		Total: review.IsTotal, State: review.State, UndoRun: review.UndoRun, Unpushed: review.IsUnpushed, HasForge: review.HasForge,
	}
	for _, f := range review.Files {
		out.Added, out.Deleted = out.Added+f.Added, out.Deleted+f.Deleted
		if len(out.Files) == maxChangedFiles || only != "" && f.Path != only {
			continue
		}
		file := client.ChangedFile{
			Path: mask(f.Path), OldPath: mask(f.OldPath), Status: cmp.Or(fileStatuses[f.Status], "modified"),
			Added: f.Added, Deleted: f.Deleted, Binary: f.IsBinary, Hunks: mask(f.Hunks),
		}
		if f.Mode != f.OldMode && f.Status != 'D' && (f.Status != 'A' || f.Mode != ordinaryMode) {
			file.Mode = f.Mode
		}
		out.Files = append(out.Files, file)
	}
	return out
}
