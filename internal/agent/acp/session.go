package acp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"errand/internal/agent"
	"errand/internal/core/trace"
)

// replayIdleTime is the silence after which a replay counts as finished. ACP requires the replay to come
// before the response to session/load, but some agents send part of it afterwards.
const replayIdleTime = 200 * time.Millisecond

// A session is the ACP session of one key in one process. While busy is true, only the running turn uses it.
// At other times Agent.mu guards it.
type session struct {
	key, dir string
	peer     *peer
	// servers are the MCP servers that the session was opened with. ACP cannot change them later.
	servers []mcpServer
	id      string // empty until it is open
	// storedID restores the session. It differs from id after Claude Code's /clear.
	storedID string
	// fingerprint is set at the first prompt.
	fingerprint string
	baseline    usageBaseline
	busy        bool
	idle        idleTimer
}

// prepare opens the session if necessary, and sets its mode.
func (s *session) prepare(ctx context.Context, turn agent.Turn, host agent.Host) error {
	if s.id == "" {
		if err := s.open(ctx, turn, host); err != nil {
			return err
		}
	}
	if err := s.peer.setMode(ctx, s.id); err != nil {
		return agent.Mark(err, agent.ErrNotStarted)
	}
	return nil
}

// open restores the turn's session, or else starts a new one.
func (s *session) open(ctx context.Context, turn agent.Turn, host agent.Host) error {
	p := s.peer
	select {
	case <-p.ready:
	default:
		host.Observe(agent.Stage("starting " + p.name()))
	}
	select {
	case <-p.ready:
	case <-p.done:
		return agent.Mark(p.err, agent.ErrNotStarted)
	case <-ctx.Done():
		return context.Cause(ctx)
	}

	if len(s.servers) > 0 && !p.info.AgentCapabilities.MCP.HTTP {
		return agent.Mark(fmt.Errorf("%s cannot use MCP over HTTP, so it cannot be given tools; remove tools from its entry", p.name()), agent.ErrNotStarted)
	}
	restoreErr := errNoSession
	if turn.Session != "" {
		if p.info.canRestore() {
			host.Observe(agent.Stage("restoring the session"))
		}
		if restoreErr = s.restore(ctx, turn.Session); restoreErr == nil {
			s.id, s.storedID = turn.Session, turn.Session
			s.baseline.Total = p.restoredTotal(ctx, s.id)
			return nil
		}
		if _, refused := errors.AsType[*rpcError](restoreErr); !refused && !errors.Is(restoreErr, errCannotRestore) {
			p.broken.Store(true) // The replay could still arrive during a later turn.
			return agent.Mark(p.wrapError("restore a session of", restoreErr), agent.ErrNotStarted)
		}
	}
	if turn.MustRestore {
		return fmt.Errorf("%w: %w", agent.ErrSessionLost, restoreErr)
	}

	id, err := s.create(ctx)
	if err != nil {
		return agent.Mark(p.wrapError("open a session with", err), agent.ErrNotStarted)
	}
	if turn.Session != "" {
		host.Observe(agent.Note(fmt.Sprintf("The earlier session is lost (%v), so this turn starts a new one.", restoreErr)))
	}
	if err := host.SessionOpened(agent.Session{ID: id, Restorable: p.info.canRestore()}); err != nil {
		p.closeSession(id, id)
		return agent.Mark(err, agent.ErrNotStarted)
	}
	s.id, s.storedID, s.baseline.Total = id, id, new(trace.Usage)
	return nil
}

// storeTranscriptID stores the id of the transcript that Claude Code used in a turn, if it is new.
// After /clear, Claude Code writes a new transcript but keeps the session's id. Restoring by that id
// would bring back the cleared conversation, and lose everything after it.
func (s *session) storeTranscriptID(id *string, host agent.Host) error {
	if id == nil || *id == "" || *id == s.storedID {
		return nil
	}
	if err := host.SessionOpened(agent.Session{ID: *id, Restorable: s.peer.info.canRestore(), Cleared: true}); err != nil {
		return err
	}
	s.storedID = *id
	return nil
}

var (
	errNoSession     = errors.New("none was stored")
	errCannotRestore = errors.New("it can neither resume nor load one")
)

func (s *session) create(ctx context.Context) (string, error) {
	var created sessionRef
	if err := s.peer.call(ctx, "session/new", s.params(""), &created); err != nil {
		if isAuthRequired(err) {
			s.peer.broken.Store(true) // Some agents read their credentials only at startup.
		}
		return "", err
	}
	if created.SessionID == "" {
		return "", errors.New("its answer has no session id")
	}
	return created.SessionID, nil
}

func (s *session) restore(ctx context.Context, id string) error {
	p := s.peer
	if err := p.waitForClose(ctx, id); err != nil {
		return err
	}
	capabilities, err := p.info.AgentCapabilities, errCannotRestore
	if capabilities.Session.Resume != nil {
		err = p.call(ctx, "session/resume", s.params(id), nil)
		if _, refused := errors.AsType[*rpcError](err); !refused {
			return err
		}
	}
	if capabilities.LoadSession {
		return s.load(ctx, id)
	}
	return err
}

// load sends session/load and discards the history that the agent replays.
func (s *session) load(ctx context.Context, id string) error {
	p, discard := s.peer, &turn{finished: true}
	if err := p.register(id, discard); err != nil {
		return err
	}
	defer p.unregister(id, discard)
	if err := p.call(ctx, "session/load", s.params(id), nil); err != nil {
		return err
	}
	discard.active.Store(false)
	for deadline := time.Now().Add(p.settings.HandshakeTimeout); time.Now().Before(deadline); {
		select {
		case <-time.After(replayIdleTime):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if !discard.active.Swap(false) {
			return nil
		}
	}
	return fmt.Errorf("its replay went on for over %v (handshake_timeout)", p.settings.HandshakeTimeout)
}

func (s *session) params(id string) sessionParams {
	params := sessionParams{SessionID: id, Cwd: s.dir, MCPServers: s.servers}
	if s.peer.product() == claude {
		params.Meta = claudeOptions(isAskingMode(s.peer.mode()))
	}
	return params
}

func mcpServers(turn agent.Turn) []mcpServer {
	if turn.Tools == nil {
		return []mcpServer{}
	}
	return []mcpServer{{"http", agent.ToolServer, turn.Tools.URL, []header{{"Authorization", "Bearer " + turn.Tools.Token}}}}
}

// closeSession asks the agent to free a session, if the agent supports that. It does not wait.
func (p *peer) closeSession(id, storedID string) {
	if p.info.AgentCapabilities.Session.Close == nil {
		return
	}
	closed := make(chan struct{})
	p.mu.Lock()
	p.closing[storedID] = closed
	p.mu.Unlock()
	_ = p.conn.request("session/close", sessionRef{SessionID: id}, func(response) {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.closing, storedID)
		close(closed)
	})
}

// waitForClose waits for a pending session/close, so that a restore of the same session cannot overtake it.
func (p *peer) waitForClose(ctx context.Context, id string) error {
	p.mu.Lock()
	closed := p.closing[id]
	p.mu.Unlock()
	if closed == nil {
		return nil
	}
	select {
	case <-closed:
		return nil
	case <-time.After(p.settings.HandshakeTimeout):
		return fmt.Errorf("no answer to session/close in %v (handshake_timeout)", p.settings.HandshakeTimeout)
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
