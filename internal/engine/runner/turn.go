package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/engine/policy"
)

const (
	resumePrompt = "You were given the request below, and were cut off before you had answered. " +
		"Check what is already done, do not do it twice, finish the rest, and give your whole answer.\n\n"
	schemaPrompt = "\n\nEnd your answer with one JSON value that fits this JSON Schema:\n"
)

// runTurn sends the task's prompt to its agent, and returns the result.
func (a *attempt) runTurn(ctx context.Context) run.Input {
	spec := a.task.Turn
	if a.budget.refusal != nil {
		return a.failure(a.budget.refusal)
	}
	adapter, err := a.job.runner.acquireAgent(spec.Agent)
	if err != nil {
		return a.failure(err)
	}
	defer adapter.turns.Done()
	if adapter.Traits().StartsProcesses {
		if err := a.beginPrivateDir(ctx); err != nil {
			return a.failure(err)
		}
	} else if project := a.task.Checkout.Project; project != "" {
		a.note("agent %s runs no process on this machine, so it does not work in a checkout of %s", spec.Agent, project)
	}
	turn, err := a.prepareTurn(adapter)
	if err == nil {
		turn.Files, err = a.turnFiles(ctx, adapter.Traits())
	}
	if err == nil && adapter.Traits().StartsProcesses {
		turn.Sandbox, err = a.agentSandbox(turn)
	}
	if err != nil {
		return a.failure(err)
	}
	if !spec.Continuable {
		defer a.releaseSession(adapter)
	} else if !spec.Shared {
		a.job.trackSession(spec.Key, adapter)
	}
	a.startTimeouts(adapter.Config.Timeout)

	defer a.useSpares(ctx, &turn, adapter)()

	h := newTurnHost(a, adapter, &turn)
	closeTools := h.openTools()
	output, err := a.promptUntilValid(ctx, adapter, h)
	closeTools()
	a.noteSandbox(turn.Sandbox)
	if errors.Is(err, agent.ErrSessionLost) || errors.Is(err, agent.ErrTurnLost) {
		facts, _ := a.job.runner.recoverInput(run.InFlightAttempt{Attempt: a.task.Attempt, Agent: spec.Agent, Session: spec.Session})
		facts.Unprompted, facts.Ended = false, a.task.Kept && errors.Is(err, agent.ErrTurnLost)
		if !facts.Ended {
			facts.Lost = a.failure(err).Error
		}
		return facts
	}
	finish := run.Finish{Attempt: a.task.Attempt}
	if err != nil {
		finish = a.failure(fmt.Errorf("agent %s: %w", spec.Agent, explain(ctx, turn.Sandbox, err)))
		finish.CutOff = errors.Is(err, agent.ErrCutOff) || ctx.Err() != nil
		finish.Repeatable = adapter.repeatable()
		a.historyOps = nil
	}
	finish.Output = output
	if err == nil && a.isTurn && turn.AllowCommand && isBlank(h.output(false)) {
		finish.Output = jsonString(a.job.runner.settings.Load().env.Phrases.Done)
	} else if err == nil && a.isTurn && h.planDenied.Load() && isBlank(h.output(false)) {
		finish.Output = jsonString(a.job.runner.settings.Load().env.Phrases.PlanDenied)
	}
	h.recordSession()
	if err == nil && a.isTurn && a.run.Origin.ReplyTo != nil && !a.isHandedOver() {
		finish.Reply = h.buildReply()
	}
	if err == nil && a.isTurn && !a.isHandedOver() {
		finish.Files = h.answerFiles(finish.Reply)
	}
	a.budget.answered = err == nil
	if ctx.Err() == nil {
		h.addBudgetNotice(&finish)
	}
	return a.keepFiles(finish, turn.Dir)
}

// releaseSession ends a session's processes in the background. Shutdown waits for it.
func (a *attempt) releaseSession(adapter *Agent) {
	a.job.runner.attempts.Go(func() { adapter.Release(a.task.Turn.Key) })
}

func (j *job) trackSession(session string, adapter *Agent) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.sessions == nil {
		j.sessions = map[string]*Agent{}
	}
	j.sessions[session] = adapter
}

// prepareTurn builds the agent's turn: its prompt, effects, folder, session and history.
func (a *attempt) prepareTurn(adapter *Agent) (turn agent.Turn, err error) {
	spec, traits := a.task.Turn, adapter.Traits()
	turn = agent.Turn{Key: spec.Key, Prompt: spec.Prompt, Attach: spec.Attach, Isolated: !spec.Shared, Unrepeatable: !adapter.repeatable(), TraceParent: a.traceParent()}
	if len(spec.Prompt) > 2*run.MaxOutput {
		return turn, fmt.Errorf("the prompt is over the limit of %d MiB; give the agent a file's path instead", 2*run.MaxOutput>>20)
	}
	for _, effect := range adapter.Config.Effects {
		if spec.Effects == nil || slices.Contains(spec.Effects, effect) {
			turn.Effects = append(turn.Effects, agent.Effect(effect))
		}
	}
	if a.isForFork() && !traits.NeverAsks { // a command could run the fork's code with the agent's own keys
		turn.Effects = slices.DeleteFunc(turn.Effects, func(effect agent.Effect) bool { return effect == agent.Command })
	}
	if rules := adapter.Config.Commands; traits.NeverAsks && slices.Contains(turn.Effects, agent.Command) && len(rules.Allow)+len(rules.Ask)+len(rules.Deny) > 0 {
		return turn, errors.New("the agent never asks before it runs a command, so its commands patterns cannot hold; use kind: acp, or remove the patterns or the command effect")
	}
	if a.task.Schema != nil {
		turn.Prompt += schemaPrompt + string(a.task.Schema.JSON)
	}
	if name, ok := agent.CommandName(turn.Prompt); ok && (!spec.Resume || spec.Attach != "") {
		turn.AllowCommand = a.isTurn && a.run.Origin.AllowCommand || slices.Contains(adapter.Config.AgentCommands, name)
	}
	if a.isTurn && turn.AllowCommand { // A command must come first, so it gets no speaker's line.
		turn.Prompt = escapeSpeakerLines(a.run.Origin.Speaker, turn.Prompt)
	} else if a.isTurn {
		turn.Prompt = withSpeaker(a.run.Origin.Speaker, turn.Prompt)
	}
	if spec.Resume && spec.Attach == "" {
		turn.Prompt, turn.MustRestore = resumePrompt+turn.Prompt, true
	}

	if !turn.AllowCommand && a.run.Origin.LateOutput == "" {
		turn.Prompt = a.withNotices(turn.Prompt) + a.run.Origin.Warning
	}

	dir := a.deps.Sandbox.AgentDir(spec.Agent, adapter.Config.Dir)
	if a.task.Dir == "" && a.privateDir() == "" && strings.Contains(dir, config.ConversationPlaceholder) {
		dir = policy.ConversationDir(dir, cmp.Or(a.run.Origin.Conversation, a.job.id))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return turn, fmt.Errorf("make the conversation's folder: %w", err)
		}
	}
	if turn.Dir, err = a.workDir(dir); err != nil {
		return turn, err
	}

	if traits.OpensSessions {
		session, err := a.deps.Conversations.Session(spec.Session)
		if err != nil {
			return turn, fmt.Errorf("read the agent's session: %w", err)
		}
		turn.Session = session.ID
	}
	if traits.NeedsHistory && spec.Continuable {
		if turn.History, err = a.deps.Conversations.History(spec.Session); err != nil {
			return turn, fmt.Errorf("read the conversation's history: %w", err)
		}
	}
	err = a.addControls(&turn, adapter)
	return turn, err
}
