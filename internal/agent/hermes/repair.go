package hermes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"

	"errand/internal/agent"
)

// retryInterval is the time between checks of a starting gateway, or of another repair's lock.
const retryPause = 100 * time.Millisecond

var errSlowStart = errors.New("it did not answer in time")

// repair gets the local gateway to answer, and calls report for each change that it makes. A lock file in
// Hermes's home excludes repairs by other agents and other Errand processes.
func (f *finder) repair(ctx context.Context, tell func(done string)) (*link, error) {
	h, err := findHome(f.settings)
	if err != nil {
		return nil, err
	}
	lock := flock.New(h.ofDefault().path(".errand-repair.lock"))
	defer lock.Close()
	waiting, cancel := context.WithTimeout(ctx, 3*f.settings.StartTimeout)
	defer cancel()
	if _, err := lock.TryLockContext(waiting, retryPause); err != nil {
		return nil, fmt.Errorf("repair Hermes: lock %s: %w; let any other repair end, or start it with %s", lock.Path(), err, h.commandLine("gateway"))
	}
	s, err := readSite(f.settings)
	if err != nil {
		return nil, err
	}
	l, err := f.find(ctx, s)
	if err != nil && ctx.Err() == nil { // A cancelled probe does not show that anything is broken.
		l, err = f.mend(ctx, s, err, tell)
	}
	return l, mask(s.secrets(f.settings), err)
}

// repairLocked repairs an installation whose gateway failed its probe. The caller holds the lock.
func (f *finder) mend(ctx context.Context, s *site, fault error, tell func(string)) (*link, error) {
	listener := s.listener()
	running := listener.running()
	if f.beyondRepair(s, fault) {
		return nil, f.explain(s, fault)
	}
	// A gateway also runs the user's bots and jobs. If it may still be starting, wait instead of restarting
	// it.
	if running && usableKey(s.own.key) && usableKey(listener.key) && listener.state().Platforms.Server.Error == "" {
		l, err := f.await(ctx, nil)
		if err == nil || ctx.Err() != nil {
			return l, err
		}
		running = listener.running()
	}
	// Find the program first, so that settings are not changed if the gateway cannot be started.
	program, err := findProgram(f.settings)
	if err != nil {
		return nil, err
	}
	changed, err := f.amend(s, running, tell)
	if err != nil {
		return nil, err
	}
	if running && !changed {
		return nil, f.explain(s, fault)
	}

	g, err := startGateway(program, listener.home, running)
	if err != nil {
		return nil, err
	}
	tell("ran " + g.commandLine)
	l, err := f.await(ctx, g)
	switch {
	case err == nil, ctx.Err() != nil:
		return l, err
	case errors.Is(err, errSlowStart) && !running:
		g.end()
	}
	return nil, fmt.Errorf("run %s: %w%s; see %s and %s", g.commandLine, err, g.lastWords(), g.log, listener.path("logs", "gateway.log"))
}

// waitForGateway rereads the settings, and waits until the gateway answers. It returns early if no gateway is
// running and the command g is nil or has failed.
func (f *finder) await(ctx context.Context, g *gateway) (*link, error) {
	s, err := readSite(f.settings)
	if err != nil {
		return nil, err
	}
	limit := f.settings.StartTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, agent.Mark(fmt.Errorf("the gateway did not answer within %v (start_timeout)", limit), errSlowStart))
	defer cancel()
	for {
		l, err := f.find(ctx, s)
		if err == nil {
			return l, nil
		}
		if g == nil && !s.listener().running() {
			return nil, err
		}
		if failure := g.failure(); failure != nil && !s.listener().running() {
			return nil, failure
		}
		if err := sleep(ctx, retryPause); err != nil {
			return nil, err
		}
	}
}
