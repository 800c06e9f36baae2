package hermes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"errand/internal/agent"
)

// followUp starts another run if the run has completed before its model read a message. It reports whether it
// did. The completed run becomes part of the history, so that its work is not done again.
func (r *run) followUp(ctx context.Context, status runStatus) (started bool, err error) {
	s := &r.steering
	s.mu.Lock()
	defer s.mu.Unlock()
	late := s.accepted[min(r.timelyMessages, len(s.accepted)):]
	unread := unreadText(status.PendingSteer, late)
	if s.closed || unread == "" {
		s.closed = true
		return false, nil
	}

	sent := strings.Join(append([]string{r.request.Prompt}, s.accepted...), "\n\n")
	// An exchange without an answer would be left out of the history.
	completed := agent.Exchange{Prompt: trimWords(sent, unread), Answer: cmp.Or(status.Output, "(no answer)")}
	r.request.History, r.request.Prompt = append(slices.Clone(r.request.History), completed), unread
	s.accepted, r.confirmedMessages, r.timelyMessages = nil, 0, 0
	r.progress = progress{host: r.host, calls: r.progress.calls}

	r.host.Observe(agent.Note("Hermes finished before it read the message, so another run answers it"))
	r.host.Observe(agent.MessageStarted{})
	if err := r.start(ctx); err != nil {
		s.closed = true
		// The cause's marks are dropped. They would allow the turn's first prompt to be sent again.
		return false, agent.Mark(errors.New("pass on the message that Hermes did not read: "+err.Error()), agent.ErrCutOff)
	}
	return true, nil
}

// unreadText returns all text that the model has not read. returned is the unread text that Hermes has reported.
// late are the messages that came after the model's last output. Hermes makes its report shortly before the run
// ends, so returned may lack the last of those messages. unreadText adds them.
func unreadText(returned string, late []string) string {
	included := len(late)
	for included > 0 && !strings.HasSuffix("\n"+returned, "\n"+strings.Join(late[:included], "\n")) {
		included--
	}
	return strings.TrimSpace(returned + "\n" + strings.Join(late[included:], "\n"))
}

// trimWords removes suffix from the end of text. It ignores white space, because Errand and Hermes join
// messages differently.
func trimWords(text, suffix string) string {
	rest := text
	for _, word := range slices.Backward(strings.Fields(suffix)) {
		var found bool
		if rest, found = strings.CutSuffix(strings.TrimSpace(rest), word); !found {
			return text
		}
	}
	return cmp.Or(strings.TrimSpace(rest), text)
}
