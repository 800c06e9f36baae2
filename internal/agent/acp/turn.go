package acp

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/agent"
)

const (
	// cancelTimeout is how long an agent has to confirm a cancel.
	cancelTimeout = 2 * time.Second
	// idleChecks is how many times a turn is checked for activity during one idle timeout. Checking avoids a
	// timer reset for each message, and delays the timeout by at most one interval.
	idleChecks = 10
)

// A turn is the state of one running prompt.
type turn struct {
	session        *session
	host           agent.Host
	errandTools    *agent.Tools
	inConversation bool
	// instructions are those that the agent has once it has answered the prompt.
	instructions string
	job          string
	responses    chan response
	steering     chan string // a message that the agent can ask for
	// earlierAnswers holds, by request id, whether an earlier Errand allowed a request. It is nil for a new turn.
	earlierAnswers map[string]bool
	active         atomic.Bool // a message arrived since the last idle check
	cancelled      atomic.Bool
	abort          context.CancelCauseFunc // cancels the turn with an error
	transcriptID   atomic.Pointer[string]  // reported by Claude Code

	permitCtx     context.Context // done when open permission requests must be cancelled
	cancelPermits context.CancelFunc
	permitGroup   sync.WaitGroup

	mu           sync.Mutex // held during Host.Observe
	finished     bool       // the host must get no more events
	hasOutput    bool       // the agent has said or thought something
	tools        map[string]*toolState
	openPermits  int    // permission requests that the host has not answered
	lastDenied   string // the title of the last denied request
	planDenied   bool   // that request was to start on a plan
	messageID    string // of the last text
	texts        int    // counts the pieces of text
	answerEnd    *int   // if set, only this many pieces belong to the answer
	codexFailure codexFailure
	usage        turnUsage
}

// runTurn runs one turn in the session. begin sends the prompt, or takes over one that was sent.
func (s *session) runTurn(ctx context.Context, request agent.Turn, host agent.Host, begin func(*turn) error) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	t := &turn{abort: abort, session: s, host: host, errandTools: request.Tools, job: request.Job, responses: make(chan response, 1), steering: make(chan string)}
	t.inConversation = request.SessionHost != nil
	// This context does not end with ctx, so that the agent gets session/cancel before the cancelled answers.
	t.permitCtx, t.cancelPermits = context.WithCancel(context.WithoutCancel(ctx))
	err := func() error {
		defer t.finish()
		if err := begin(t); err != nil {
			return err
		}
		return t.wait(ctx)
	}()
	return cmp.Or(err, s.storeTranscriptID(t.transcriptID.Load(), host))
}

func (t *turn) prompt(request agent.Turn) error {
	s, p := t.session, t.session.peer
	if request.AllowCommand {
		s.toldInstructions = "" // A command must start its prompt, and may make the agent forget them.
	} else if !p.takesSystemPrompt() && s.toldInstructions != request.Instructions {
		request.Prompt = agent.InstructionsBlock(request.Instructions) + request.Prompt
	}
	blocks, err := promptBlocks(request, p.info.AgentCapabilities.Prompt.Image, p.info.AgentCapabilities.Prompt.Audio)
	if err != nil {
		return agent.Mark(err, agent.ErrNotStarted)
	}
	id := p.conn.nextID(t.onResponse)
	note, err := t.register(id)
	if err != nil {
		return agent.Mark(p.wrapError("prompt", err), agent.ErrNotStarted)
	}
	params := promptParams{SessionID: s.id, Prompt: blocks}
	params.Meta.TraceParent = request.TraceParent
	message := newRequest(id, "session/prompt", params)
	if err := p.conn.sendForJob(message, t.job, &jobNote{Prompt: note}); err != nil {
		p.broken.Store(true)
		return agent.Mark(p.wrapError("prompt", fmt.Errorf("%w; the next turn starts it again", err)), agent.ErrNotStarted)
	}
	s.prompted.Store(t)
	if !request.AllowCommand {
		t.instructions = request.Instructions
	}
	return nil
}

// register makes t the turn of its session, and returns the note for its prompt. The turn takes over any late
// output, because the rest of that could not be told from the answer.
func (t *turn) register(requestID int64) (*promptNote, error) {
	s := t.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.peer.register(s.id, t); err != nil {
		return nil, err
	}
	s.peer.addSession(s.id, s) // Some agents use one id for all sessions.
	s.baseline.SentAt = time.Now().UnixMilli()
	note := s.describePrompt(requestID)
	if s.late != nil {
		s.replayLate()
		s.forgetLate()
		t.observe(agent.MessageStarted{})
	}
	return note, nil
}

// onResponse runs in the read loop, so later messages cannot reach the turn.
func (t *turn) onResponse(r response) {
	t.session.mu.Lock()
	defer t.session.mu.Unlock()
	t.end(r)
}

// end gives the turn its response. The caller holds session.mu.
func (t *turn) end(r response) {
	t.session.listens = r.Error == nil && !t.cancelled.Load()
	t.session.peer.unregister(t.session.id, t)
	t.responses <- r
}

