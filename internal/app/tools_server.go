package app

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"errand/internal/host/proc"
	"errand/internal/server/httplimit"
)

// toolDrainTimeout is how long a handover waits for the tool calls that are running.
const toolDrainTimeout = 2 * time.Second

// A toolsServer is where agents reach Errand's tools. It has a port of its own, which keepers hold open during
// a restart, so that a call waits for the next Errand.
type toolsServer struct {
	secret   string
	listener net.Listener
	http     http.Server
}

func listenForTools(procs *proc.Supervisor, dataDir string, serving bool) (s *toolsServer, err error) {
	s = &toolsServer{}
	if s.secret, err = loadOrCreateSecret(dataDir, "tools-secret"); err != nil {
		return nil, fmt.Errorf("keep the secret of agents' tokens: %w", err)
	}
	if serving {
		s.listener, err = procs.Listen()
	} else {
		s.listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fmt.Errorf("listen for agents' tool calls: %w", err)
	}
	return s, nil
}

func (s *toolsServer) url() string { return "http://" + s.listener.Addr().String() }

// serveTools serves the port that keepers hold when the turns that went on during a restart can take their
// waiting calls. Without Serve, new turns have another port, which is served at once.
func (c *components) serveTools() {
	s := c.toolsServer
	s.http.Handler, s.http.ErrorLog = httplimit.Handler(c.tools.ForAgents()), slog.NewLogLogger(c.log.Handler(), slog.LevelWarn)
	s.http.ReadHeaderTimeout, s.http.MaxHeaderBytes = 10*time.Second, 64<<10
	s.http.SetKeepAlivesEnabled(false) // an open connection would break at a restart, but a new one waits
	if !c.serving {
		go s.serve(s.listener)
	}
	select {
	case <-c.procs.Attached():
	case <-c.ctx.Done():
		return
	}
	if c.serving {
		s.serve(s.listener)
	} else if held := c.procs.InheritedListener(); held != nil {
		s.serve(held)
	}
}

// serve returns when the server is closed.
func (s *toolsServer) serve(listener net.Listener) { _ = s.http.Serve(httplimit.Listener(listener)) }

// drain leaves new calls to the next Errand, and gives the running calls a moment to finish.
func (s *toolsServer) drain() {
	ctx, cancel := context.WithTimeout(context.Background(), toolDrainTimeout)
	defer cancel()
	_ = s.http.Shutdown(ctx)
}

func (s *toolsServer) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = s.http.Shutdown(ctx)
	_ = s.http.Close()
	_ = s.listener.Close()
}
