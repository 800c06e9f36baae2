package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"errand/internal/config"
	"errand/internal/server/auth"
	"errand/internal/server/httplimit"
)

type server struct {
	dataDir, host string
	address       Address
	listener      net.Listener
	http          http.Server

	mu      sync.Mutex
	clients int
	// idle is set by waitForClients. It is closed, together with the listener, when the last client has left.
	idle chan struct{}
}

// listen opens the port early, so that an address conflict is reported before anything else starts.
func listen(options Options, d deployment) (s *server, err error) {
	cfg := options.Config
	_ = os.Remove(filepath.Join(cfg.Data, addressFile)) // A crash may have left the file.
	s = &server{dataDir: cfg.Data}
	s.address.Token = string(cfg.Token)
	if cfg.Token == "" {
		if s.address.Token, err = d.token(); err != nil {
			return nil, fmt.Errorf("keep the token: %w", err)
		}
	}
	address := cmp.Or(options.Listen, cfg.Listen)
	if !options.Serve {
		address = "127.0.0.1:0"
	}
	if s.listener, err = net.Listen("tcp", address); err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen, or with listen in errand.yaml", err)
	}
	bound := *s.listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	s.host, _, _ = net.SplitHostPort(address)
	s.address.URL = "http://" + bound.String()
	return s, nil
}

func (s *server) authenticator(cfg *config.Config, credentials *auth.Credentials, provider *auth.Provider, useOnce func(string) (bool, error)) *auth.Authenticator {
	return &auth.Authenticator{
		Credentials: credentials, Provider: provider, Hosts: cfg.Hosts, ListenHost: s.host, UseOnce: useOnce,
		AnyAddress: !s.listener.Addr().(*net.TCPAddr).IP.IsLoopback(),
	}
}

func (s *server) port() int { return s.listener.Addr().(*net.TCPAddr).Port }

func (s *server) start(log *slog.Logger, handler http.Handler) error {
	s.http.Handler, s.http.ConnState = httplimit.Handler(handler), s.trackConn
	s.http.ReadHeaderTimeout, s.http.IdleTimeout, s.http.MaxHeaderBytes = 10*time.Second, 2*time.Minute, 64<<10
	s.http.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	go s.http.Serve(httplimit.Listener(s.listener)) //nolint:errcheck // Serve returns when the listener is closed

	address, err := json.Marshal(s.address)
	if err == nil {
		err = os.WriteFile(filepath.Join(s.dataDir, addressFile), address, 0o600)
	}
	return err
}

func (s *server) trackConn(_ net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch state {
	case http.StateNew:
		s.clients++
	case http.StateClosed, http.StateHijacked:
		s.clients--
		s.closeIfIdle()
	}
}

func (s *server) closeIfIdle() {
	if s.clients == 0 && s.idle != nil {
		s.listener.Close()
		close(s.idle)
		s.idle = nil
	}
}

func (s *server) waitForClients(ctx context.Context) {
	idle := make(chan struct{})
	s.mu.Lock()
	s.idle = idle
	s.closeIfIdle()
	s.mu.Unlock()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}

// close gives running requests a moment to finish. It cuts event streams, whose clients reconnect and resume.
func (s *server) close() error {
	_ = os.Remove(filepath.Join(s.dataDir, addressFile))
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = s.http.Shutdown(ctx)
	_ = s.http.Close()
	s.listener.Close()
	return nil
}
