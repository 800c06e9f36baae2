package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"errand/internal/client"
	"errand/internal/client/tui/reconnect"
	"errand/internal/text/markdown"
)

// errCancelled is the cause of a prompt's context when the person stops it.
var errCancelled = errors.New("cancelled in the editor")

// A session is a conversation that the editor has open. It does one activity at a time: a prompt, or following the
// runs that were unfinished when it was loaded.
type session struct {
	*server
	name string
	// dir is the editor's folder. The paths of a diff are shown inside it.
	dir   string
	ctx   context.Context
	close context.CancelFunc

	activityMu sync.Mutex
	latest     *activity
	// runs are those whose end has not been shown, oldest first. Only the current activity uses them.
	runs []*runView
	// hasText means that the last update was a piece of the agent's message.
	hasText bool
}

type activity struct {
	isPrompt bool
	stop     context.CancelCauseFunc
	done     chan struct{}
}

func (s *server) newSession(ctx context.Context, name, dir string) *session {
	opened := &session{server: s, name: name, dir: dir}
	opened.ctx, opened.close = context.WithCancel(ctx)
	return opened
}

func (s *session) dispatch(method string, p params, respond func(any, error)) {
	switch method {
	case "session/prompt":
		s.begin(true, func(ctx context.Context) { respond(s.prompt(ctx, p)) })
	case "session/cancel":
		s.cancelPrompt()
		respond(struct{}{}, nil)
	case "session/close":
		s.cancelPrompt()
		s.register(s.name, nil)
		respond(struct{}{}, nil)
	default:
		s.work.Go(func() { respond(s.setOption(p)) })
	}
}

// begin starts an activity after the previous one, which it stops without stopping any run.
func (s *session) begin(isPrompt bool, work func(context.Context)) {
	s.activityMu.Lock()
	defer s.activityMu.Unlock()
	ctx, stop := context.WithCancelCause(s.ctx)
	previous, next := s.latest, &activity{isPrompt, stop, make(chan struct{})}
	s.latest = next
	s.work.Go(func() {
		defer close(next.done)
		defer stop(nil)
		if previous != nil {
			previous.stop(nil)
			<-previous.done
		}
		work(ctx)
	})
}

func (s *session) cancelPrompt() {
	s.activityMu.Lock()
	defer s.activityMu.Unlock()
	if s.latest != nil && s.latest.isPrompt {
		s.latest.stop(errCancelled)
	}
}

// send is safe for concurrent use. show, stream and say are only for the current activity.
func (s *session) send(u update) { s.editor.notify("session/update", notification{s.name, u}) }

func (s *session) show(u update) {
	s.hasText = u.Kind == "agent_message_chunk"
	s.send(u)
}

func (s *session) stream(kind, text string) {
	s.show(update{Kind: kind, Content: textBlock{"text", text}})
}

// say shows Markdown as a paragraph of the agent's message.
func (s *session) say(text string) {
	if text != "" && s.hasText {
		text = "\n\n" + text
	}
	if text != "" {
		s.stream("agent_message_chunk", text)
	}
}

// choose selects the conversation's agent and project. Either may be empty.
func (s *session) choose(agent, project string) error {
	_, err := s.Conn.PostMessage(s.ctx, s.name, client.Message{Text: "/agent", Agent: agent, Project: project}, nil)
	return err
}

func (s *session) setOption(p params) (result sessionResult, err error) {
	if p.ConfigID != "agent" {
		return result, &rpcError{codeInvalidParams, "the only option is agent"}
	}
	if err = s.choose(p.Value, ""); err == nil {
		s.sendCommands()
		result.ConfigOptions, err = s.configOptions()
	}
	return result, err
}

// configOptions returns the editor's menu of the agents on offer.
func (s *session) configOptions() ([]configOption, error) {
	return reconnect.Do(s.ctx, s.Conn, func(api *client.Client) ([]configOption, error) {
		conversation, err := api.Conversation(s.ctx, s.name)
		if err != nil {
			return nil, err
		}
		status, err := api.Status(s.ctx)
		option := configOption{ID: "agent", Name: "Agent", Type: "select", CurrentValue: conversation.Answerer}
		for _, a := range status.Agents {
			option.Options = append(option.Options, configChoice{a.Name, a.Name})
		}
		if current := (configChoice{conversation.Answerer, conversation.Answerer}); !slices.Contains(option.Options, current) {
			option.Options = append(option.Options, current)
		}
		return []configOption{option}, err
	})
}

func (s *session) sendCommands() {
	listed, err := reconnect.Do(s.ctx, s.Conn, func(api *client.Client) ([]client.Command, error) {
		return client.Collect(api.CommandsIn(s.ctx, s.name, ""))
	})
	if err != nil {
		return // The commands work without their menu.
	}
	commands := make([]command, len(listed))
	for i, c := range listed {
		commands[i] = command{Name: c.Name, Description: c.Help}
		commands[i].Input.Hint = c.Args
	}
	s.send(update{Kind: "available_commands_update", Commands: commands})
}

// replay shows the conversation's latest runs.
func (s *session) replay() error {
	page, err := reconnect.Do(s.ctx, s.Conn, func(api *client.Client) (client.Page[client.Run], error) {
		return api.History(s.ctx, s.name, "", pageSize)
	})
	if page.Next != "" {
		s.say(fmt.Sprintf("Only the latest %d runs are shown.", pageSize))
	}
	for _, r := range slices.Backward(page.Items) {
		if r.Flow != "" {
			r.Prompt = r.Flow + " " + markdown.InlineCode(string(r.Input))
		}
		s.stream("user_message_chunk", r.Prompt)
		view := s.newRunView(r)
		_, err := reconnect.Do(s.ctx, s.Conn, func(api *client.Client) (struct{}, error) {
			for event, err := range api.Trace(s.ctx, r.ID) {
				if err != nil {
					return struct{}{}, err
				}
				view.apply(event)
			}
			return struct{}{}, nil
		})
		if err != nil {
			return err
		}
		if r.Settled() {
			s.say(view.finish(r))
		} else {
			s.runs = append(s.runs, view)
		}
	}
	return err
}
