package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
)

const (
	connectTimeout = 20 * time.Second
	// defaultCallTimeout applies to a server whose config sets no timeout.
	defaultCallTimeout = 5 * time.Minute
	// restartDelay is the minimum time between a failed start and the next attempt.
	restartDelay = 2 * time.Second
	// maxTools is how many tools one server may offer.
	maxTools = 1000
)

// An upstream is an MCP server from the config. It is started at first use, and restarted if it has died.
type upstream struct {
	name, dir string
	entry     *config.MCPServer
	deps      *Deps
	ctx       context.Context
	cancel    context.CancelFunc

	// lock guards the fields below. It is a channel, so that a cancelled call can stop waiting for it.
	lock       chan struct{}
	conn       *conn
	connectErr error
	failedAt   time.Time
}

// A conn is one connection to an upstream, with the child process if the upstream is a command.
type conn struct {
	*sdk.ClientSession
	process *proc.Process
	sandbox *sandbox.Policy
	// closed is closed when both the session and the process have ended.
	closed chan struct{}
}

func newUpstream(name string, entry *config.MCPServer, dir string, deps *Deps) *upstream {
	u := &upstream{name: name, dir: dir, entry: entry, deps: deps, lock: make(chan struct{}, 1)}
	u.ctx, u.cancel = context.WithCancel(context.Background())
	return u
}

func (u *upstream) close() {
	u.cancel()
	u.lock <- struct{}{}
	defer func() { <-u.lock }()
	if u.conn != nil {
		u.conn.close()
	}
}

func (c *conn) close() {
	if c.process != nil {
		c.process.Stop()
	}
	_ = c.Close()
	<-c.closed
}

