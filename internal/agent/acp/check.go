package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"errand/internal/agent"
)

var _ agent.Checker = (*Agent)(nil)

// Check implements agent.Checker. It starts a separate process, does the handshake and opens a session. It
// stops at the first check that fails. If the agent runs behind an ACP adapter, "installed" refers to the
// adapter.
func (a *Agent) Check(ctx context.Context, options agent.CheckOptions) []agent.CheckResult {
	failed := func(check string, err error) agent.CheckResult {
		return agent.CheckResult{Name: check, Detail: err.Error()}
	}
	s, err := a.acquireSession(agent.Turn{Key: "examine " + rand.Text(), Dir: options.Dir, Sandbox: options.Sandbox, Isolated: true})
	if err != nil {
		return []agent.CheckResult{failed("handshake", err)}
	}
	defer a.Release(s.key)
	defer a.releaseSession(s)
	p := s.peer

	installed := agent.CheckResult{Name: "installed", OK: true, Detail: a.settings.Command[0]}
	select {
	case <-p.ready:
	case <-p.done:
		if p.conn == nil {
			return []agent.CheckResult{failed("installed", p.err)}
		}
		return []agent.CheckResult{installed, failed("handshake", p.err)}
	case <-ctx.Done():
		return []agent.CheckResult{failed("handshake", p.wrapError("greet", context.Cause(ctx)))}
	}
	results := []agent.CheckResult{installed, {Name: "handshake", OK: true, Detail: p.describe()}}

	if s.id, err = s.create(ctx); err == nil {
		err = cmp.Or(s.adjust(ctx, agent.Turn{}, func(agent.Event) {}), p.checkLogin(ctx))
	}
	switch {
	case isAuthRequired(err):
		return append(results, failed("logged in", p.wrapError("open a session with", err)))
	case err != nil:
		return append(results, failed("session", p.wrapError("open a session with", err)))
	}
	return append(results, agent.CheckResult{
		Name: "logged in", OK: true, Detail: "it opened a session; only a prompt can show whether its model answers",
	})
}

// describe summarises the result of the handshake.
func (p *peer) describe() string {
	info, canRestore := p.info.AgentInfo, "cannot restore"
	if p.info.canRestore() {
		canRestore = "can restore"
	}
	name := strings.TrimSpace(cmp.Or(info.Name, p.name()) + " " + info.Version)
	return fmt.Sprintf("%q speaks ACP %d, and %s sessions", agent.Truncate(name), protocolVersion, canRestore)
}

// checkLogin returns an error if the agent is a Claude Code without credentials, which opens
// sessions all the same. The status that its adapter sends over ACP is of no use here: it says
// "not logged in" for ANTHROPIC_AUTH_TOKEN and CLAUDE_CODE_OAUTH_TOKEN too.
func (p *peer) checkLogin(ctx context.Context) error {
	if p.product() != claude {
		return nil
	}
	var status struct {
		LoggedIn  bool   `json:"loggedIn"`
		Provider  string `json:"apiProvider"`
		KeySource string `json:"apiKeySource"`
	}
	argv := slices.Concat(p.settings.Command, []string{"--cli", "auth", "status", "--json"})
	_ = p.query(ctx, argv, &status) // If this fails, Provider stays empty and the check passes.
	if status.Provider == "firstParty" && !status.LoggedIn && status.KeySource == "" {
		return &rpcError{Code: codeAuthRequired, Message: "it has no key and no account"}
	}
	return nil
}
