package app

import (
	"maps"
	"slices"
	"time"

	"errand/internal/client"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// A statusReporter answers `errand status` and the health route.
type statusReporter struct {
	current     func() *snapshot
	configError func() error
	agentLoad   func(name string) (busy, waiting int)
	spares      func(agent string) int
	deployment  deploymentState
	db          *store.DB
	redactor    *redact.Redactor

	serving      bool
	url, dataDir string
	since        time.Time
}

// health returns "ok", "degraded" or "failing". It does no I/O.
func (s statusReporter) health() string {
	if s.db.Fault() != nil {
		return "failing"
	}
	for _, b := range s.current().bots {
		if health, _ := s.deployment.botHealth(b.link); s.serving && (!health.Connected || health.Problem != "") {
			return "degraded"
		}
	}
	if s.configError() != nil {
		return "degraded"
	}
	return "ok"
}

func (s statusReporter) report() (status client.Status, err error) {
	current := s.current()
	status = client.Status{
		Health: s.health(), Version: Version(), Language: current.config.Language, Serving: s.serving, Since: s.since,
		Config: current.config.File, Data: s.dataDir, DatabaseBytes: s.db.Size(), Agents: []client.AgentStatus{}, Channels: []client.ChannelStatus{},
	}
	status.Nodes = s.deployment.nodes()
	if s.serving {
		status.URL = s.url
	}
	if err := s.configError(); err != nil {
		status.ConfigProblem = s.redactor.String(err.Error())
	}
	if fault := s.db.Fault(); fault != nil {
		status.StorageProblem = fault.Error()
	}
	for _, name := range slices.Sorted(maps.Keys(current.agents)) {
		agent := client.AgentStatus{Name: name, Kind: current.agents[name].Config.Kind}
		agent.Busy, agent.Waiting = s.agentLoad(name)
		agent.Spares = s.spares(name)
		if len(status.Nodes) > 0 {
			agent.Nodes = nodesWith(name, status.Nodes)
		}
		status.Agents = append(status.Agents, agent)
	}
	for _, name := range slices.Sorted(maps.Keys(current.bots)) {
		health, node := s.deployment.botHealth(current.bots[name].link)
		status.Channels = append(status.Channels, client.ChannelStatus{
			Name: name, Kind: current.config.Channels[name].Kind,
			Connected: health.Connected, Since: health.Since, Problem: s.redactor.String(health.Problem), Node: node,
		})
	}
	status.Runs, status.Deliveries, err = s.db.Runs.Counts()
	return status, err
}

// nodesWith returns the names of the nodes that can run an agent. The list is never nil.
func nodesWith(agent string, nodes []client.NodeStatus) []string {
	names := []string{}
	for _, node := range nodes {
		if slices.Contains(node.Agents, agent) {
			names = append(names, node.Name)
		}
	}
	return names
}
