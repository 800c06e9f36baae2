package app

import (
	"context"
	"time"
)

// These limit how long a shutdown waits for running steps, and then for outgoing messages. Recovery handles
// the rest at the next start.
const (
	stepDrainTimeout    = 3 * time.Second
	messageDrainTimeout = 2 * time.Second
)

// shutdown stops the components. The channels stay connected until the end, so that a message that arrives
// meanwhile is stored. Some platforms would not deliver it again.
func (p *components) shutdown() {
	p.cancel()
	p.deployment.drain()
	p.tasks.Wait()
	stopWithin := func(limit time.Duration, stop func(context.Context)) {
		if p.isEvicted() { // Other nodes are about to take over this work.
			limit = 0
		}
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		stop(ctx)
	}
	if p.serving && !p.isEvicted() {
		p.log.Info("shutting down; what does not finish in a few seconds goes on at the next start")
	}
	stopWithin(stepDrainTimeout, p.runner.Shutdown)
	stopWithin(messageDrainTimeout, p.deployment.closeBots)
	p.tools.Close()
	p.browser.Close()
	p.files.Close()
	p.http.CloseIdleConnections()
}

func (p *components) isEvicted() bool {
	select {
	case <-p.deployment.evicted():
		return true
	default:
		return false
	}
}
