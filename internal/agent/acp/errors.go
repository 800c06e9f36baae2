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
func (p *peer) exitError(cause error, initialized bool, exit proc.Exit, stderr string) error {
	if errors.Is(cause, proc.ErrClosed) || errors.Is(cause, errRetired) {
		return fmt.Errorf("%s was stopped: %w", p.name(), cause)
	}
	if errors.Is(cause, errOutputClosed) {
		cause = fmt.Errorf("its process ended (%s)", exit.Status)
	}
	var details string
	if !initialized && p.conn.otherOutput != "" {
		details = fmt.Sprintf("\nIt printed: %q", p.conn.otherOutput)
	}
	details += agent.QuoteStderr(stderr)
	if initialized {
		return fmt.Errorf("lost %s: %w; the next turn starts it again%s", p.name(), cause, details)
	}
	return fmt.Errorf("greet %s: %w; check that the command starts an ACP agent, which often takes an argument such as acp or --acp%s",
		p.name(), cause, details)
}

// wrapError adds the action that failed to err. If the agent needs a login, it also says how to log in.
func (p *peer) wrapError(action string, err error) error {
	if !isAuthRequired(err) {
		return fmt.Errorf("%s %s: %w", action, p.name(), err)
	}
	var methods []string
	for _, method := range p.info.AuthMethods {
		methods = append(methods, cmp.Or(method.Description, method.Name))
	}
	var offer string
	if len(methods) > 0 {
		offer = " (it offers: " + strings.Join(methods, "; ") + ")"
	}
	return fmt.Errorf("%s %s: it is not logged in: %w; log in with the program itself, as the user who runs Errand, or put its key under env%s",
		action, p.name(), err, offer)
}

func isAuthRequired(err error) bool { return hasCode(err, codeAuthRequired) }

func hasCode(err error, code int) bool {
	rpcErr, ok := errors.AsType[*rpcError](err)
	return ok && rpcErr.Code == code
}

// isRefusal reports whether the agent has answered a request with an error.
func isRefusal(err error) bool {
	_, ok := errors.AsType[*rpcError](err)
	return ok
}

// stopReasonError returns an error for every stop reason except the normal end of a turn.
func stopReasonError(reason, denied string) error {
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
