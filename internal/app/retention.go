package app

import (
	"errors"
	"maps"
	"slices"
	"time"
)

// retentionLoop removes expired data a minute after the start, and then daily.
func (p *components) retentionLoop() {
	for wait := time.Minute; ; wait = 24 * time.Hour {
		select {
		case <-time.After(wait):
		case <-p.ctx.Done():
			return
		}
		if err := p.removeExpired(); err != nil {
			p.log.Warn("cannot clear away what is old", "error", err)
		}
	}
}

// removeExpired applies retention, and logs what it removed. Only the leader prunes the database, but every
// node prunes its own files.
func (p *components) removeExpired() (err error) {
	removed := map[string]int{}
	if p.deployment.isLeader() {
		var pruneErr error
		removed, pruneErr = p.db.Prune(p.ctx, p.current().config.Retention)
		removed["schedules"], err = p.schedules.Prune()
		err = errors.Join(pruneErr, err)
	}
	origins, messages, filesErr := p.db.Runs.FilesInUse()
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
