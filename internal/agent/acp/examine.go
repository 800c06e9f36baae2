package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

var _ agent.Examiner = (*Agent)(nil)

// Check implements agent.Checker. It starts a separate process, does the handshake and opens a session. It
// stops at the first check that fails. If the agent runs behind an ACP adapter, "installed" refers to the
// adapter.
func (a *Agent) Examine(ctx context.Context, dir string, _ bool) []agent.Finding {
	failed := func(check string, err error) agent.Finding { return agent.Finding{Check: check, Detail: err.Error()} }
	s, err := a.checkOut(agent.Turn{Key: "examine " + rand.Text(), Dir: dir, Isolated: true})
	if err != nil {
		return []agent.Finding{failed("handshake", err)}
	}
	defer a.checkIn(s)
	p := s.peer

	installed := agent.Finding{Check: "installed", OK: true, Detail: a.settings.Command[0]}
	select {
	case <-p.ready:
	case <-p.gone:
		if p.conn == nil {
			return []agent.Finding{failed("installed", p.failure)}
		}
		return []agent.Finding{installed, failed("handshake", p.failure)}
	case <-ctx.Done():
		return []agent.Finding{failed("handshake", p.explain("greet", context.Cause(ctx)))}
	}
	findings := []agent.Finding{installed, {Check: "handshake", OK: true, Detail: p.describe()}}

	id, err := s.create(ctx)
	if err == nil {
		err = cmp.Or(p.setMode(ctx, id), p.checkLogin(ctx, a.procs))
	}
	switch {
	case wantsLogin(err):
		return append(findings, failed("logged in", p.explain("open a session with", err)))
	case err != nil:
		return append(findings, failed("session", p.explain("open a session with", err)))
	}
	return append(findings, agent.Finding{
		Check: "logged in", OK: true, Detail: "it opened a session; only a prompt can show whether its model answers",
	})
}

// describe summarises the result of the handshake.
func (p *peer) describe() string {
	info, restores := p.hello.AgentInfo, "cannot restore"
	if p.hello.restores() {
		restores = "can restore"
	}
	name := strings.TrimSpace(cmp.Or(info.Name, p.name()) + " " + info.Version)
	return fmt.Sprintf("%q speaks ACP %d, and %s sessions", agent.Truncate(name), protocolVersion, restores)
}

// checkLogin returns an error if the agent is a Claude Code without credentials, which opens
// sessions all the same. The status that its adapter sends over ACP is of no use here: it says
// "not logged in" for ANTHROPIC_AUTH_TOKEN and CLAUDE_CODE_OAUTH_TOKEN too.
func (p *peer) checkLogin(ctx context.Context, procs *proc.Supervisor) error {
	if p.product() != claude {
		return nil
	}
	var status struct {
		LoggedIn  bool   `json:"loggedIn"`
		Provider  string `json:"apiProvider"`
		KeySource string `json:"apiKeySource"`
	}
	argv := slices.Concat(p.settings.Command, []string{"--cli", "auth", "status", "--json"})
	_ = p.query(ctx, procs, argv, &status) // If this fails, Provider stays empty and the check passes.
	if status.Provider == "firstParty" && !status.LoggedIn && status.KeySource == "" {
		return &rpcError{Code: codeAuthRequired, Message: "it has no key and no account"}
	}
	return nil
}
