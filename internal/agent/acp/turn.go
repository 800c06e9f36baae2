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
	session     *session
	host        agent.Host
	errandTools *agent.Tools
	job         string
	responses   chan response
	// earlierAnswers holds, by request id, whether an earlier Errand allowed a request. It is nil for a new turn.
	earlierAnswers map[string]bool
	active         atomic.Bool             // a message arrived since the last idle check
	abort          context.CancelCauseFunc // cancels the turn with an error
	transcriptID   atomic.Pointer[string]  // reported by Claude Code

	permitCtx     context.Context // done when open permission requests must be cancelled
	cancelPermits context.CancelFunc
	permitGroup   sync.WaitGroup

	mu           sync.Mutex // held during Host.Observe
	finished     bool       // the host must get no more events
	tools        map[string]*toolState
	openPermits  int    // permission requests that the host has not answered
	lastDenied   string // the title of the last denied request
	codexFailure codexFailure
	usage        turnUsage
}

// runTurn runs one turn in the session. begin sends the prompt, or takes over one that was sent.
func (s *session) runTurn(ctx context.Context, request agent.Turn, host agent.Host, begin func(*turn) error) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	t := &turn{abort: abort, session: s, host: host, errandTools: request.Tools, job: request.Job, responses: make(chan response, 1)}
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
	blocks, err := promptBlocks(request, p.info.AgentCapabilities.Prompt.Image)
	if err != nil {
		return agent.Mark(err, agent.ErrNotStarted)
	}
	if err := p.register(s.id, t); err != nil {
		return agent.Mark(p.wrapError("prompt", err), agent.ErrNotStarted)
	}
	s.baseline.SentAt = time.Now().UnixMilli()
	id := p.conn.nextID(t.onResponse)
	message := newRequest(id, "session/prompt", promptParams{SessionID: s.id, Prompt: blocks})
	if err := p.conn.sendForJob(message, t.job, &jobNote{Prompt: s.describePrompt(id)}); err != nil {
		p.broken.Store(true)
		return agent.Mark(p.wrapError("prompt", fmt.Errorf("%w; the next turn starts it again", err)), agent.ErrNotStarted)
	}
	return nil
}

// onResponse runs in the read loop, so later messages cannot reach the turn.
func (t *turn) onResponse(r response) {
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
	case err != nil:
		return p.wrapError("prompt", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.codexFailure.failed {
		return p.wrapError("prompt", t.codexFailure.err())
	}
	return stopReasonError(result.StopReason, t.lastDenied)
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
	_ = p.conn.sendForJob(cancelMessage(t.session.id), t.job, &jobNote{Cancelled: true}) // as for conn.respond, an error is ignored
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

func cancelMessage(sessionID string) outgoingMessage {
	return outgoingMessage{Method: "session/cancel", Params: sessionRef{SessionID: sessionID}}
}

// finish ends the turn, and waits until no goroutine can call the host.
func (t *turn) finish() {
	t.session.peer.unregister(t.session.id, t)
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
	// Gemini CLI announces a change of mode as text.
	if mode, ok := strings.CutPrefix(string(text), "[MODE_UPDATE] "); ok && t.session.peer.product() == gemini {
		t.modeChanged(mode)
	} else if !isText || !t.codexFailure.capture(string(text)) {
		t.host.Observe(event)
	}
}
