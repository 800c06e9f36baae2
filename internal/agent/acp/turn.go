package acp

import (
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
	cancelGrace = 2 * time.Second
	// idleChecks is how many times a turn is checked for activity during one idle timeout. Checking avoids a
	// timer reset for each message, and delays the timeout by at most one interval.
	idleChecks = 10
)

// A turn is the state of one running prompt.
type turn struct {
	session      *session
	host         agent.Host
	handed       *agent.Tools
	heard        atomic.Bool             // a message arrived since the last idle check
	abort        context.CancelCauseFunc // cancels the turn with an error
	transcriptID atomic.Pointer[string]  // reported by Claude Code

	permits     context.Context // done when open permission requests must be cancelled
	stopPermits context.CancelFunc
	permitting  sync.WaitGroup

	mu        sync.Mutex // held during Host.Observe
	over      bool       // the host must get no more events
	tools     map[string]*tool
	asking    int    // permission requests that the host has not answered
	denied    string // the title of the last denied request
	breakdown breakdown
}

func newTurn(ctx context.Context, abort context.CancelCauseFunc, s *session, host agent.Host) *turn {
	t := &turn{abort: abort, session: s, host: host}
	// This context does not end with ctx, so that the agent gets session/cancel before the cancelled answers.
	t.permits, t.stopPermits = context.WithCancel(context.WithoutCancel(ctx))
	return t
}

func (t *turn) play(ctx context.Context, request agent.Turn) error {
	p, id := t.session.peer, t.session.id
	t.handed = request.Tools
	defer t.finish()
	blocks, err := promptBlocks(request, p.hello.AgentCapabilities.Prompt.Image)
	if err != nil {
		return agent.Mark(err, agent.ErrNotStarted)
	}
	if err := p.route(id, t); err != nil {
		return agent.Mark(p.explain("prompt", err), agent.ErrNotStarted)
	}
	replied := make(chan reply, 1)
	err = p.conn.request("session/prompt", promptParams{SessionID: id, Prompt: blocks}, func(r reply) {
		p.unroute(id, t) // This runs in the read loop, so later messages cannot reach the turn.
		replied <- r
	})
	if err != nil {
		p.spoilt.Store(true)
		return agent.Mark(p.explain("prompt", fmt.Errorf("%w; the next turn starts it again", err)), agent.ErrNotStarted)
	}

	looks := time.NewTicker(max(p.settings.IdleTimeout/idleChecks, time.Millisecond))
	defer looks.Stop()
	for silent := 0; silent < idleChecks; {
		select {
		case r := <-replied:
			return t.conclude(ctx, r)
		case <-ctx.Done():
			t.cancel(replied)
			return context.Cause(ctx)
		case <-p.gone:
			if len(replied) > 0 {
				return t.conclude(ctx, <-replied)
			}
			return agent.Mark(p.failure, agent.ErrCutOff)
		case <-looks.C:
			silent++
			if t.lively() || request.Tools != nil && request.Tools.Busy() {
				silent = 0
			}
		}
	}
	t.cancel(replied)
	err = fmt.Errorf("%s showed no sign of life for %v; if its work can be silent for so long, raise idle_timeout%s",
		p.name(), p.settings.IdleTimeout, agent.QuoteStderr(p.conn.process.StderrTail()))
	return agent.Mark(err, agent.ErrCutOff)
}

func (t *turn) lively() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.heard.Swap(false) || t.asking > 0
}

// handleResult converts the response to session/prompt into the result of the turn.
func (t *turn) conclude(ctx context.Context, r reply) error {
	var result promptResult
	err := r.decode(&result)
	t.report(result.Usage)
	p := t.session.peer
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case wantsLogin(err):
		p.spoilt.Store(true) // Some agents read their credentials only at startup.
		return agent.Mark(p.explain("prompt", err), t.markOfRefusal())
	case err != nil:
		return p.explain("prompt", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.breakdown.happened {
		return p.explain("prompt", t.breakdown.err())
	}
	return explainStop(result.StopReason, t.denied)
}

// authErrorKind classifies a login error. The login may have expired after the agent had already used a tool.
func (t *turn) markOfRefusal() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.tools) > 0 {
		return agent.ErrCutOff
	}
	return agent.ErrNotStarted
}

// cancel stops the turn. An agent that does not confirm the cancel may still be writing to the session. So
// its process gets no new turns, and is stopped after its last running turn.
func (t *turn) cancel(replied <-chan reply) {
	p := t.session.peer
	p.conn.notify("session/cancel", sessionRef{SessionID: t.session.id})
	t.stopPermits()
	select {
	case r := <-replied:
		var result promptResult
		if r.decode(&result) == nil {
			t.report(result.Usage)
		}
	case <-p.gone:
	case <-time.After(cancelGrace):
		p.spoilt.Store(true)
		t.observe(agent.Note("The agent ignored the cancel, so its process ends as soon as no other turn is using it."))
	}
}

// finish ends the turn, and waits until no goroutine can call the host.
func (t *turn) finish() {
	t.session.peer.unroute(t.session.id, t)
	t.mu.Lock()
	t.over = true
	t.mu.Unlock()
	t.stopPermits()
	t.permitting.Wait()
}

func (t *turn) observe(event agent.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.over {
		t.pass(event)
	}
}

// emit passes an event to the host, unless it is text that is really a mode change or an error. The caller
// holds t.mu.
func (t *turn) pass(event agent.Event) {
	text, isText := event.(agent.Text)
	// Gemini CLI announces a change of mode as text.
	if mode, ok := strings.CutPrefix(string(text), "[MODE_UPDATE] "); ok && t.session.peer.product() == gemini {
		t.modeChanged(mode)
	} else if !isText || !t.breakdown.takes(string(text)) {
		t.host.Observe(event)
	}
}

func (t *turn) report(u usage) {
	// Most agents do not include cached tokens in the input count. The total shows when an agent does.
	input := u.InputTokens + u.CachedReadTokens + u.CachedWriteTokens
	if u.TotalTokens > 0 && input+u.OutputTokens > u.TotalTokens {
		input = u.InputTokens
	}
	if input > 0 || u.OutputTokens > 0 {
		t.observe(agent.Usage{InputTokens: input, OutputTokens: u.OutputTokens})
	}
}
