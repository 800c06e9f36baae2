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
func (c *components) shutdown(endChildren bool) {
	if endChildren {
		c.procs.CancelHandover()
	}
	c.cancel()
	c.deployment.drain()
	c.tasks.Wait()
	stopWithin := func(limit time.Duration, stop func(context.Context)) {
		if c.isEvicted() { // Other nodes are about to take over this work.
			limit = 0
		}
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		stop(ctx)
	}
	switch {
	case !c.serving || c.isEvicted():
	case endChildren || c.procs.Handover == 0:
		c.log.Info("shutting down; what does not finish in a few seconds goes on at the next start")
	default:
		c.log.Info("shutting down; running turns and commands go on, and wait for the next start", "handover", c.procs.Handover)
		c.toolsServer.drain()
	}
	if !endChildren && c.serving && c.current().config.Database != "" {
		// If this node does not come back, another one cannot have the results that its keepers hold.
		stopWithin(stepDrainTimeout, c.runner.Drain)
	}
	if !endChildren {
		c.runner.HandOver()
	}
	stopWithin(stepDrainTimeout, c.runner.Shutdown)
	stopWithin(messageDrainTimeout, c.deployment.closeBots)
	if c.traces != nil {
		c.traces.Close()
	}
	c.tools.Close()
	c.browser.Close()
	c.files.Close()
	c.checkouts.Close()
	c.http.CloseIdleConnections()
}

func (c *components) isEvicted() bool {
	select {
	case <-c.deployment.evicted():
		return true
	default:
		return false
	}
}
