package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// A sessionHost implements agent.SessionHost for the session of a conversation. It outlives its turn, so it
// does not refer to the attempt.
type sessionHost struct {
	runner     *Runner
	origin     run.Origin
	agent, key string
	// ownFolder means that the session's folder, and so its commands, may be private to the conversation.
	ownFolder bool

	unsaved atomic.Pointer[agent.Controls]
	saving  sync.Mutex
}

func (s *sessionHost) ControlsChanged(controls agent.Controls) {
	if s.unsaved.Swap(&controls) == nil {
		go s.saveControls()
	}
}

// saveControls returns when the latest controls are stored.
func (s *sessionHost) saveControls() {
	s.saving.Lock()
	defer s.saving.Unlock()
	latest, deps := s.unsaved.Swap(nil), &s.runner.deps
	if latest == nil || s.runner.closed.Load() {
		return
	}
	own := *latest
	own.Title, own.Commands = deps.Redactor.String(own.Title), slices.Clone(own.Commands)
	for i, c := range own.Commands {
		own.Commands[i].Args, own.Commands[i].Help = deps.Redactor.String(c.Args), deps.Redactor.String(c.Help)
	}
	next := own
	if next.Title = ""; s.ownFolder {
		next.Commands = nil
	}
	if err := deps.Conversations.SaveControls(map[string]agent.Controls{s.key: own, store.NextSessionKey(s.agent, s.origin.Project): next}); err != nil {
		deps.Log.Warn("cannot store what an agent's session offers", "agent", s.agent, "error", err)
	}
}

func (s *sessionHost) StoredControls() agent.Controls {
	stored, err := s.runner.deps.Conversations.Controls(s.key)
	if stored == nil || err != nil { // The agent reports most of them again.
		return agent.Controls{}
	}
	return *stored
}

// LateOutput starts a run for the person and the chat of the session's last turn.
func (s *sessionHost) LateOutput(handle string) error {
	r, origin := s.runner, s.origin
	origin.LateOutput, origin.Schedule = handle, nil
	origin.Attachments, origin.Heard, origin.AllowCommand = nil, "", false // These belong to the last message.
	origin.Project = cmp.Or(origin.Project, config.NoProject)
	by, err := r.deps.Access.Principal(origin)
	if err == nil {
		_, _, err = r.Submit(Request{By: by, Origin: origin, Agent: s.agent, Prompt: r.settings.Load().env.Phrases.LatePrompt})
	}
	if err != nil {
		r.deps.Log.Warn("an agent went on after its turn, and is stopped because no run can start", "agent", s.agent, "error", err)
	}
	return err
}

// stopLateOutput is called when a run that LateOutput has started is over. If it ended before its turn, as when a
// budget refused it, the agent is still at work with nobody to watch it.
func (r *Runner) stopLateOutput(agentName string, origin run.Origin) {
	adapter, err := r.agent(agentName)
	if err != nil { // A removed agent has been closed.
		return
	}
	defer adapter.recoverPanic(new(error))
	if stopper, ok := adapter.Agent.(agent.LateStopper); ok {
		stopper.StopLateOutput(run.AgentKey(origin.Conversation, agentName), origin.LateOutput)
	}
}

// followLateOutput is the turn of a run that LateOutput has started. It sends no prompt.
func (h *turnHost) followLateOutput(ctx context.Context, handle string) error {
	turn := *h.turn
	turn.Attach = handle
	err := h.adapter.Run(ctx, turn, h)
	if errors.Is(err, agent.ErrTurnLost) {
		return errors.New("it had more to say after its turn, but was restarted first; ask it for that again")
	}
	return err
}

// isBlank reports whether an answer has nothing to show.
func isBlank(answer string) bool { return strings.TrimSpace(answer) == "" }
