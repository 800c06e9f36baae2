// Package acp makes Errand an editor's agent, by version 1 of the Agent Client Protocol. It is a client of the API,
// and a session is one of the person's conversations.
package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"errand/internal/client"
	"errand/internal/client/tui/reconnect"
)

// pageSize is how many conversations are listed at once, and how many runs of one are loaded.
const pageSize = 50

// Options are the arguments of Serve.
type Options struct {
	Conn    *reconnect.Conn
	Input   io.Reader
	Output  io.Writer
	Version string
	// Agent and Project, if set, are chosen in each new conversation. NewName names one.
	Agent, Project string
	NewName        func() string
}

type server struct {
	Options
	editor *editor
	work   sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session
}

// Serve answers the editor until its input or ctx ends. Unfinished runs go on.
func Serve(ctx context.Context, options Options) error {
	s := &server{Options: options, editor: &editor{out: options.Output, pending: map[string]chan incoming{}}, sessions: map[string]*session{}}
	ctx, stop := context.WithCancel(ctx)
	defer s.work.Wait()
	defer stop()
	messages, ended := make(chan incoming), make(chan error, 1)
	go func() {
		ended <- s.editor.read(options.Input, func(m incoming) {
			select {
			case messages <- m:
			case <-ctx.Done():
			}
		})
	}()
	for {
		select {
		case m := <-messages:
			s.dispatch(ctx, m)
		case err := <-ended:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

// dispatch does at once what must keep its order, such as a prompt and its cancel. Slow work goes to the background.
func (s *server) dispatch(ctx context.Context, m incoming) {
	respond := func(result any, err error) {
		if m.ID != nil {
			s.editor.respond(m.ID, result, err)
		}
	}
	var p params
	if err := json.Unmarshal(m.Params, &p); err != nil && m.Params != nil {
		respond(nil, &rpcError{codeInvalidParams, err.Error()})
		return
	}
	s.mu.Lock()
	open := s.sessions[p.SessionID]
	s.mu.Unlock()
	switch m.Method {
	case "initialize":
		respond(initializeResult{1, json.RawMessage(capabilities), agentInfo{"errand", "Errand", s.Version}}, nil)
	case "session/list":
		s.work.Go(func() { respond(s.list(ctx, p)) })
	case "session/new", "session/load":
		s.work.Go(func() { s.open(ctx, m.Method == "session/new", p, respond) })
	case "session/prompt", "session/cancel", "session/close", "session/set_config_option":
		if open == nil {
			respond(nil, &rpcError{codeNotFound, fmt.Sprintf("session %.200q is not open; load it first", p.SessionID)})
		} else {
			open.dispatch(m.Method, p, respond)
		}
	default:
		respond(nil, &rpcError{codeNoMethod, fmt.Sprintf("errand acp has no method %.100q", m.Method)})
	}
}

// list returns the person's conversations. They belong to no folder, so each is listed for the one that is asked about.
func (s *server) list(ctx context.Context, p params) (listResult, error) {
	page, err := reconnect.Do(ctx, s.Conn, func(api *client.Client) (client.Page[client.Conversation], error) {
		return api.Conversations(ctx, p.Cursor, pageSize)
	})
	workDir, _ := os.Getwd() // It matters only if the editor names no folder.
	result := listResult{Sessions: []sessionInfo{}, NextCursor: page.Next}
	for _, c := range page.Items {
		title, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(c.Latest.Prompt, c.Latest.Flow)), "\n")
		if c.InChat {
			title = c.Name + ": " + title
		}
		result.Sessions = append(result.Sessions, sessionInfo{c.Name, cmp.Or(p.Cwd, workDir), title, cmp.Or(c.Latest.Ended, c.Latest.Created)})
	}
	return result, err
}

// open begins or loads a conversation. Its commands follow the response, because only then does the editor know it.
func (s *server) open(ctx context.Context, isNew bool, p params, respond func(any, error)) {
	var result sessionResult
	if isNew {
		p.SessionID = s.NewName()
		result.SessionID = p.SessionID
	}
	opened := s.newSession(ctx, p.SessionID, p.Cwd)
	var err error
	if !isNew {
		err = opened.replay()
	} else if s.Agent != "" || s.Project != "" {
		err = opened.choose(s.Agent, s.Project)
	}
	if err == nil {
		result.ConfigOptions, err = opened.configOptions()
	}
	if err != nil {
		opened.close()
		respond(nil, err)
		return
	}
	s.register(opened.name, opened)
	opened.begin(false, func(ctx context.Context) {
		respond(result, nil)
		opened.sendCommands()
		_ = opened.follow(ctx) // The next prompt meets any lasting error again.
	})
}

// register closes the session that has had a name. next takes its place, unless it is nil.
func (s *server) register(name string, next *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier := s.sessions[name]; earlier != nil {
		earlier.close()
	}
	if s.sessions[name] = next; next == nil {
		delete(s.sessions, name)
	}
}
