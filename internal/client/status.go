package client

import (
	"context"
	"io"
	"net/http"
	"time"

	"errand/internal/agent"
)

// Status describes the health and load of an installation.
type Status struct {
	Health   string `json:"health" enum:"ok,degraded,failing" doc:"Degraded: a channel is down, or the config has an edit that was refused. Failing: nothing can be stored."`
	Version  string `json:"version"`
	Language string `json:"language" enum:"en,zh"`
	// Serving is false for the embedded server that a command starts when `errand serve` is not running.
	Serving bool      `json:"serving"`
	URL     string    `json:"url,omitempty"`
	Since   time.Time `json:"since"`

	Config         string `json:"config,omitempty"`
	ConfigProblem  string `json:"config_problem,omitempty"`
	Data           string `json:"data"`
	DatabaseBytes  int64  `json:"database_bytes"`
	StorageProblem string `json:"storage_problem,omitempty"`

	Agents     []AgentStatus   `json:"agents" nullable:"false"`
	Channels   []ChannelStatus `json:"channels" nullable:"false"`
	Nodes      []NodeStatus    `json:"nodes,omitempty" doc:"Those that serve from the same PostgreSQL database."`
	Runs       map[string]int  `json:"runs" doc:"Unfinished runs, by status."`
	Deliveries map[string]int  `json:"deliveries" doc:"Deliveries other than accepted ones, by status."`
}

// AgentStatus describes one agent's load.
type AgentStatus struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Busy    int    `json:"busy"`
	Waiting int    `json:"waiting"`
	// Spares counts the sessions and checkouts that are ready for new conversations.
	Spares int `json:"spares,omitempty"`
	// Nodes is nil when the database is SQLite.
	Nodes []string `json:"nodes,omitzero" nullable:"false" doc:"With PostgreSQL, the nodes that have it. Busy and waiting are this node's."`
}

// ChannelStatus describes one channel's connection.
type ChannelStatus struct {
	Name      string    `json:"name"`
	Kind      string    `json:"kind"`
	Connected bool      `json:"connected"`
	Since     time.Time `json:"since"`
	Problem   string    `json:"problem,omitempty"`
	Node      string    `json:"node,omitempty" doc:"The one that holds the connection."`
}

// NodeStatus is the latest report from one node of a cluster.
type NodeStatus struct {
	Name          string    `json:"name"`
	State         string    `json:"state" enum:"ready,unready,silent" doc:"Unready: it is starting or leaving. Silent: it has missed some renewals of its lease."`
	URL           string    `json:"url"`
	Version       string    `json:"version"`
	Since         time.Time `json:"since"`
	Agents        []string  `json:"agents" nullable:"false"`
	Queues        int       `json:"lines" doc:"The conversations, and the runs outside any, that it holds."`
	RunsSchedules bool      `json:"clock" doc:"It fires the schedules."`
}

// A Checkup is the result of `errand doctor`.
type Checkup struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings" nullable:"false"`
}

// A Finding is the result of one check of one component.
type Finding struct {
	Part string `json:"part" doc:"config, storage, agent NAME, channel NAME or mcp NAME."`
	agent.CheckResult
}

// A CheckupRequest holds the options of `errand doctor`.
type CheckupRequest struct {
	Fix bool `json:"fix,omitempty" doc:"Also repair what can safely be repaired."`
}

// Status returns the health and load of the installation.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, "/api/status", nil)
}

// Stop asks the server to end its children and exit. It does not wait for that.
func (c *Client) Stop(ctx context.Context) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, "/api/stop", nil)
	return err
}

// Backup writes a zip archive of the database and the stored files to w.
func (c *Client) Backup(ctx context.Context, w io.Writer) (size int64, err error) {
	archive, err := c.do(ctx, http.MethodGet, "/api/backup", nil)
	if err != nil {
		return 0, err
	}
	defer archive.Close()
	return io.Copy(w, archive)
}

// Checkup checks the config, the storage, and each agent and channel.
func (c *Client) Checkup(ctx context.Context, request CheckupRequest) (Checkup, error) {
	return call[Checkup](ctx, c, http.MethodPost, "/api/checkups", request)
}
