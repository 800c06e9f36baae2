//go:build unix

package runner

import (
	"fmt"
	"strings"
	"testing"

	"errand/internal/core/run"
)

func TestSecretWithAColorCodeInItIsMasked(t *testing.T) {
	f := newFixture(t, t.TempDir(), &fakeAgent{})
	f.deps.Redactor.Add("sk-very-secret")
	id := f.submit(f.flowRequest(`steps: [{id: a, run: 'for fd in 1 2; do printf "key=sk-%sry-sec%s" "$(printf "\033[31mve")" ret >&$fd; done; exit 1'}]`))
	r := f.await(id)
	events, err := f.deps.Events.List(id, 0, 100)
	must(t, err)
	steps, err := f.deps.Runs.Steps(id, 0, 100)
	must(t, err)

	stored := fmt.Sprintf("%s %v %s %s", r.Error, events, steps[0].Output, steps[0].Progress.Stderr)
	if r.Status != run.Failed || strings.Contains(stored, "very-secret") || strings.Count(stored, "key=[secret]") < 5 {
		t.Errorf("%s: %q", r.Status, stored)
	}
}
