package acp

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

// exitError explains why the process ended. Call it only after the read loop has returned.
func (p *peer) explainEnd(cause error, greeted bool, exit proc.Exit, stderr string) error {
	if errors.Is(cause, proc.ErrClosed) || errors.Is(cause, errRetired) {
		return fmt.Errorf("%s was stopped: %w", p.name(), cause)
	}
	if errors.Is(cause, errHungUp) {
		cause = fmt.Errorf("its process ended (%s)", exit.Status)
	}
	var evidence string
	if !greeted && p.conn.stray != "" {
		evidence = fmt.Sprintf("\nIt printed: %q", p.conn.stray)
	}
	evidence += agent.QuoteStderr(stderr)
	if greeted {
		return fmt.Errorf("lost %s: %w; the next turn starts it again%s", p.name(), cause, evidence)
	}
	return fmt.Errorf("greet %s: %w; check that the command starts an ACP agent, which often takes an argument such as acp or --acp%s",
		p.name(), cause, evidence)
}

// wrapError adds the action that failed to err. If the agent needs a login, it also says how to log in.
func (p *peer) explain(action string, err error) error {
	if !wantsLogin(err) {
		return fmt.Errorf("%s %s: %w", action, p.name(), err)
	}
	var ways []string
	for _, method := range p.hello.AuthMethods {
		ways = append(ways, cmp.Or(method.Description, method.Name))
	}
	var offer string
	if len(ways) > 0 {
		offer = " (it offers: " + strings.Join(ways, "; ") + ")"
	}
	return fmt.Errorf("%s %s: it is not logged in: %w; log in with the program itself, as the user who runs Errand, or put its key under env%s",
		action, p.name(), err, offer)
}

func wantsLogin(err error) bool {
	refusal, ok := errors.AsType[*rpcError](err)
	return ok && refusal.Code == codeAuthRequired
}

// stopReasonError returns an error for every stop reason except the normal end of a turn.
func explainStop(reason, denied string) error {
	var why string
	switch reason {
	case "end_turn":
		return nil
	case "max_tokens":
		why = "it reached its limit of tokens; ask for less, or start a new conversation"
	case "max_turn_requests":
		why = "it reached its limit of model requests for one turn, or found that its model repeats itself; ask it to go on"
	case "refusal":
		why = "it refused to go on"
	case "cancelled":
		why = "it cancelled the turn itself"
	case "":
		why = "it gave no reason"
	default:
		why = fmt.Sprintf("it gave the reason %q", agent.Truncate(reason))
	}
	if denied != "" {
		why += fmt.Sprintf(" (it had been denied permission for %q; see the agent's effects)", agent.Truncate(denied))
	}
	return errors.New("the agent stopped before it had finished: " + why)
}
