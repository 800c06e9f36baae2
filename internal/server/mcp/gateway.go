package mcp

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/config"
)

// listTimeout limits how long one upstream server can delay the list of tools.
const listTimeout = 10 * time.Second

// A gateway holds the upstream MCP servers from the config. It offers each of their tools as SERVER_TOOL.
type gateway struct {
	deps *Deps

	mu        sync.Mutex
	upstreams map[string]*upstream
	closing   sync.WaitGroup
}

// configure applies a config. A server whose entry is unchanged keeps its connection.
func (g *gateway) configure(c *config.Config) {
	g.mu.Lock()
	defer g.mu.Unlock()
	next := map[string]*upstream{}
	for name, entry := range c.MCP {
		next[name] = g.upstreams[name]
		if next[name] == nil || !reflect.DeepEqual(next[name].entry, entry) {
			next[name] = newUpstream(name, entry, cmp.Or(entry.Dir, c.Workspace), g.deps)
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

// prestart starts the named servers in the background, so that they are ready when the agent lists its tools.
func (g *gateway) prestart(names []string, note func(string)) {
	for _, name := range names {
		if u := g.upstream(name); u != nil {
			go u.getConn(u.ctx, note) //nolint:errcheck // The first call to the server reports the error.
		}
	}
}

// listTools returns the named servers' tools. A server that is down or slow is left out, with a note.
func (g *gateway) listTools(ctx context.Context, names []string, note func(string)) []*sdk.Tool {
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, fmt.Errorf("it was not ready within %s", listTimeout))
	defer cancel()
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	lists := make([][]*sdk.Tool, len(names))
	var listing sync.WaitGroup
	for i, name := range names {
		if u := g.upstream(name); u != nil {
			listing.Go(func() {
				var err error
				if lists[i], err = u.listTools(ctx, note); err != nil {
					note("some tools are missing: " + err.Error())
					g.deps.Log.Warn("an MCP server's tools are missing", "error", err)
				}
			})
		}
	}
	listing.Wait()
	return slices.Concat(lists...)
}

// Probe connects to the named upstream server, and returns a sentence with the number of its tools.
func (s *Server) Probe(ctx context.Context, name string) (string, error) {
	u := s.gateway.upstream(name)
	if u == nil {
		return "", fmt.Errorf("errand.yaml no longer has the MCP server %s", name)
	}
	tools, err := u.listTools(ctx, func(string) {})
	return fmt.Sprintf("it offers %d tools", len(tools)), err
}
