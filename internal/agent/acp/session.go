package acp

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/agent"
	"errand/internal/core/setting"
	"errand/internal/core/trace"
)

// replayIdleTime is the silence after which a replay counts as finished. ACP requires the replay to come
// before the response to session/load, but some agents send part of it afterwards.
const replayIdleTime = 200 * time.Millisecond

// A session is the ACP session of one key in one process. While busy is true, only the running turn uses it.
// At other times Agent.mu guards it.
type session struct {
	agent    *Agent
	key, dir string
	peer     *peer
	// servers are the MCP servers that the session was opened with. ACP cannot change them later.
	servers []mcpServer
	// The session was also opened with these instructions, and with or without the rules that make it ask.
	instructions string
	asks         bool
	// previous is the process that had the key's session before, if any.
	previous *peer
	id       string // empty until it is open
	// storedID restores the session. It differs from id after Claude Code's /clear, and is empty until the host has it.
	storedID string
	// fingerprint is set at the first prompt.
	fingerprint string
	baseline    usageBaseline
	// toldInstructions are those that an earlier prompt has carried.
	toldInstructions string
	// silentFailures counts the prompts in a row that failed with no output.
	silentFailures int
	// held means that the session's own work counts as an active turn of its process.
	busy, held bool
	// isSpare means that no turn has taken the session over yet. Agent.mu always guards it.
	isSpare bool
	idle    idleTimer

	prompted atomic.Pointer[turn] // the running turn, once its prompt is sent
	working  atomic.Bool          // the session has work of its own

	// The read loop also uses the fields below. It holds mu while it handles a message of the session.
	mu                  sync.Mutex
	host                agent.SessionHost
	controls, published agent.Controls
	optionIDs           setting.Values // the ids of the config options
	planOptionID        string         // set if planning is an option of its own, and not a mode
	// startMode is the mode in which the last turn began. modeRequired means that Errand chose it.
	startMode    string
	modeRequired bool
	// listens means that the last turn has ended normally.
	listens bool
	late    *lateOutput
	// These come from Claude Code. awake means that it is running because it has started a turn by itself.
	running, awake, hasTasks bool
}

// errSessionDead marks an error before the prompt, after which a new process may do better.
var errSessionDead = errors.New("the session no longer works")

// newSession returns a busy session that is not open yet.
func (a *Agent) newSession(turn agent.Turn, p *peer) *session {
	return &session{
		agent: a, key: turn.Key, dir: turn.Dir, peer: p, busy: true,
		servers: mcpServers(turn), instructions: turn.Instructions, asks: a.settings.asks(turn),
	}
}

// serves reports whether an open session can run a turn without being opened again.
func (s *session) serves(turn agent.Turn) bool {
	p := s.peer
	hasRules := p.product() == claude || rulesArePerProcess(p.settings.Product)
	return s.storedID == turn.Session && s.dir == turn.Dir && reflect.DeepEqual(s.servers, mcpServers(turn)) && p.sandbox.Serves(turn.Sandbox) &&
		(s.asks == p.settings.asks(turn) || !hasRules) && (s.instructions == turn.Instructions || !p.takesSystemPrompt())
}

func (p *peer) takesSystemPrompt() bool { return p.info.AgentCapabilities.Session.SystemPrompt != nil }

// prepare opens the session if necessary, and gives it the turn's settings.
func (s *session) prepare(ctx context.Context, turn agent.Turn, host agent.Host) error {
	wasOpen := s.id != ""
	if !wasOpen {
		if err := s.open(ctx, turn, host.Observe); err != nil {
			return err
		}
	}
	if s.storedID == "" {
		if err := host.SessionOpened(agent.Session{ID: s.id, Restorable: s.peer.info.canRestore()}); err != nil {
			s.peer.closeSession(s.id, s.id)
			s.id = ""
			return agent.Mark(err, agent.ErrNotStarted)
		}
		s.storedID = s.id
	}
	err := s.adjust(ctx, turn, host.Observe)
	if err == nil {
		s.refreshOpenCodeConnection(ctx)
		return nil
	}
	if wasOpen && hasCode(err, codeInternalError) && s.peer.info.canRestore() {
		s.peer.broken.Store(true)
		err = agent.Mark(err, errSessionDead)
	}
	return agent.Mark(err, agent.ErrNotStarted)
}

// open restores the turn's session, or else starts a new one.
func (s *session) open(ctx context.Context, turn agent.Turn, observe func(agent.Event)) error {
	p := s.peer
	select {
	case <-p.ready:
	default:
		observe(agent.Stage("starting " + p.name()))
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
			observe(agent.Stage("restoring the session"))
		}
		s.loadControls(turn.SessionHost)
		if restoreErr = s.restore(ctx, turn.Session); restoreErr == nil {
			s.id, s.storedID = turn.Session, turn.Session
			s.baseline.Total = p.restoredTotal(ctx, s.id)
			return nil
		}
		p.forgetSession(s)
		if !isRefusal(restoreErr) && !errors.Is(restoreErr, errCannotRestore) {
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
		observe(agent.Note(fmt.Sprintf("The earlier session is lost (%v), so this turn starts a new one.", restoreErr)))
	}
	s.id, s.baseline.Total = id, new(trace.Usage)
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
	onResponse := func(r response) {
		s.takeState(r, func(state *sessionState) {
			if s.controls = (agent.Controls{}); state.SessionID != "" {
				s.peer.addSession(state.SessionID, s)
			}
		})
	}
	s.refreshOpenCodeConnection(ctx)
	if err := s.peer.callWith(ctx, "session/new", s.params(""), &created, onResponse); err != nil {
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
	if previous := s.previous; previous != nil && previous != p { // It may still be writing the session's files.
		previous.waitIfStopped()
		_ = previous.waitForClose(ctx, id) // The restore may work in any case.
	}
	s.previous = nil
	if err := p.waitForClose(ctx, id); err != nil {
		return err
	}
	p.addSession(id, s)
	capabilities, err := p.info.AgentCapabilities, errCannotRestore
	if capabilities.Session.Resume != nil {
		if err = s.reopen(ctx, "session/resume", id); !isRefusal(err) {
			return err
		}
	}
	if capabilities.LoadSession {
		return s.load(ctx, id)
	}
	return err
}

func (s *session) reopen(ctx context.Context, method, id string) error {
	return s.peer.callWith(ctx, method, s.params(id), nil, func(r response) {
		s.takeState(r, func(*sessionState) { s.controls.Current = setting.Values{} })
	})
}

// load sends session/load and discards the history that the agent replays.
func (s *session) load(ctx context.Context, id string) error {
	p, discard := s.peer, &turn{finished: true}
	if err := p.register(id, discard); err != nil {
		return err
	}
	defer p.unregister(id, discard)
	if err := s.reopen(ctx, "session/load", id); err != nil {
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
		params.Meta = claudeOptions(s.asks)
	}
	if s.instructions != "" && s.peer.takesSystemPrompt() {
		params.SystemPrompt = &systemPrompt{Mode: "append", Content: []contentBlock{{Type: "text", Text: s.instructions}}}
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
