package hermes

import (
	"context"
	"fmt"
	"strings"

	"errand/internal/agent"
)

// Check implements agent.Checker. If fix is false, it only reads files and queries the gateway.
func (a *Agent) Check(ctx context.Context, _ string, fix bool) (findings []agent.CheckResult) {
	err := a.calls.Run(ctx, func(ctx context.Context, _ context.CancelCauseFunc) error {
		findings = a.check(ctx, fix)
		return nil
	})
	if err != nil {
		return []agent.CheckResult{{Name: "gateway", Detail: err.Error()}}
	}
	return findings
}

func (a *Agent) check(ctx context.Context, fix bool) (findings []agent.CheckResult) {
	found := func(check string, ok bool, detail string) {
		findings = append(findings, agent.CheckResult{Name: check, OK: ok, Detail: detail})
	}
	if a.bridge != nil {
		found("bridge", true, "HERMES_BRIDGE_COMMAND answers in place of a gateway, and only a prompt can test it")
		return findings
	}
	f := a.connector.finder
	s, err := f.installation()
	if err != nil {
		found("home", false, err.Error())
		return findings
	}
	if s != nil {
		found("home", true, fmt.Sprintf("profile %s in %s", s.selected.profile, s.selected.path()))
	}

	l, err := f.find(ctx, s)
	switch {
	case err == nil, s == nil:
	case fix && a.settings.Repair:
		l, err = f.repair(ctx, func(done string) { found("repair", true, done) })
	case !a.settings.Repair || f.needsManualFix(s, err):
		err = f.addAdvice(s, err)
	default:
		if _, missing := findProgram(a.settings); missing != nil {
			found("installed", false, missing.Error())
		}
		err = fmt.Errorf("%w; or let errand doctor --fix see to it", f.addAdvice(s, err))
	}
	if err != nil {
		found("gateway", false, err.Error())
		return findings
	}
	found("gateway", true, l.secrets.String(fmt.Sprintf("%s answers at %s as %s", strings.TrimSpace("Hermes "+l.version), l.address, l.model)))
	found("key", true, "accepted")
	switch {
	case l.api == Runs && !l.features.has("run_submission"):
		found("api", false, "this Hermes does not list runs among its capabilities; update it, or set this agent's api to auto")
	case l.api == Runs:
		found("api", true, "runs, which can be stopped and outlast a restart of Errand")
	default:
		found("api", true, l.api+", so a turn does not outlast a restart of Errand")
	}
	return findings
}
