package acp

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"errand/internal/agent"
	"errand/internal/agent/tokens"
	"errand/internal/core/trace"
)

// This file counts the tokens and the cost of a turn. ACP has the turn's tokens in the response to the
// prompt, and the session's running cost in usage_update. Only Codex needs nothing more.
//
// A replay must emit the same events in the same order. So the events depend only on the turn's lines and
// its usageBaseline, and what Errand has to ask the agent for comes last.

// A usageBaseline tells a turn's usage from that of the session's earlier turns.
type usageBaseline struct {
	// Total is the session's running total, as the agent counts it. It is nil if it is unknown.
	Total *trace.Usage `json:"total,omitempty"`
	// SentAt is the time of the prompt, in Unix milliseconds.
	SentAt int64 `json:"sent_at,omitempty"`
}

// turnUsage is guarded by turn.mu. So is the session's baseline, while a turn runs.
type turnUsage struct {
	tokens.Counter
	// growth is what the session's running total has gained. hasTotal means that the turn has seen that total.
	growth   trace.Usage
	hasTotal bool
	// missedCost means that a running cost came while the baseline was unknown.
	missedCost bool
	// contextSum adds up the context sizes that the agent has reported.
	contextSum  int64
	lastMessage string
	messages    int
}

// tokenCounts is ACP's usage.
type tokenCounts struct {
	Input       int64 `json:"inputTokens"`
	CachedRead  int64 `json:"cachedReadTokens"`
	CachedWrite int64 `json:"cachedWriteTokens"`
	Output      int64 `json:"outputTokens"`
	Thought     int64 `json:"thoughtTokens"`
	Total       int64 `json:"totalTokens"`
}

// usage converts the counts. Agents differ in whether the input includes cached tokens, and the output
// thinking. The total shows which, except for Gemini CLI.
func (c *tokenCounts) usage(product string) trace.Usage {
	input := c.Input + c.CachedRead + c.CachedWrite
	switch {
	case product == gemini:
		return trace.Usage{InputTokens: c.Input, OutputTokens: c.Output + c.Thought}
	case product == qwen, c.Total > 0 && input+c.Output > c.Total:
		input = c.Input
	}
	return tokens.FromTotal(input, c.Output, min(c.Total, input+c.Output+c.Thought))
}

// usageUpdate has the fields of a usage_update.
type usageUpdate struct {
	Used int64 `json:"used"`
	Size int64 `json:"size"`
	Cost *struct {
		Amount   float64 `json:"amount"`
		Currency string  `json:"currency"`
	} `json:"cost"`
}

// claudeMessage is a message of Claude Code's SDK.
type claudeMessage struct {
	claudeActivity
	Type         string `json:"type"`
	TranscriptID string `json:"session_id"`
	Message      struct {
		ID    string        `json:"id"`
		Usage tokens.Claude `json:"usage"`
	} `json:"message"`
	Usage  tokens.Claude       `json:"usage"`
	Models tokens.ClaudeModels `json:"modelUsage"`
}

// countChunk notes the message that a chunk belongs to. Qwen Code also reports each request in a chunk. The
// caller holds t.mu.
func (t *turn) countChunk(u *update) {
	if u.MessageID != t.usage.lastMessage {
		t.usage.lastMessage = u.MessageID
		t.usage.messages++
	}
	if u.Meta.Usage != nil && t.session.peer.product() == qwen {
		t.usage.Request(t.host, "", u.Meta.Usage.usage(qwen))
	}
}

// countUpdate counts a usage_update. The caller holds t.mu.
func (t *turn) countUpdate(u *usageUpdate) {
	t.usage.contextSum += u.Used
	if u.Used > 0 {
		t.host.Observe(agent.ContextUsed{Tokens: u.Used, Size: u.Size})
	}
	// Claude Code's results have the same cost, and also come after a command such as /compact.
	if u.Cost == nil || u.Cost.Currency != "USD" || t.session.peer.product() == claude {
		return
	}
	if !t.countSessionTotal(trace.Usage{CostUSD: u.Cost.Amount}) && u.Cost.Amount > 0 {
		t.usage.missedCost = true
	}
}

// countSessionTotal counts what the session's running total has gained. It returns false if that is unknown,
// because there is no baseline or the total has begun anew. The caller holds t.mu.
func (t *turn) countSessionTotal(total trace.Usage) bool {
	before := t.session.baseline.Total
	t.session.baseline.Total, t.usage.hasTotal = &total, true
	if before == nil || tokens.Excess(*before, total) != (trace.Usage{}) {
		return false
	}
	t.countGrowth(tokens.Excess(total, *before))
	return true
}

func (t *turn) countGrowth(more trace.Usage) {
	t.usage.growth = t.usage.growth.Plus(more)
	t.usage.Total(t.host, t.usage.growth)
}

func (t *turn) handleClaudeMessage(m *claudeMessage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.finished:
	case m.Type == "assistant":
		t.usage.Request(t.host, m.Message.ID, m.Message.Usage.Usage())
	case m.Type == "result":
		t.transcriptID.Store(new(m.TranscriptID))
		if total, own := m.Models.Usage(), m.Usage.Usage(); !t.countSessionTotal(total) {
			if total.InputTokens == own.InputTokens {
				own = total // The total has no earlier turn in it, so all of its cost is this turn's.
			}
			t.countGrowth(own)
		}
	}
}

