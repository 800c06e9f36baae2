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
)

const (
	connectTimeout = 20 * time.Second
	// callTimeout holds for a server that states none.
	callTimeout = 5 * time.Minute
	// restartGap is the least time from a start that failed to the next.
	restartGap = 2 * time.Second
	// maxTools is how many one server may offer.
	maxTools = 1000
)

// An upstream is one of the config's servers. It is started when it is needed, and again if it has died.
type upstream struct {
	name, dir string
	entry     *config.MCPServer
	parts     *Deps
	life      context.Context
	end       context.CancelFunc

	// turnstile is a lock, for the rest, that a call can give up waiting for.
	turnstile chan struct{}
	link      *link
	failure   error
	failedAt  time.Time
}

// A link is one connection, with its process if it has one.
type link struct {
	*sdk.ClientSession
	process *proc.Process
	// gone is closed when both have ended.
	gone chan struct{}
}

func newUpstream(name string, entry *config.MCPServer, dir string, parts *Deps) *upstream {
	u := &upstream{name: name, dir: dir, entry: entry, parts: parts, turnstile: make(chan struct{}, 1)}
	u.life, u.end = context.WithCancel(context.Background())
	return u
}

func (u *upstream) close() {
	u.end()
	u.turnstile <- struct{}{}
	defer func() { <-u.turnstile }()
	if u.link != nil {
		u.link.close()
	}
}

func (l *link) close() {
	if l.process != nil {
		l.process.Stop()
	}
	_ = l.Close()
	<-l.gone
}

// connected returns a live link. A start goes on for the next caller if this one gives up.
func (u *upstream) connected(ctx context.Context, note func(string)) (*link, error) {
	select {
	case u.turnstile <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	var l *link
	revived := make(chan error, 1)
	go func() {
		defer func() { <-u.turnstile }()
		var err error
		l, err = u.revive(note)
		revived <- err
	}()
	select {
	case err := <-revived:
		return l, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (u *upstream) revive(note func(string)) (*link, error) {
	if u.link != nil {
		select {
		case <-u.link.gone:
			note(fmt.Sprintf("the MCP server %s had stopped, and is started again", u.name))
			u.link = nil
		default:
			return u.link, nil
		}
	}
	if time.Since(u.failedAt) >= restartGap {
		if u.link, u.failure = u.connect(); u.failure != nil {
			u.failedAt = time.Now()
		}
	}
	return u.link, u.failure
}

func (u *upstream) connect() (l *link, err error) {
	ctx, cancel := context.WithTimeoutCause(u.life, connectTimeout, fmt.Errorf("no answer in %s; check that it speaks MCP", connectTimeout))
	defer cancel()
	if ctx.Err() != nil {
		return nil, errors.New("it is no longer in errand.yaml")
	}
	l = &link{gone: make(chan struct{})}
	var transport sdk.Transport
	if u.entry.URL != "" {
		transport = &sdk.StreamableClientTransport{Endpoint: u.entry.URL, HTTPClient: u.httpClient(), DisableStandaloneSSE: true}
	} else {
		if l.process, err = u.parts.Procs.Start(ctx, proc.Spec{Argv: u.entry.Command, Dir: u.dir, Env: u.entry.Env, Uncapped: true}); err != nil {
			return nil, err
		}
		transport = &sdk.IOTransport{Reader: io.NopCloser(l.process.Stdout()), Writer: l.process.Stdin()}
	}
	process := l.process
	if process != nil { // one that says nothing would hold up its own close
		defer context.AfterFunc(ctx, func() { process.Stop() })()
	}
	client := sdk.NewClient(&sdk.Implementation{Name: agent.ToolServer, Version: u.parts.Version}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if l.ClientSession, err = client.Connect(ctx, transport, nil); err != nil {
		if err = cmp.Or(context.Cause(ctx), err); process != nil {
			process.Stop()
			err = lastWords(err, process)
		}
		return nil, err
	}
	go func() {
		defer close(l.gone)
		if _ = l.Wait(); process != nil {
			process.Stop()
		}
	}()
	return l, nil
}

// httpClient sends the entry's headers, and so follows no redirect.
func (u *upstream) httpClient() *http.Client {
	return &http.Client{
		Transport:     withHeaders{u.parts.HTTP.Transport, u.entry.Headers},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type withHeaders struct {
	http.RoundTripper
	headers map[string]config.Secret
}

func (t withHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range t.headers {
		r.Header.Set(name, string(value))
	}
	return t.RoundTripper.RoundTrip(r)
}

// use has do make requests on a live link: once more if the server had forgotten its session, since
// then it has done nothing.
func (u *upstream) use(ctx context.Context, note func(string), timeout time.Duration, do func(context.Context, *link) error) error {
	for tries := 1; ; tries++ {
		l, err := u.connected(ctx, note)
		if err == nil {
			limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %s", timeout))
			if err = do(limited, l); err != nil {
				err = l.explain(cmp.Or(context.Cause(limited), err))
			}
			cancel()
		}
		switch {
		case err == nil:
			return nil
		case errors.Is(err, sdk.ErrSessionMissing) && tries == 1 && l != nil:
			l.close()
		default:
			return fmt.Errorf("the MCP server %s: %s", u.name, u.withoutURL(err))
		}
	}
}

// explain adds the last words of a process that has died.
func (l *link) explain(err error) error {
	if l.process == nil || !errors.Is(err, sdk.ErrConnectionClosed) && !errors.Is(err, io.EOF) {
		return err
	}
	l.close()
	return lastWords(errors.New("it stopped before it answered, so what it had done is unknown"), l.process)
}

func lastWords(err error, process *proc.Process) error {
	if said := process.StderrTail(); said != "" {
		return fmt.Errorf("%w\nIts standard error: %s", err, said)
	}
	return err
}

// withoutURL leaves only the host of an address, whose path or query may be a credential.
func (u *upstream) withoutURL(err error) string {
	address, malformed := url.Parse(u.entry.URL)
	if malformed != nil || len(address.RequestURI()) < 2 {
		return err.Error()
	}
	return strings.ReplaceAll(err.Error(), address.RequestURI(), "/…")
}

func (u *upstream) tools(ctx context.Context, note func(string)) (tools []*sdk.Tool, err error) {
	err = u.use(ctx, note, connectTimeout, func(ctx context.Context, l *link) error {
		tools = nil
		for tool, err := range l.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			named := *tool
			named.Name = u.name + "_" + tool.Name
			offered, err := masked(u.parts.Redactor, &named)
			if err != nil {
				return err
			}
			if tools = append(tools, offered); len(tools) > maxTools {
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
	err = u.use(ctx, note, cmp.Or(u.entry.Timeout, callTimeout), func(ctx context.Context, l *link) (err error) {
		result, err = l.CallTool(ctx, forward(tool, arguments))
		return err
	})
	return result, err
}

func forward(tool string, arguments json.RawMessage) *sdk.CallToolParams {
	if len(arguments) == 0 {
		return &sdk.CallToolParams{Name: tool}
	}
	return &sdk.CallToolParams{Name: tool, Arguments: arguments}
}
