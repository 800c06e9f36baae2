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
	// cancelGrace is how long an agent has to confirm a cancel.
	cancelGrace = 2 * time.Second
	// idleChecks is how often a turn is looked at in one idle timeout. Looking spares the reader a
	// timer for each line, and makes the timeout late by at most one such part.
	idleChecks = 10
)

// A turn is one prompt in flight.
type turn struct {
	session      *session
	host         agent.Host
	handed       *agent.Tools
	heard        atomic.Bool             // since the last look
	abort        context.CancelCauseFunc // cancels the turn with an error
	transcriptID atomic.Pointer[string]  // reported by Claude Code

	permits     context.Context // done when open requests are to be answered as cancelled
	stopPermits context.CancelFunc
	permitting  sync.WaitGroup

	mu        sync.Mutex // held during Host.Observe
	over      bool       // the host hears no more
	tools     map[string]*tool
	asking    int    // requests that are with the host
	denied    string // the title of the last one refused
	breakdown breakdown
}

func newTurn(ctx context.Context, abort context.CancelCauseFunc, s *session, host agent.Host) *turn {
	t := &turn{abort: abort, session: s, host: host}
	// Not ended by ctx itself, so that the agent hears of a cancel before it hears the answers.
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
		p.unroute(id, t) // Here in the reader, so that the very next line is already too late.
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
			if silent++; t.lively() || request.Tools != nil && request.Tools.Busy() {
				silent = 0
			}
		}
	}
	t.cancel(replied)
	err = fmt.Errorf("%s showed no sign of life for %v; if its work can be silent for so long, raise idle_timeout",
		p.name(), p.settings.IdleTimeout)
	if stderr := p.conn.process.StderrTail(); stderr != "" {
		err = fmt.Errorf("%w\nIts standard error: %s", err, stderr)
	}
	return agent.Mark(err, agent.ErrCutOff)
}

func (t *turn) lively() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.heard.Swap(false) || t.asking > 0
}

// conclude turns the answer to the prompt into the turn's end.
func (t *turn) conclude(ctx context.Context, r reply) error {
	var result promptResult
	err := r.decode(&result)
	t.report(result.Usage)
	switch p := t.session.peer; {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case wantsLogin(err):
		p.spoilt.Store(true) // A login may be read only at the start.
		return agent.Mark(p.explain("prompt", err), t.markOfRefusal())
	case err != nil:
		return p.explain("prompt", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.breakdown.happened {
		return t.session.peer.explain("prompt", t.breakdown.err())
	}
	return explainStop(result.StopReason, t.denied)
}

// markOfRefusal allows for a login that ran out after the agent had begun to act.
func (t *turn) markOfRefusal() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.tools) > 0 {
		return agent.ErrCutOff
	}
	return agent.ErrNotStarted
}

// cancel stops the turn. An agent that does not confirm it may still be writing to the session, so
// its process gets no further turn, and ends with the last one that it has.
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

// finish returns once nothing more can reach the host.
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

// pass gives the host any event but the words of a breakdown. The caller holds t.mu.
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
	// Most agents count cached input apart. The total gives away those that do not.
	input := u.InputTokens + u.CachedReadTokens + u.CachedWriteTokens
	if u.TotalTokens > 0 && input+u.OutputTokens > u.TotalTokens {
		input = u.InputTokens
	}
	if input > 0 || u.OutputTokens > 0 {
		t.observe(agent.Usage{InputTokens: input, OutputTokens: u.OutputTokens})
	}
}
