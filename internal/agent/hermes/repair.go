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
const retryInterval = 100 * time.Millisecond

var errSlowStart = errors.New("it did not answer in time")

// repair gets the local gateway to answer, and calls report for each change that it makes. A lock file in
// Hermes's home excludes repairs by other agents and other Errand processes.
func (f *finder) repair(ctx context.Context, report func(done string)) (*connection, error) {
	h, err := findHome(f.settings)
	if err != nil {
		return nil, err
	}
	lock := flock.New(h.defaultHome().path(".errand-repair.lock"))
	defer lock.Close()
	waiting, cancel := context.WithTimeout(ctx, 3*f.settings.StartTimeout)
	defer cancel()
	if _, err := lock.TryLockContext(waiting, retryInterval); err != nil {
		return nil, fmt.Errorf("repair Hermes: lock %s: %w; let any other repair end, or start it with %s", lock.Path(), err, h.commandLine("gateway"))
	}
	inst, err := readInstallation(f.settings)
	if err != nil {
		return nil, err
	}
	conn, err := f.find(ctx, inst)
	if err != nil && ctx.Err() == nil { // A cancelled probe does not show that anything is broken.
		conn, err = f.repairLocked(ctx, inst, err, report)
	}
	return conn, mask(inst.secrets(f.settings), err)
}

// repairLocked repairs an installation whose gateway failed its probe. The caller holds the lock.
func (f *finder) repairLocked(ctx context.Context, inst *installation, probeErr error, report func(string)) (*connection, error) {
	listener := inst.listener()
	running := listener.running()
	if f.needsManualFix(inst, probeErr) {
		return nil, f.addAdvice(inst, probeErr)
	}
	// A gateway also runs the user's bots and jobs, so do not restart it while it may still be starting.
	if running && usableKey(inst.selected.key) && usableKey(listener.key) && listener.state().Platforms.Server.Error == "" {
		conn, err := f.waitForGateway(ctx, nil)
		if err == nil || ctx.Err() != nil {
			return conn, err
		}
		running = listener.running()
	}
	// Find the program first, so that settings are not changed if the gateway cannot be started.
	program, err := findProgram(f.settings)
	if err != nil {
		return nil, err
	}
	changed, err := f.completeEnv(inst, running, report)
	if err != nil {
		return nil, err
	}
	if running && !changed {
		return nil, f.addAdvice(inst, probeErr)
	}

	g, err := startGateway(program, listener.home, running)
	if err != nil {
		return nil, err
	}
	report("ran " + g.commandLine)
	conn, err := f.waitForGateway(ctx, g)
	switch {
	case err == nil, ctx.Err() != nil:
		return conn, err
	case errors.Is(err, errSlowStart) && !running:
		g.stop()
	}
	return nil, fmt.Errorf("run %s: %w%s; see %s and %s", g.commandLine, err, g.lastLogLine(), g.log, listener.path("logs", "gateway.log"))
}

// waitForGateway rereads the settings, and waits until the gateway answers. It returns early if no gateway is
// running and the command g is nil or has failed.
func (f *finder) waitForGateway(ctx context.Context, g *gateway) (*connection, error) {
	inst, err := readInstallation(f.settings)
	if err != nil {
		return nil, err
	}
	limit := f.settings.StartTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, agent.Mark(fmt.Errorf("the gateway did not answer within %v (start_timeout)", limit), errSlowStart))
	defer cancel()
	for {
		conn, err := f.find(ctx, inst)
		if err == nil {
			return conn, nil
		}
		if g == nil && !inst.listener().running() {
			return nil, err
		}
		if failure := g.exitError(); failure != nil && !inst.listener().running() {
			return nil, failure
		}
		if err := agent.Sleep(ctx, retryInterval); err != nil {
			return nil, err
		}
	}
}
