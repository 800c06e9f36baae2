package acptest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// A session is guarded by server.mu.
type session struct {
	id, file, mode string
	servers        []mcpServer
	cancel         context.CancelFunc // set during a turn
	transcript
}

// A transcript is what a session's file holds.
type transcript struct {
	History []exchange
	Options map[string]string
}

type exchange struct{ Prompt, Answer string }

func (s *server) session(m message) *session {
	found := s.sessions[m.Params.SessionID]
	require(found != nil, "%s for session %q, which is not open", m.Method, m.Params.SessionID)
	return found
}

func (s *server) open(m message) {
	require(filepath.IsAbs(m.Params.Cwd) && m.Params.MCPServers != nil, "%s needs an absolute cwd and mcpServers", m.Method)
	require(m.Method != "session/resume" || !hasOption(NoResume), "session/resume was not offered")
	require(m.Method != "session/load" || !hasOption(NoLoad), "session/load was not offered")
	if hasOption(LoggedOut) {
		s.send(errorResponse(m, -32000, "Authentication required"))
		return
	}
	id := m.Params.SessionID
	if m.Method == "session/new" {
		id = rand.Text()
	}
	require(s.sessions[id] == nil || s.sessions[id].cancel == nil, "%s of a busy session", m.Method)
	opened := &session{id: id, mode: "auto", servers: m.Params.MCPServers, file: filepath.Join(m.Params.Cwd, ".acptest", filepath.Base(id)+".json")}

	if m.Method == "session/new" {
		opened.Options = map[string]string{"model": "big", "thinking": "low"}
		opened.save()
		s.sessions[id] = opened
		state := opened.state()
		state["sessionId"] = id
		s.send(resultResponse(m, state))
		s.announceCommands(id)
		return
	}
	data, err := os.ReadFile(opened.file)
	if err != nil {
		s.send(errorResponse(m, -32002, "Session not found"))
		return
	}
	check(json.Unmarshal(data, &opened.transcript))
	s.sessions[id] = opened
	switch done := resultResponse(m, opened.state()); {
	case m.Method == "session/resume":
		s.send(done)
	case hasOption(LateReplay):
		s.send(append([]object{done}, opened.replay()...)...)
	default:
		s.send(append(opened.replay(), done)...)
	}
}

func (s *session) replay() []object {
	var updates []object
	for _, old := range s.History {
		updates = append(updates,
			update(s.id, "user_message_chunk", textContent(old.Prompt)),
			update(s.id, "agent_message_chunk", textContent(old.Answer)))
	}
	return updates
}

// save replaces the file atomically, because tests may kill the agent at any moment.
func (s *session) save() {
	data, err := json.Marshal(s.transcript)
	check(err)
	tempFile := s.file + "." + rand.Text()
	check(os.MkdirAll(filepath.Dir(s.file), 0o700))
	check(os.WriteFile(tempFile, data, 0o600))
	check(os.Rename(tempFile, s.file))
}

// Prompts returns the prompts of all sessions whose cwd is dir.
func Prompts(dir string) (prompts []string) {
	files, _ := filepath.Glob(filepath.Join(dir, ".acptest", "*.json"))
	for _, file := range files {
		var saved transcript
		data, _ := os.ReadFile(file)
		_ = json.Unmarshal(data, &saved) // save replaces a file whole
		for _, old := range saved.History {
			prompts = append(prompts, old.Prompt)
		}
	}
	return prompts
}

func (s *server) prompt(m message) {
	busy := s.session(m)
	require(busy.cancel == nil, "a second prompt on a busy session")
	require(len(m.Params.Prompt) > 0, "a prompt with no content")
	var prompt strings.Builder
	for _, block := range m.Params.Prompt {
		prompt.WriteString(block.text())
	}

	ctx, cancel := context.WithCancel(context.Background())
	t := &turn{server: s, request: m, sessionID: busy.id, servers: busy.servers, cancelled: ctx.Done()}
	for _, old := range busy.History {
		t.earlier = append(t.earlier, old.Prompt)
	}
	busy.cancel = cancel
	busy.History = append(busy.History, exchange{Prompt: prompt.String()})
	busy.save()
	go func() {
		end := t.run(prompt.String())
		s.mu.Lock()
		busy.cancel = nil
		busy.History[len(busy.History)-1].Answer = t.said.String()
		busy.save()
		s.mu.Unlock()
		s.send(end)
		if t.after != nil {
			t.after()
		}
	}()
}
