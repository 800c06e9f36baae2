package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"errand/internal/config"
	"errand/internal/server/auth"
	"errand/internal/server/httplimit"
)

// The files in the data directory that say how to reach its owner.
const (
	tokenFile   = "token"
	addressFile = "server.json"
)

// An Address is how to reach the process that owns a data directory.
type Address struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// SignInLink returns a new link to the workbench, which works once, within an hour.
func (a Address) SignInLink() string { return auth.SignInLink(a.URL, a.Token) }

// Find returns the address that a data directory's owner has left there. It may be stale.
func Find(c *config.Config) (address Address, err error) {
	data, err := os.ReadFile(filepath.Join(c.Data, addressFile))
	if err == nil {
		err = json.Unmarshal(data, &address)
	}
	return address, err
}

type server struct {
	data, host string
	address    Address
	listener   net.Listener
	http       http.Server

	mu      sync.Mutex
	clients int
	// vacant is closed, with the listener, when the last client has gone.
	vacant chan struct{}
}

// listen claims the port, so that a clash shows before anything else has started.
func listen(options Options, stand stand) (s *server, err error) {
	c := options.Config
	_ = os.Remove(filepath.Join(c.Data, addressFile)) // left by a crash
	s = &server{data: c.Data}
	if s.address.Token = string(c.Token); c.Token == "" {
		if s.address.Token, err = stand.token(); err != nil {
			return nil, fmt.Errorf("keep the token: %w", err)
		}
	}
	wanted := cmp.Or(options.Listen, c.Listen)
	if !options.Serve {
		wanted = "127.0.0.1:0"
	}
	if s.listener, err = net.Listen("tcp", wanted); err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen, or with listen in errand.yaml", err)
	}
	bound := *s.listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	s.host, _, _ = net.SplitHostPort(wanted)
	s.address.URL = "http://" + bound.String()
	return s, nil
}

// keptToken returns the token of a data directory, which it makes if there is none.
func keptToken(data string) (string, error) {
	kept, err := os.ReadFile(filepath.Join(data, tokenFile))
	if token := strings.TrimSpace(string(kept)); token != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token := rand.Text()
	return token, writeToken(data, token)
}

func writeToken(data, token string) error {
	return os.WriteFile(filepath.Join(data, tokenFile), []byte(token+"\n"), 0o600)
}

func (s *server) authenticator(c *config.Config, hasRouteToken func(*http.Request) bool, useOnce func(string) (bool, error)) auth.Authenticator {
	return auth.Authenticator{
		Token: s.address.Token, Hosts: c.Hosts, ListenHost: s.host, HasRouteToken: hasRouteToken, UseOnce: useOnce,
		AnyAddress: !s.listener.Addr().(*net.TCPAddr).IP.IsLoopback(),
	}
}

func (s *server) port() int { return s.listener.Addr().(*net.TCPAddr).Port }

func (s *server) start(log *slog.Logger, handler http.Handler) error {
	s.http.Handler, s.http.ConnState = httplimit.Handler(handler), s.count
	s.http.ReadHeaderTimeout, s.http.IdleTimeout, s.http.MaxHeaderBytes = 10*time.Second, 2*time.Minute, 64<<10
	s.http.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	go s.http.Serve(httplimit.Listener(s.listener)) //nolint:errcheck // it ends when the listener is closed

	address, err := json.Marshal(s.address)
	if err == nil {
		err = os.WriteFile(filepath.Join(s.data, addressFile), address, 0o600)
	}
	return err
}

func (s *server) count(_ net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch state {
	case http.StateNew:
		s.clients++
	case http.StateClosed, http.StateHijacked:
		s.clients--
		s.closeIfVacant()
	}
}

func (s *server) closeIfVacant() {
	if s.clients == 0 && s.vacant != nil {
		s.listener.Close()
		close(s.vacant)
		s.vacant = nil
	}
}

func (s *server) awaitClients(ctx context.Context) {
	vacant := make(chan struct{})
	s.mu.Lock()
	s.vacant = vacant
	s.closeIfVacant()
	s.mu.Unlock()
	select {
	case <-vacant:
	case <-ctx.Done():
	}
}

// close gives the requests in hand a moment. Streams are cut, and their readers resume elsewhere.
func (s *server) close() error {
	_ = os.Remove(filepath.Join(s.data, addressFile))
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = s.http.Shutdown(ctx)
	_ = s.http.Close()
	s.listener.Close()
	return nil
}