// getConn returns an open connection. If ctx ends while the server is starting, the start continues for the
// next caller.
func (u *upstream) getConn(ctx context.Context, note func(string)) (*conn, error) {
	select {
	case u.lock <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	var c *conn
	done := make(chan error, 1)
	go func() {
		defer func() { <-u.lock }()
		var err error
		c, err = u.connectIfClosed(note)
		done <- err
	}()
	select {
	case err := <-done:
		return c, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// connectIfClosed requires the lock. Within restartDelay of a failed start, it returns the same error again.
func (u *upstream) connectIfClosed(note func(string)) (*conn, error) {
	if u.conn != nil {
		select {
		case <-u.conn.closed:
			note(fmt.Sprintf("the MCP server %s had stopped, and is started again", u.name))
			u.conn = nil
		default:
			return u.conn, nil
		}
	}
	if time.Since(u.failedAt) >= restartDelay {
		u.conn, u.connectErr = u.connect()
		if u.connectErr != nil {
			u.failedAt = time.Now()
		}
	}
	return u.conn, u.connectErr
}

func (u *upstream) connect() (c *conn, err error) {
	ctx, cancel := context.WithTimeoutCause(u.ctx, connectTimeout, fmt.Errorf("no answer in %s; check that it speaks MCP", connectTimeout))
	defer cancel()
	if ctx.Err() != nil {
		return nil, errors.New("it is no longer in errand.yaml")
	}
	c = &conn{closed: make(chan struct{})}
	var transport sdk.Transport
	if u.entry.URL != "" {
		transport = &sdk.StreamableClientTransport{Endpoint: u.entry.URL, HTTPClient: u.httpClient(), DisableStandaloneSSE: true}
	} else {
		if c.sandbox, err = u.deps.Sandbox.ForMCP(u.name); err != nil {
			return nil, err
		}
		if c.process, err = u.deps.Procs.Start(ctx, proc.Spec{Argv: u.entry.Command, Dir: u.dir, Env: u.entry.Env, Sandbox: c.sandbox, Uncapped: true}); err != nil {
			return nil, err
		}
		transport = &sdk.IOTransport{Reader: io.NopCloser(c.process.Stdout()), Writer: c.process.Stdin()}
	}
	process := c.process
	if process != nil { // A process that never answers would block the closing of the session.
		defer context.AfterFunc(ctx, func() { process.Stop() })()
	}
	client := sdk.NewClient(&sdk.Implementation{Name: agent.ToolServer, Version: u.deps.Version}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if c.ClientSession, err = client.Connect(ctx, transport, nil); err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		if process != nil {
			process.Stop()
			err = c.sandbox.Explain(withStderr(err, process))
		}
		return nil, err
	}
	go func() {
		defer close(c.closed)
		_ = c.Wait()
		if process != nil {
			process.Stop()
		}
	}()
	return c, nil
}

// httpClient returns a client that adds the configured headers. It follows no redirects, which could leak
// them.
func (u *upstream) httpClient() *http.Client {
	return &http.Client{
		Transport:     headerTransport{u.deps.HTTP.Transport, u.entry.Headers},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type headerTransport struct {
	http.RoundTripper
	headers map[string]config.Secret
}

func (t headerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range t.headers {
		r.Header.Set(name, string(value))
	}
	return t.RoundTripper.RoundTrip(r)
}

// withConn calls do with an open connection. It retries once if the server has lost the session, because the
// server has then done nothing.
func (u *upstream) withConn(ctx context.Context, note func(string), timeout time.Duration, do func(context.Context, *conn) error) error {
	for tries := 1; ; tries++ {
		c, err := u.getConn(ctx, note)
		if err == nil {
			limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %s", timeout))
			if err = do(limited, c); err != nil {
				err = c.explainError(cmp.Or(context.Cause(limited), err))
			}
			cancel()
		}
		switch {
		case err == nil:
			return nil
		case errors.Is(err, sdk.ErrSessionMissing) && tries == 1 && c != nil:
			c.close()
		default:
			return fmt.Errorf("the MCP server %s: %s", u.name, u.redactURL(err))
		}
	}
}

// explainError adds the process's standard error to err, if the process has died.
func (c *conn) explainError(err error) error {
	if c.process == nil || !errors.Is(err, sdk.ErrConnectionClosed) && !errors.Is(err, io.EOF) {
		return err
	}
	c.close()
	return c.sandbox.Explain(withStderr(errors.New("it stopped before it answered, so what it had done is unknown"), c.process))
}

func withStderr(err error, process *proc.Process) error {
	if stderr := process.StderrTail(); stderr != "" {
		return fmt.Errorf("%w\nIts standard error: %s", err, stderr)
	}
	return err
}

// redactURL returns err's message without the path and query of the server's URL, which may hold a
// credential.
func (u *upstream) redactURL(err error) string {
	address, parseErr := url.Parse(u.entry.URL)
	if parseErr != nil || len(address.RequestURI()) < 2 {
		return err.Error()
	}
	return strings.ReplaceAll(err.Error(), address.RequestURI(), "/…")
}

func (u *upstream) listTools(ctx context.Context, note func(string)) (tools []*sdk.Tool, err error) {
	err = u.withConn(ctx, note, connectTimeout, func(ctx context.Context, c *conn) error {
		tools = nil
		for tool, err := range c.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			named := *tool
			named.Name = u.name + "_" + tool.Name
			offered, err := redactJSON(u.deps.Redactor, &named)
			if err != nil {
				return err
			}
			tools = append(tools, offered)
			if len(tools) > maxTools {
				return fmt.Errorf("it has more than the limit of %d tools", maxTools)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return tools, nil
}

func (u *upstream) call(ctx context.Context, tool string, arguments json.RawMessage, note func(string)) (result *sdk.CallToolResult, err error) {
	err = u.withConn(ctx, note, cmp.Or(u.entry.Timeout, defaultCallTimeout), func(ctx context.Context, c *conn) (err error) {
		result, err = c.CallTool(ctx, callParams(tool, arguments))
		return err
	})
	return result, err
}

func callParams(tool string, arguments json.RawMessage) *sdk.CallToolParams {
	if len(arguments) == 0 {
		return &sdk.CallToolParams{Name: tool}
	}
	return &sdk.CallToolParams{Name: tool, Arguments: arguments}
}
