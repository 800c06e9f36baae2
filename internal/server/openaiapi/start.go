package openaiapi

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
	"errand/internal/storage/store"
)

const (
	// After the person's prefix, a conversation's key has namedKind if the caller has named it, here or in /api.
	// It has chainKind if the conversation is a chain of responses.
	namedKind = "api"
	chainKind = "responses"
	// runsPerRead is how many whole runs are read at once.
	runsPerRead = 20
)

// startRun submits the run for a call, and returns its id.
func (h *handler) startRun(c call, key string, txOps ...store.TxOp) (id string, err error) {
	request := runner.Request{By: c.by.Principal, Key: key, TxOps: txOps, Origin: run.Origin{Source: "api", Name: c.by.Name, TraceParent: c.traceParent}}
	if c.previous != "" {
		h.chainMu.Lock()
		defer h.chainMu.Unlock()
	}
	if agent, isAgent := h.findAgent(c.by, c.model); isAgent {
		traits := agent.Traits()
		err = h.setAgent(&request, c, traits.NeedsHistory || traits.OpensSessions)
	} else {
		err = h.setFlow(&request, c)
	}
	if err == nil {
		id, _, err = h.Runner.Submit(request)
	}
	return id, err
}

// setFlow fills in a request to run a flow, which gets only the latest message.
func (h *handler) setFlow(request *runner.Request, c call) error {
	entry, err := h.findFlow(c.by, c.model)
	if err != nil {
		return err
	}
	_, latest := splitLatest(c.messages)
	if len(latest.files) > 0 {
		return invalidParam("model", "%s is a flow, and takes only text", c.model)
	}
	request.Flow, request.Version, request.Program = entry.Flow, entry.Version, entry.Program
	request.Input, err = runner.InputFromText(entry.Flow, latest.text)
	return err
}

// setAgent fills in a request for an agent's turn, with all messages in one prompt. An agent that keeps
// history gets a conversation if a later call may continue from this call.
func (h *handler) setAgent(request *runner.Request, c call, keepsHistory bool) (err error) {
	origin, before := &request.Origin, ""
	switch {
	case c.conversation != "":
		origin.Conversation = c.by.KeyPrefix() + run.Key(namedKind, c.conversation)
		var conversation domain.Conversation
		conversation, err = h.Conversations.Get(origin.Conversation)
		origin.Generation, origin.Settings = conversation.Generation, conversation.Settings
		origin.Project = cmp.Or(c.by.Project(conversation.Project), config.NoProject)
	case c.previous != "":
		before, err = h.continueFrom(c, origin)
	}
	if err != nil {
		return err
	}
	if origin.Conversation == "" && keepsHistory && c.continuable {
		origin.Conversation = c.by.KeyPrefix() + run.Key(chainKind, h.Runs.NewID())
	}
	request.Agent, request.Prompt = c.model, buildPrompt(before, c.messages, c.schema)
	if _, err := h.Runner.Validate(*request); err != nil { // Validate before storing any file.
		return err
	}
	for _, m := range c.messages {
		for _, upload := range m.files {
			id, file, err := h.Files.Put(c.by.Person, upload.name, bytes.NewReader(upload.data))
			if err != nil {
				return fmt.Errorf("keep file %.100q: %w", upload.name, err)
			}
			origin.Attachments = append(origin.Attachments, channel.Attachment{Ref: id, Name: file.Name, MediaType: file.MediaType, Size: file.Size})
		}
	}
	return nil
}

// continueFrom puts origin in the previous response's conversation, if that response is the last in the
// agent's session. Otherwise it returns a transcript up to that response, and adds its attachments to origin.
func (h *handler) continueFrom(c call, origin *run.Origin) (history string, err error) {
	previous, err := h.Runs.Get(c.previous)
	if errors.Is(err, errs.ErrNotFound) || err == nil && (previous.Status != run.Succeeded || previous.Origin.Person() != c.by.Person) {
		return "", &apiError{
			status: http.StatusBadRequest, Param: "previous_response_id", Code: "previous_response_not_found",
			Message: "previous_response_id must be the id of a response of yours that has completed",
		}
	}
	if err != nil {
		return "", err
	}
	if conversation := previous.Origin.Conversation; strings.HasPrefix(conversation, c.by.KeyPrefix()+chainKind+"/") && previous.Agent == c.model {
		if latest, err := h.Runs.Last(c.by.Person, conversation); err != nil || latest.ID == previous.ID {
			origin.Conversation = conversation
			return "", err
		}
	}
	runs, err := h.runsUpTo(previous)
	var transcript strings.Builder
	for _, r := range runs {
		transcript.WriteString(quotePrompt(cmp.Or(r.Prompt, string(r.Input))) + quoteMessage(message{role: roleAssistant, text: outputText(r)}))
		origin.Attachments = append(origin.Attachments, r.Origin.Attachments...)
	}
	return transcript.String(), err
}

// runsUpTo lists the successful runs of a conversation up to and including last, oldest first.
func (h *handler) runsUpTo(last run.Run) ([]run.Run, error) {
	runs, size := []run.Run{last}, 0
	for before := last.ID; size <= runner.MaxPrompt; {
		page, err := h.Runs.ListInConversation(identity.Scope{People: []identity.Person{last.Origin.Person()}}, last.Origin.Conversation, before, runsPerRead)
		if err != nil || len(page) == 0 {
			slices.Reverse(runs)
			return runs, err
		}
		for _, r := range page {
			before = r.ID
			if r.Status == run.Succeeded && r.Origin.Generation == last.Origin.Generation {
				runs, size = append(runs, r), size+len(r.Prompt)+len(r.Input)+len(r.Output)
			}
		}
	}
	return nil, errs.Refuse(errs.ErrTooLarge, "the responses up to the previous one are over the limit of %d KiB for a prompt; start afresh", runner.MaxPrompt>>10)
}
