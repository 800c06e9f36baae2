//go:build unix

package runner

import (
	"context"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/host/proc"
)

// A hookOutbox calls a function between a commit and the release of its keeper jobs.
type hookOutbox struct {
	noOutbox
	onPost func()
}

func (o hookOutbox) Post(run.Message) { o.onPost() }

func TestARunThatHasJustEndedIsNotHandedOver(t *testing.T) {
	var f *fixture
	var job string
	f = newFixture(t, t.TempDir(), &fakeAgent{traits: agent.Traits{StartsProcesses: true}, run: func(ctx context.Context, turn agent.Turn, host agent.Host) error {
		host.Observe(agent.Text("Done."))
		job = turn.Job
		_, err := f.deps.Procs.Start(ctx, proc.Spec{Argv: []string{"cat"}, Job: job})
		return err
	}})
	handedOver := make(chan struct{})
	f.deps.Procs.Handover = time.Second
	f.deps.Outbox = hookOutbox{onPost: func() {
		if job == "" {
			return
		}
		go func() { f.HandOver(); close(handedOver) }()
		select {
		case <-handedOver:
		case <-time.After(50 * time.Millisecond): // It waits for this commit, as it should.
		}
	}}
	id := f.submit(Request{By: identity.Owner(), Origin: run.Origin{ReplyTo: &run.Destination{Channel: "chat"}}, Prompt: "Work."})
	f.expect(id, run.Succeeded, `"Done."`)
	<-handedOver
	f.stop()
	if f.deps.Procs.HasJob(job) {
		t.Error("the process was left with its keeper")
	}
}
