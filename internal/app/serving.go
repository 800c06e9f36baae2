package app

import (
	"context"
	"errors"
	"maps"
	"runtime/debug"
	"slices"
	"time"
)

// How long a shutdown waits for steps, and then for messages, before it leaves them to recovery.
const (
	drainSteps    = 3 * time.Second
	drainMessages = 2 * time.Second
)

// serve starts the upkeep of a server.
func (p *parts) serve() {
	p.tasks.Go(p.watchConfig)
	p.tasks.Go(p.tidy)
	p.tasks.Go(func() { // an idle server would keep what its start has left
		debug.FreeOSMemory()
		unmapUnused()
	})
}

// shutDown keeps the channels up to the last: a message that arrives meanwhile is stored, and some
// platforms would not deliver it again.
func (p *parts) shutDown() {
	p.end()
	p.stand.retire()
	p.tasks.Wait()
	within := func(limit time.Duration, stop func(context.Context)) {
		if p.isLost() { // other nodes are about to do this work
			limit = 0
		}
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		stop(ctx)
	}
	if p.serving && !p.isLost() {
		p.log.Info("shutting down; what does not finish in a few seconds goes on at the next start")
	}
	within(drainSteps, p.runner.Shutdown)
	within(drainMessages, p.stand.closeBots)
	p.tools.Close()
	p.browser.Close()
	p.files.Close()
	p.http.CloseIdleConnections()
}

func (p *parts) isLost() bool {
	select {
	case <-p.stand.lost():
		return true
	default:
		return false
	}
}

// tidy does the daily upkeep, the first a while after the start. One node does the ledger's.
func (p *parts) tidy() {
	for wait := time.Minute; ; wait = 24 * time.Hour {
		select {
		case <-time.After(wait):
		case <-p.life.Done():
			return
		}
		if err := p.removeExpired(); err != nil {
			p.log.Warn("cannot clear away what is old", "error", err)
		}
	}
}

// removeExpired applies retention, and logs what it removed.
func (p *parts) removeExpired() (err error) {
	removed := map[string]int{}
	if p.stand.keepsSchedules() {
		var pruneErr error
		removed, pruneErr = p.store.Prune(p.life, p.current().config.Retention)
		removed["schedules"], err = p.schedules.Prune()
		err = errors.Join(pruneErr, err)
	}
	origins, messages, filesErr := p.store.Runs.FilesInUse()
	if filesErr == nil {
		removed["files"], filesErr = p.files.Prune(origins, messages)
	}

	var counts []any
	for _, kind := range slices.Sorted(maps.Keys(removed)) {
		if removed[kind] > 0 {
			counts = append(counts, kind, removed[kind])
		}
	}
	if len(counts) > 0 {
		p.log.Info("retention removed old data", counts...)
	}
	return errors.Join(err, filesErr)
}
