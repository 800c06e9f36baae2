package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"errand/internal/agent"
	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/engine/runner"
)

// version is set by a release's linker flags.
var version string

// Version names this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

// monitor implements api.Monitor.
type monitor struct {
	*parts
	// data is the directory in force, and shared means PostgreSQL, whatever the config has been edited to say.
	data   string
	shared bool
	since  time.Time
}

func (m monitor) Health() string {
	if m.store.Fault() != nil {
		return "failing"
	}
	for _, b := range m.current().bots {
		if health, _ := m.stand.health(b.link); m.serving && (!health.Connected || health.Problem != "") {
			return "degraded"
		}
	}
	if m.configProblem.Load() != nil {
		return "degraded"
	}
	return "ok"
}

func (m monitor) Status() (status client.Status, err error) {
	arranged := m.current()
	status = client.Status{
		Health: m.Health(), Version: Version(), Language: arranged.config.Language, Serving: m.serving, Since: m.since,
		Config: arranged.config.File, Data: m.data, DatabaseBytes: m.store.Size(), Agents: []client.AgentStatus{}, Channels: []client.ChannelStatus{},
	}
	if status.Nodes = m.stand.nodes(); m.serving {
		status.URL = m.url
	}
	if refused := m.configProblem.Load(); refused != nil {
		status.ConfigProblem = m.redactor.String((*refused).Error())
	}
	if fault := m.store.Fault(); fault != nil {
		status.StorageProblem = fault.Error()
	}
	for _, name := range slices.Sorted(maps.Keys(arranged.agents)) {
		shown := client.AgentStatus{Name: name, Kind: arranged.agents[name].Config.Kind}
		shown.Busy, shown.Waiting = m.runner.AgentLoad(name)
		if len(status.Nodes) > 0 {
			shown.Nodes = nodesWith(name, status.Nodes)
		}
		status.Agents = append(status.Agents, shown)
	}
	for _, name := range slices.Sorted(maps.Keys(arranged.bots)) {
		health, node := m.stand.health(arranged.bots[name].link)
		status.Channels = append(status.Channels, client.ChannelStatus{
			Name: name, Kind: arranged.config.Channels[name].Kind,
			Connected: health.Connected, Since: health.Since, Problem: m.redactor.String(health.Problem), Node: node,
		})
	}
	status.Runs, status.Deliveries, err = m.store.Runs.Counts()
	return status, err
}

// nodesWith names the nodes that have an agent. The list is never nil.
func nodesWith(agent string, nodes []client.NodeStatus) []string {
	names := []string{}
	for _, node := range nodes {
		if slices.Contains(node.Agents, agent) {
			names = append(names, node.Name)
		}
	}
	return names
}

// Checkup looks at all parts side by side, so that a hung one delays no other.
func (m monitor) Checkup(ctx context.Context, fix bool) client.Checkup {
	type check struct {
		part string
		run  func() []agent.CheckResult
	}
	arranged := m.current()
	place := m.data
	if m.shared {
		place = "PostgreSQL"
	}
	checks := []check{
		{"config", m.examineConfig},
		{"storage", func() []agent.CheckResult { return findings("database", place, m.store.Check()) }},
	}
	for _, name := range slices.Sorted(maps.Keys(arranged.agents)) {
		checks = append(checks, check{"agent " + name, func() []agent.CheckResult {
			a := arranged.agents[name]
			if a.Remote {
				return m.examineElsewhere(name, a.Config.Nodes)
			}
			return examineAgent(ctx, a, arranged.config.Workspace, fix)
		}})
	}
	for _, name := range slices.Sorted(maps.Keys(arranged.bots)) {
		checks = append(checks, check{"channel " + name, func() []agent.CheckResult { return m.examineLink(ctx, arranged.bots[name].link) }})
	}

	for _, name := range slices.Sorted(maps.Keys(arranged.config.MCP)) {
		checks = append(checks, check{"mcp " + name, func() []agent.CheckResult {
			offers, err := m.tools.Probe(ctx, name)
			return findings("connection", offers, err)
		}})
	}

	results := make([][]agent.CheckResult, len(checks))
	var all sync.WaitGroup
	for i, c := range checks {
		all.Go(func() { results[i] = c.run() })
	}
	all.Wait()
	checkup := client.Checkup{OK: true}
	for i, found := range results {
		for _, f := range found {
			f.Detail = m.redactor.String(f.Detail)
			checkup.OK = checkup.OK && f.OK
			checkup.Findings = append(checkup.Findings, client.Finding{Part: checks[i].part, CheckResult: f})
		}
	}
	return checkup
}

func findings(check, detail string, err error) []agent.CheckResult {
	if err != nil {
		detail = err.Error()
	}
	return []agent.CheckResult{{Name: check, OK: err == nil, Detail: detail}}
}

func (m monitor) examineConfig() []agent.CheckResult {
	var refused error
	if err := m.configProblem.Load(); err != nil {
		refused = *err
	}
	found := findings("file", cmp.Or(m.current().config.File, "none, so the defaults hold; `errand init` writes one"), refused)
	for _, warning := range m.warnings() {
		found = append(found, agent.CheckResult{Name: "warning", OK: true, Detail: warning})
	}
	return found
}

func (m monitor) examineElsewhere(name string, homes []string) []agent.CheckResult {
	var absent error
	where := strings.Join(homes, " or ")
	if len(nodesWith(name, m.stand.nodes())) == 0 {
		absent = fmt.Errorf("no node that is serving has it, so its runs wait; start Errand on %s, or correct its nodes", where)
	}
	return findings("ready", "not checked; run this on "+where, absent)
}

func examineAgent(ctx context.Context, a runner.Agent, workspace string, fix bool) []agent.CheckResult {
	dir := a.Config.Dir
	if strings.Contains(dir, config.ConversationPlaceholder) {
		dir = workspace // each conversation's is made when it is needed
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return []agent.CheckResult{{Name: "dir", Detail: dir + " is not a folder; make it, or correct dir"}}
	}
	if examiner, ok := a.Agent.(agent.Checker); ok {
		return examiner.Check(ctx, dir, fix)
	}
	return findings("ready", "built in", nil)
}

// examineLink trusts what a link that holds a connection knows, and otherwise probes without listening.
func (m monitor) examineLink(ctx context.Context, link *channel.Link) []agent.CheckResult {
	prober, canProbe := link.Channel.(channel.Prober)
	_, isCalled := link.Channel.(http.Handler)
	health, node := m.stand.health(link)
	if node == "" {
		health = link.Health()
	}
	switch {
	case health.Problem != "":
		return []agent.CheckResult{{Name: "connection", Detail: health.Problem}}
	case health.Connected && (!isCalled || !canProbe):
		return findings("connection", "connected since "+health.Since.Format(time.DateTime), nil)
	case !canProbe:
		return findings("connection", "not checked; `errand serve` connects it", nil)
	}
	confirmed, err := prober.Probe(ctx)
	return findings("connection", confirmed, err)
}
