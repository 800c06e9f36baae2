package hermes

import (
	"context"
	"fmt"
	"strings"

	"errand/internal/agent"
)

// Check implements agent.Checker. If fix is false, it only reads files and queries the gateway.
func (a *Agent) Check(ctx context.Context, options agent.CheckOptions) (results []agent.CheckResult) {
	err := a.calls.Run(ctx, func(ctx context.Context, _ context.CancelCauseFunc) error {
		results = a.check(ctx, options.Fix)
		return nil
	})
	if err != nil {
		return []agent.CheckResult{{Name: "gateway", Detail: err.Error()}}
	}
	return results
}

func (a *Agent) check(ctx context.Context, fix bool) (results []agent.CheckResult) {
	add := func(check string, ok bool, detail string) {
		results = append(results, agent.CheckResult{Name: check, OK: ok, Detail: detail})
	}
	if a.bridge != nil {
		add("bridge", true, "HERMES_BRIDGE_COMMAND answers in place of a gateway, and only a prompt can test it")
		return results
	}
	f := a.connector.finder
	s, err := f.installation()
	if err != nil {
		add("home", false, err.Error())
		return results
	}
	if s != nil {
		add("home", true, fmt.Sprintf("profile %s in %s", s.selected.profile, s.selected.path()))
	}

	conn, err := f.find(ctx, s)
	switch {
	case err == nil, s == nil:
	case fix && a.settings.Repair:
		conn, err = f.repair(ctx, func(done string) { add("repair", true, done) })
	case !a.settings.Repair || f.needsManualFix(s, err):
		err = f.addAdvice(s, err)
	default:
		if _, missing := findProgram(a.settings); missing != nil {
			add("installed", false, missing.Error())
		}
		err = fmt.Errorf("%w; or let errand doctor --fix see to it", f.addAdvice(s, err))
	}
	if err != nil {
		add("gateway", false, err.Error())
		return results
	}
	add("gateway", true, conn.secrets.String(fmt.Sprintf("%s answers at %s as %s", strings.TrimSpace("Hermes "+conn.version), conn.address, conn.model)))
	add("key", true, "accepted")
	switch {
	case conn.api == Runs && !conn.features.has("run_submission"):
		add("api", false, "this Hermes does not list runs among its capabilities; update it, or set this agent's api to auto")
	case conn.api == Runs:
		add("api", true, "runs, which can be stopped and outlast a restart of Errand")
	default:
		add("api", true, conn.api+", so a turn does not outlast a restart of Errand")
	}
	return results
}
