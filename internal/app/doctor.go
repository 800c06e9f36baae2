package app

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/transcribe"
	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/server/auth"
	"errand/internal/text/redact"
)

// A doctor runs the checks of `errand doctor`.
type doctor struct {
	current       func() *snapshot
	configError   func() error
	checkDatabase func() error
	probeMCP      func(ctx context.Context, name string) (string, error)
	probeProject  func(ctx context.Context, name string) (string, error)
	provider      *auth.Provider
	http          *http.Client
	redirectURL   func() string
	agents        agentChecker
	deployment    deploymentState
	flows         *flowrepo.Repo
	people        func() []domain.Person
	redactor      *redact.Redactor
	log           *slog.Logger
	// databaseLocation is where the open database is, even if the config has been edited since the start.
	databaseLocation string
	dataDir          string
}

// checkAll runs all checks concurrently, so that a check that hangs does not delay the others.
func (d doctor) checkAll(ctx context.Context, fix bool) client.Checkup {
	type check struct {
		part    string
		results []agent.CheckResult
	}
	var checks []*check
	var running sync.WaitGroup
	start := func(part string, run func() []agent.CheckResult) {
		c := &check{part: part}
		checks = append(checks, c)
		running.Go(func() { c.results = run() })
	}

	current := d.current()
	start("config", func() []agent.CheckResult { return d.checkConfig(current) })
	start("storage", func() []agent.CheckResult { return checkResult("database", d.databaseLocation, d.checkDatabase()) })
	for _, name := range slices.Sorted(maps.Keys(current.agents)) {
		start("agent "+name, func() []agent.CheckResult { return d.checkAgent(ctx, name, current.agents[name], fix) })
	}
	for _, name := range slices.Sorted(maps.Keys(current.bots)) {
		start("channel "+name, func() []agent.CheckResult { return d.checkBot(ctx, current.bots[name].link) })
	}
	for _, name := range slices.Sorted(maps.Keys(current.config.MCP)) {
		start("mcp "+name, func() []agent.CheckResult {
			detail, err := d.probeMCP(ctx, name)
			return checkResult("connection", detail, err)
		})
	}
	for _, name := range slices.Sorted(maps.Keys(current.config.Projects)) {
		start("project "+name, func() []agent.CheckResult {
			detail, err := d.probeProject(ctx, name)
			return checkResult("repository", detail, err)
		})
	}
	if settings := current.config.Transcribe; settings != nil {
		start("transcribe", func() []agent.CheckResult {
			return checkResult("server", "it answers; no recording was sent", transcribe.New(*settings, d.http).Check(ctx))
		})
	}
	if settings := current.config.SignIn.OIDC; settings != nil {
		start("signin", func() []agent.CheckResult {
			detail := settings.Issuer + " answers; its application needs the redirect URL " + d.redirectURL()
			return checkResult("provider", detail, d.provider.Client(settings).Check(ctx))
		})
	}
	running.Wait()

	checkup := client.Checkup{OK: true}
	for _, c := range checks {
		d.addFindings(&checkup, c.part, c.results)
	}
	return checkup
}

func (d doctor) addFindings(checkup *client.Checkup, part string, results []agent.CheckResult) {
	for _, result := range results {
		result.Detail = d.redactor.String(result.Detail)
		checkup.OK = checkup.OK && result.OK
		checkup.Findings = append(checkup.Findings, client.Finding{Part: part, CheckResult: result})
	}
}

func (d doctor) checkAgent(ctx context.Context, name string, a runner.Agent, fix bool) []agent.CheckResult {
	if a.Remote {
		return d.checkRemoteAgent(name, a.Config.Nodes)
	}
	results := d.agents.check(ctx, name, a, fix)
	if len(results) > 0 && results[0].Name == "installed" && !results[0].OK {
		return results // a turn reports this first too
	}
	confinement := d.agents.checkSandbox(ctx, name, a, d.dataDir)
	if len(confinement) > 0 && !confinement[0].OK {
		return confinement // the agent could not start either
	}
	return append(results, confinement...)
}

// checkResult returns a single result, which has failed if err is not nil.
func checkResult(name, detail string, err error) []agent.CheckResult {
	if err != nil {
		detail = err.Error()
	}
	return []agent.CheckResult{{Name: name, OK: err == nil, Detail: detail}}
}

func (d doctor) checkConfig(current *snapshot) []agent.CheckResult {
	results := checkResult("file", cmp.Or(current.config.File, "none, so the defaults hold; `errand init` writes one"), d.configError())
	for _, warning := range configWarnings(current, d.flows, d.people()) {
		results = append(results, agent.CheckResult{Name: "warning", OK: true, Detail: warning})
	}
	return results
}

func (d doctor) checkRemoteAgent(name string, nodes []string) []agent.CheckResult {
	var err error
	where := strings.Join(nodes, " or ")
	if len(nodesWith(name, d.deployment.nodes())) == 0 {
		err = fmt.Errorf("no node that is serving has it, so its runs wait; start Errand on %s, or correct its nodes", where)
	}
	return checkResult("ready", "not checked; run this on "+where, err)
}

// checkBot reports the state of a bot's open connection. If there is no connection, it probes the platform
// without listening.
func (d doctor) checkBot(ctx context.Context, link *channel.Link) []agent.CheckResult {
	_, canProbe := link.Channel.(channel.Prober)
	_, takesCallbacks := link.Channel.(http.Handler)
	_, isForge := link.Channel.(channel.Forge) // Its connection is up even if some repositories cannot be read.
	health, node := d.deployment.botHealth(link)
	if node == "" {
		health = link.Health()
	}
	switch {
	case health.Problem != "":
		return []agent.CheckResult{{Name: "connection", Detail: health.Problem}}
	case health.Connected && (!takesCallbacks && !isForge || !canProbe):
		return checkResult("connection", "connected since "+health.Since.Format(time.DateTime), nil)
	}
	return d.probeChannel(ctx, link.Channel)
}

func (d doctor) probeChannel(ctx context.Context, adapter channel.Channel) []agent.CheckResult {
	prober, canProbe := adapter.(channel.Prober)
	if !canProbe {
		return checkResult("connection", "not checked; `errand serve` connects it", nil)
	}
	var detail string
	err := channel.Guard(d.log, func() (err error) {
		detail, err = prober.Probe(ctx)
		return err
	})
	return checkResult("connection", detail, err)
}
