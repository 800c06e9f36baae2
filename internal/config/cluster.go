package config

import (
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// MinLease and MaxLease are the limits of Config.Lease.
const (
	MinLease = 3 * time.Second
	MaxLease = 10 * time.Minute
)

// checkCluster validates database, node and lease, and records the database password as a secret.
func (d *decoder) checkCluster(c *Config) {
	d.require(MinLease <= c.Lease && c.Lease <= MaxLease, &c.Lease, "lease must be from 3s to 10m")
	d.require(len([]rune(c.Node)) <= MaxNameLength, &c.Node, "node must have at most %d characters", MaxNameLength)
	if c.Database == "" {
		return
	}
	scheme, rest, _ := strings.Cut(string(c.Database), "://")
	if scheme = strings.ToLower(scheme); scheme != "postgres" && scheme != "postgresql" {
		d.failField(&c.Database, "database must begin with postgres://; leave it out for SQLite in the data directory")
		return
	}
	// If the password has an unescaped @ or /, the driver treats part of it as the host name. It would then send
	// that part to DNS and print it in errors.
	server, path, _ := strings.Cut(rest, "/")
	path, _, _ = strings.Cut(path, "?")
	if strings.Count(server, "@") > 1 || strings.Contains(path, "@") {
		d.failField(&c.Database, "database has @ or / in its user or password; write them as %%40 and %%2F")
		return
	}
	c.Database = Secret(scheme + "://" + rest)
	d.secrets.addFromURL(string(c.Database))
	if address, err := url.Parse(string(c.Database)); err == nil {
		d.secrets.add(address.Query().Get("password"))
	}
	if c.Node = strings.TrimSpace(c.Node); c.Node == "" {
		c.Node, _ = os.Hostname()
	}
}

// RunsAgent reports whether this node may run the agent. With SQLite, the only node runs every agent.
func (c *Config) RunsAgent(a *Agent) bool {
	isThis := func(name string) bool { return strings.EqualFold(norm.NFC.String(name), norm.NFC.String(c.Node)) }
	return c.Database == "" || len(a.Nodes) == 0 || slices.ContainsFunc(a.Nodes, isThis)
}
