package runner

import (
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// A Dispatcher decides which process executes each queue of runs. One process at a time does. On one machine
// that is always this one.
type Dispatcher interface {
	// Place calls create to store a new run. here means that this process executes the run's queue, so the run
	// can start in the same commit. op must be part of that commit, unless it is nil. If op fails, Place calls
	// create again.
	Place(r run.Run, agent string, create func(here bool, op store.TxOp) error) error
	// Send calls Apply in the process that executes the command's run.
	Send(Command) error
	// Queue and Release are the Runner's methods.
	Queue(conversation string) ([]string, error)
	Release(conversation string)
	// Idle reports that a run in a queue has ended, or has no step that is running. It must not block.
	Idle(queue string)
}

// local is the Dispatcher of a process that has its database to itself.
type local struct{ runner *Runner }

func (local) Place(_ run.Run, _ string, create func(bool, store.TxOp) error) error {
	return create(true, nil)
}

func (l local) Send(c Command) error        { return l.runner.Apply(c) }
func (l local) Release(conversation string) { l.runner.ReleaseLocal(conversation) }
func (local) Idle(string)                   {}

func (l local) Queue(conversation string) ([]string, error) {
	q := &l.runner.queues
	q.mu.Lock()
	defer q.mu.Unlock()
	return runIDs(q.byConversation[conversation]), nil
}
