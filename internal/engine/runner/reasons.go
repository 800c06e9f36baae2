package runner

import (
	"context"
	"strings"
	"sync"
)

// No agent's protocol has a place for the reason of a denial. So the reason is the next prompt.
const (
	deniedPrompt   = "Your request %q was denied, and did not run. The reason:\n\n%s"
	declinedPrompt = "Your question was not answered. The reason:\n\n%s"
)

// reasons collects why a person has refused an agent's requests during one prompt. It is safe for concurrent use.
type reasons struct {
	mu    sync.Mutex
	stop  context.CancelCauseFunc // nil unless a prompt is running
	texts []string
}

// during calls prompt, and returns the texts that were added meanwhile.
func (r *reasons) during(ctx context.Context, prompt func(context.Context) error) (next string, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r.mu.Lock()
	r.stop = stop
	r.mu.Unlock()

	err = prompt(ctx)

	r.mu.Lock()
	defer r.mu.Unlock()
	next, r.stop, r.texts = strings.Join(r.texts, "\n\n"), nil, nil
	return next, err
}

// add stops the running prompt, and makes text a part of the next. It reports false if no prompt is running.
func (r *reasons) add(text string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stop != nil {
		r.texts = append(r.texts, text)
		r.stop(errSteered)
	}
	return r.stop != nil
}

// stopForReason goes on with a person's reason as the next prompt. It returns once the adapter has given up the
// request of ctx. With a plain denial, the agent would try something else before it has read the reason.
func (h *turnHost) stopForReason(ctx context.Context, prompt string) {
	if h.reasons.add(prompt) {
		<-ctx.Done()
	}
}