// wait returns the result of the prompt.
func (t *turn) wait(ctx context.Context) error {
	p := t.session.peer
	ticker := time.NewTicker(max(p.settings.IdleTimeout/idleChecks, time.Millisecond))
	defer ticker.Stop()
	for idleCount := 0; idleCount < idleChecks; {
		select {
		case r := <-t.responses:
			return t.handleResult(ctx, r)
		case <-ctx.Done():
			t.cancel(ctx)
			return context.Cause(ctx)
		case <-p.done:
			if len(t.responses) > 0 {
				return t.handleResult(ctx, <-t.responses)
			}
			if t.earlierAnswers != nil && p.exit.Stopped {
				return agent.ErrTurnLost
			}
			return agent.Mark(p.err, agent.ErrCutOff)
		case <-ticker.C:
			idleCount++
			if t.wasActive() || t.errandTools != nil && t.errandTools.Busy() {
				idleCount = 0
			}
		}
	}
	t.cancel(ctx)
	err := fmt.Errorf("%s showed no sign of life for %v; if its work can be silent for so long, raise idle_timeout%s",
		p.name(), p.settings.IdleTimeout, agent.QuoteStderr(p.conn.process.StderrTail()))
	return agent.Mark(err, agent.ErrCutOff)
}

func (t *turn) wasActive() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.active.Swap(false) || t.openPermits > 0
}

// handleResult converts the response to session/prompt into the result of the turn.
func (t *turn) handleResult(ctx context.Context, r response) error {
	var result promptResult
	err := r.decode(&result)
	t.countResponse(ctx, r)
	p := t.session.peer
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isAuthRequired(err):
		p.broken.Store(true) // Some agents read their credentials only at startup.
		return agent.Mark(p.wrapError("prompt", err), t.authErrorKind())
	case t.isSessionDead(err):
		p.broken.Store(true)
		return p.wrapError("prompt", fmt.Errorf("%w; the next turn starts it again", err))
	case err != nil:
		return p.wrapError("prompt", err)
	}
	t.session.toldInstructions, t.session.silentFailures = t.instructions, 0
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.codexFailure.failed {
		return p.wrapError("prompt", t.codexFailure.err())
	}
	// Claude Code ends its turn in this way, to hear what should change. In a flow nobody can tell it.
	if result.StopReason == "cancelled" && t.planDenied && t.inConversation {
		return nil
	}
	return stopReasonError(result.StopReason, t.lastDenied)
}

// isSessionDead reports whether the result of a prompt calls for a new process. A process that is stuck gives the
// same error as a model that has failed, so a session that cannot be restored gets a second chance.
func (t *turn) isSessionDead(err error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.session
	if !hasCode(err, codeInternalError) || t.hasOutput || len(t.tools) > 0 {
		return false
	}
	s.silentFailures++
	return s.peer.info.canRestore() || s.silentFailures > 1
}

// authErrorKind classifies a login error. The login may have expired after the agent had already used a tool.
func (t *turn) authErrorKind() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.tools) > 0 {
		return agent.ErrCutOff
	}
	return agent.ErrNotStarted
}

// cancel stops the turn. An agent that does not confirm the cancel may still be writing to the session. So
// its process gets no new turns, and is stopped after its last running turn.
func (t *turn) cancel(ctx context.Context) {
	p := t.session.peer
	t.cancelled.Store(true)
	note := &jobNote{Cancelled: true, AnswerEnd: t.endAnswerIfAsking()}
	_ = p.conn.sendForJob(cancelMessage(t.session.id), t.job, note) // as for conn.respond, an error is ignored
	t.cancelPermits()
	select {
	case r := <-t.responses:
		t.countResponse(ctx, r)
	case <-p.done:
	case <-time.After(cancelTimeout):
		p.broken.Store(true)
		t.observe(agent.Note("The agent ignored the cancel, so its process ends as soon as no other turn is using it."))
	}
}

// endAnswerIfAsking sets answerEnd if the agent has an open request, and returns answerEnd. The agent may treat
// the cancelled request as a denial, and reply to it before it stops. emit reports that reply as a thought.
func (t *turn) endAnswerIfAsking() *int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.openPermits > 0 {
		t.answerEnd = new(t.texts)
	}
	return t.answerEnd
}

func cancelMessage(sessionID string) outgoingMessage {
	return outgoingMessage{Method: "session/cancel", Params: sessionRef{SessionID: sessionID}}
}

// finish ends the turn, and waits until no goroutine can call the host.
func (t *turn) finish() {
	s := t.session
	s.prompted.Store(nil)
	s.mu.Lock()
	if s.peer.markActive(s.id) == t { // It has had no response.
		s.peer.unregister(s.id, t)
		s.listens = false
	}
	if s.late != nil && s.late.turn == t {
		s.forgetLate()
	}
	s.mu.Unlock()
	t.mu.Lock()
	t.finished = true
	t.finishUsage()
	t.mu.Unlock()
	t.cancelPermits()
	t.permitGroup.Wait()
}

func (t *turn) observe(event agent.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.finished {
		t.emit(event)
	}
}

// emit passes an event to the host, unless it is text that is really a mode change or an error. The caller
// holds t.mu.
func (t *turn) emit(event agent.Event) {
	text, isText := event.(agent.Text)
	t.hasOutput = true
	if isText {
		t.texts++
	}
	if isText && t.answerEnd != nil && t.texts > *t.answerEnd {
		event = agent.Thought(text)
	}
	if mode, ok := strings.CutPrefix(string(text), geminiModePrefix); ok && t.session.peer.product() == gemini {
		t.modeChanged(mode)
	} else if !isText || !t.codexFailure.capture(string(text)) {
		t.host.Observe(event)
	}
}
