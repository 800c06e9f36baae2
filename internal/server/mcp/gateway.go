package mcp

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/config"
)

// listPatience is how long one server may hold up the list of all tools.
const listPatience = 10 * time.Second

// A gateway has the config's servers. Each of their tools is offered as SERVER_TOOL.
type gateway struct {
	parts *Deps

	mu        sync.Mutex
	upstreams map[string]*upstream
	closing   sync.WaitGroup
}

// configure keeps each server whose entry is as before.
func (g *gateway) configure(c *config.Config) {
	g.mu.Lock()
	defer g.mu.Unlock()
	next := map[string]*upstream{}
	for name, entry := range c.MCP {
		if next[name] = g.upstreams[name]; next[name] == nil || !reflect.DeepEqual(next[name].entry, entry) {
			next[name] = newUpstream(name, entry, c.Workspace, g.parts)
		}
	}
	for name, old := range g.upstreams {
		if next[name] != old {
			g.closing.Go(old.close)
		}
	}
	g.upstreams = next
}

func (g *gateway) close() {
	g.configure(&config.Config{})
	g.closing.Wait()
}

func (g *gateway) upstream(name string) *upstream {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.upstreams[name]
}

// warm starts the servers among names, so that they are ready when an agent that is starting too asks.
func (g *gateway) warm(names []string, note func(string)) {
	for _, name := range names {
		if u := g.upstream(name); u != nil {
			go u.connected(u.life, note) //nolint:errcheck // whoever needs it is told
		}
	}
}

// tools lists those of the servers among names. One that is down or slow is noted, and left out.
func (g *gateway) tools(ctx context.Context, names []string, note func(string)) []*sdk.Tool {
	ctx, cancel := context.WithTimeoutCause(ctx, listPatience, fmt.Errorf("it was not ready within %s", listPatience))
	defer cancel()
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	lists := make([][]*sdk.Tool, len(names))
	var listing sync.WaitGroup
	for i, name := range names {
		if u := g.upstream(name); u != nil {
			listing.Go(func() {
				var err error
				if lists[i], err = u.tools(ctx, note); err != nil {
					note("some tools are missing: " + err.Error())
					g.parts.Log.Warn("an MCP server's tools are missing", "error", err)
				}
			})
		}
	}
	listing.Wait()
	return slices.Concat(lists...)
}

// Probe connects to the config's server with a name, and says what it offers.
func (s *Server) Probe(ctx context.Context, name string) (string, error) {
	u := s.gateway.upstream(name)
	if u == nil {
		return "", fmt.Errorf("errand.yaml no longer has the MCP server %s", name)
	}
	tools, err := u.tools(ctx, func(string) {})
	return fmt.Sprintf("it offers %d tools", len(tools)), err
}