// countResponse counts the end of the turn, whether it has succeeded, has failed or was cancelled.
func (t *turn) countResponse(ctx context.Context, r response) {
	var result promptResult
	_ = r.decode(&result) // An error has no usage.
	product := t.session.peer.product()
	t.mu.Lock()
	switch {
	case result.Usage != nil:
		t.usage.Total(t.host, result.Usage.usage(product))
	case product == gemini:
		// After an error or a cancel, all that it has told is the sum of input and output of each request.
		t.usage.Total(t.host, trace.Usage{InputTokens: t.usage.contextSum})
	}
	// opencode's response has only its last request, and nothing after /compact.
	incomplete := len(t.tools) > 0 || t.usage.messages > 1 || t.usage.missedCost || result.Usage == nil && r.Error == nil
	t.mu.Unlock()

	if errors.Is(context.Cause(ctx), agent.ErrShuttingDown) {
		return
	}
	ctx = context.WithoutCancel(ctx) // A cancelled turn counts too. The handshake timeout limits both queries.
	switch {
	case product == openCode && incomplete:
		t.countOpenCodeMessages(ctx)
	case product == qwen:
		if total := t.session.peer.qwenTotal(ctx, t.session.id); total != nil {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.countSessionTotal(*total)
		}
	}
}

// finishUsage keeps the next turn from counting this turn's tokens again, if this turn has missed the running
// total that has them. The caller holds t.mu.
func (t *turn) finishUsage() {
	s := t.session
	if product := s.peer.product(); !t.usage.hasTotal && s.baseline.Total != nil && (product == claude || product == qwen) {
		s.baseline.Total = new(s.baseline.Total.Plus(t.usage.Emitted()))
	}
}

// restoredTotal returns the running total with which a restored session begins, or nil if it is unknown.
func (p *peer) restoredTotal(ctx context.Context, sessionID string) *trace.Usage {
	switch p.product() {
	case claude:
		return p.claudeTotal(ctx, sessionID)
	case qwen:
		return p.qwenTotal(ctx, sessionID)
	}
	return nil
}

// claudeTotal reads the total that Claude Code has saved in a transcript, and continues from. No message tells
// it before the next turn has added to it. A command reads it, because the sandbox has a home of its own.
func (p *peer) claudeTotal(ctx context.Context, sessionID string) *trace.Usage {
	const script = `grep -h '^{"type":"cost-state"' "${CLAUDE_CONFIG_DIR:-$HOME/.claude}"/projects/*/"$1".jsonl | tail -n 1`
	var saved claudeMessage
	if p.query(ctx, []string{"/bin/sh", "-c", script, "sh", sessionID}, &saved) != nil || saved.Models == nil {
		return nil
	}
	return new(saved.Models.Usage())
}

// qwenTotal asks Qwen Code for a session's running total. Unlike its chunks, that includes /compress and the
// requests for its memory. It returns nil if that fails, as it does with older releases.
func (p *peer) qwenTotal(ctx context.Context, sessionID string) *trace.Usage {
	var stats struct {
		Models map[string]struct {
			Tokens struct{ Prompt, Candidates, Total int64 }
		}
	}
	if p.call(ctx, "qwen/status/session/stats", sessionRef{SessionID: sessionID}, &stats) != nil || stats.Models == nil {
		return nil
	}
	var sum trace.Usage
	for _, m := range stats.Models {
		sum = sum.Plus(tokens.FromTotal(m.Tokens.Prompt, m.Tokens.Candidates, m.Tokens.Total))
	}
	return &sum
}

// openCodeUsageQuery adds up the messages of a session and its sub-agents since a time. It has no double
// quotes and no line breaks, which Windows would not pass on.
const openCodeUsageQuery = `with recursive tree(id) as (select '%s' union select s.id from session s join tree on s.parent_id = tree.id) ` +
	`select sum(json_extract(data, '$.tokens.input') + json_extract(data, '$.tokens.cache.read') + json_extract(data, '$.tokens.cache.write')) as input_tokens, ` +
	`sum(json_extract(data, '$.tokens.output') + json_extract(data, '$.tokens.reasoning')) as output_tokens, ` +
	`sum(json_extract(data, '$.cost')) as cost_usd from message where session_id in tree and time_created >= %d`

var plainID = regexp.MustCompile(`^\w+$`)

// countOpenCodeMessages counts the turn from opencode's database. That starts opencode a second time, so it
// is done only for a turn that needs it.
func (t *turn) countOpenCodeMessages(ctx context.Context) {
	s, command := t.session, t.session.peer.settings.Command
	i := slices.Index(command, "acp")
	if i < 0 || !plainID.MatchString(s.id) {
		return
	}
	var rows [1]trace.Usage
	query := fmt.Sprintf(openCodeUsageQuery, s.id, s.baseline.SentAt)
	if err := s.peer.query(ctx, slices.Concat(command[:i], []string{"db", "--format", "json", query}), &rows); err != nil {
		t.observe(agent.Note(agent.Truncate("This turn may have used more tokens than are counted, because opencode db failed: " + err.Error())))
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.usage.Total(t.host, rows[0])
}
