package chat_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"errand/internal/agent"
)

// A turnLog records the turns that the fake agents have received.
type turnLog struct {
	mu    sync.Mutex
	turns []agent.Turn
}

func (s *turnLog) all() []agent.Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.turns)
}

// A fakeAgent answers "NAME#N: PROMPT" in the Nth turn of a session, unless the prompt starts with one of the
// keywords in Run.
type fakeAgent struct {
	name    string
	turnLog *turnLog
}

func (p fakeAgent) Traits() agent.Traits {
	return agent.Traits{Repeatable: true, NeedsHistory: true, HasFiles: p.name != "remote", TakesAudio: p.name == "spare"}
}
func (fakeAgent) Release(string) {}
func (fakeAgent) Close()         {}

func (p fakeAgent) Run(ctx context.Context, turn agent.Turn, host agent.Host) (err error) {
	p.turnLog.mu.Lock()
	p.turnLog.turns = append(p.turnLog.turns, turn)
	p.turnLog.mu.Unlock()
	turn.Prompt = withoutSpeaker(turn.Prompt)
	if handled, err := spend(ctx, turn.Prompt, host); handled {
		host.Observe(agent.Text("spent"))
		return err
	}
	host.Observe(agent.Usage{InputTokens: 100, OutputTokens: 7})

	answer := fmt.Sprintf("%s#%d: %s", p.name, len(turn.History)+1, turn.Prompt)
	if _, reason, found := strings.Cut(turn.Prompt, "\n\nYour request "); found {
		turn.Prompt = "say heard " + reason
	}
	switch verb, rest, _ := strings.Cut(turn.Prompt, " "); verb {
	case "slow":
		err = sleep(ctx, time.Minute)
	case "hang":
		err = sleep(ctx, 24*time.Hour)
	case "fail":
		err = errors.New("no credit")
	case "say":
		answer = rest
	case "tool":
		host.Observe(agent.ToolStarted{ID: "1", Title: rest})
		err = sleep(ctx, time.Minute)
		host.Observe(agent.ToolEnded{ID: "1"})
		answer = "used it"
	case "script":
		answer, err = "", runScript(ctx, rest, host)
	case "exec": // The commands are separated by "then".
		var allowed []bool
		for command := range strings.SplitSeq(rest, " then ") {
			allowed = append(allowed, host.Permit(ctx, agent.Permission{Title: "Shell", Effect: agent.Command, Command: command}).Allowed)
		}
		answer, err = fmt.Sprint("allowed ", allowed), context.Cause(ctx)
	case "read": // This reads the given path, or else the attachments.
		answer = "read"
		if rest != "" {
			turn.Files = []agent.File{{Name: "it", Path: rest}}
		}
		for _, file := range turn.Files {
			if host.Permit(ctx, agent.Permission{Title: "Read", Effect: agent.Read, Paths: []string{file.Path}}).Allowed {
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

// spend handles the prompts that choose their usage. Their number counts millions of input tokens, or USD for bill.
func spend(ctx context.Context, prompt string, host agent.Host) (handled bool, err error) {
	verb, rest, _ := strings.Cut(prompt, " ")
	number, _ := strconv.ParseFloat(rest, 64)
	const million = 1_000_000
	switch verb {
	case "silent":
	case "slowspend":
		err = sleep(ctx, time.Minute)
		fallthrough
	case "spend":
		host.Observe(agent.Usage{InputTokens: int64(math.Round(number * million))})
	case "bill": // The cost comes after the tokens.
		host.Observe(agent.Usage{InputTokens: million})
		host.Observe(agent.Usage{CostUSD: number})
	case "drip":
		for err = sleep(ctx, time.Minute); err == nil; err = sleep(ctx, time.Minute) {
			host.Observe(agent.Usage{InputTokens: million})
		}
	default:
		return false, nil
	}
	return true, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// runScript does the steps of a prompt, which are separated by "|".
func runScript(ctx context.Context, script string, host agent.Host) error {
	for step := range strings.SplitSeq(script, "|") {
		var request agent.Permission
		var question agent.Question
		switch kind, rest, _ := strings.Cut(step, " "); kind {
		case "tool":
			host.Observe(agent.ToolStarted{ID: "1", Title: "a tool"})
		case "retract":
			host.Observe(agent.TextRetracted{})
		case "next":
			host.Observe(agent.MessageStarted{})
		case "permit":
			host.Observe(agent.ToolStarted{ID: "1", Title: "a tool"})
			if err := json.Unmarshal([]byte(rest), &request); err != nil {
				return err
			}
			host.Permit(ctx, request)
		case "huge":
			host.Permit(ctx, agent.Permission{Title: "Write", Input: strings.Repeat("x", 2<<20)})
		case "ask":
			if err := json.Unmarshal([]byte(rest), &question); err != nil {
				return err
			}
			answer, _ := host.Ask(ctx, question)
			host.Observe(agent.Text(fmt.Sprintf("got %q, declined %v", question.Words(answer), answer.Declined)))
		default:
			host.Observe(agent.Text(step))
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// withoutSpeaker removes the line that says who in a group wrote a prompt.
func withoutSpeaker(prompt string) string {
	if strings.HasPrefix(prompt, "[From ") {
		_, prompt, _ = strings.Cut(prompt, "\n")
	}
	return prompt
}
