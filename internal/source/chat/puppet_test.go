package chat_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"errand/internal/agent"
)

// A stage keeps what the puppets have been given.
type stage struct {
	mu    sync.Mutex
	turns []agent.Turn
}

func (s *stage) played() []agent.Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.turns)
}

// A puppet answers "NAME#N: PROMPT" in the Nth turn of a session, unless the prompt's first word is one
// of those in Run.
type puppet struct {
	name  string
	stage *stage
}

func (p puppet) Traits() agent.Traits {
	return agent.Traits{Repeatable: true, NeedsHistory: true, HasFiles: p.name != "remote"}
}
func (puppet) Release(string) {}
func (puppet) Close()         {}

func (p puppet) Run(ctx context.Context, turn agent.Turn, host agent.Host) (err error) {
	p.stage.mu.Lock()
	p.stage.turns = append(p.stage.turns, turn)
	p.stage.mu.Unlock()
	host.Observe(agent.Usage{InputTokens: 100, OutputTokens: 7})

	answer := fmt.Sprintf("%s#%d: %s", p.name, len(turn.History)+1, turn.Prompt)
	switch verb, rest, _ := strings.Cut(turn.Prompt, " "); verb {
	case "slow":
		err = work(ctx, time.Minute)
	case "hang":
		err = work(ctx, 24*time.Hour)
	case "fail":
		err = errors.New("no credit")
	case "say":
		answer = rest
	case "tool":
		host.Observe(agent.ToolStarted{ID: "1", Title: rest})
		err = work(ctx, time.Minute)
		host.Observe(agent.ToolEnded{ID: "1"})
		answer = "used it"
	case "exec": // commands with "then" between them
		var leave []bool
		for command := range strings.SplitSeq(rest, " then ") {
			leave = append(leave, host.Permit(ctx, agent.Permission{Title: "Shell", Effect: agent.Command, Command: command}))
		}
		answer, err = fmt.Sprint("leave ", leave), context.Cause(ctx)
	case "read": // a path, or else the attachments
		answer = "read"
		if rest != "" {
			turn.Files = []agent.File{{Name: "it", Path: rest}}
		}
		for _, file := range turn.Files {
			if host.Permit(ctx, agent.Permission{Title: "Read", Effect: agent.Read, Paths: []string{file.Path}}) {
				content, _ := os.ReadFile(file.Path)
				answer += fmt.Sprintf(" %s (%s): %q", file.Name, file.MediaType, content)
			}
		}
	}
	if err == nil {
		host.Observe(agent.Text(answer))
	}
	return err
}

func work(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
