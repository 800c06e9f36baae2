package app

import (
	"errors"
	"maps"
	"slices"
	"time"

	"errand/internal/engine/access"
)

// retentionLoop removes expired data a minute after the start, and then daily.
func (c *components) retentionLoop() {
	for wait := time.Minute; ; wait = 24 * time.Hour {
		select {
		case <-time.After(wait):
		case <-c.ctx.Done():
			return
		}
		if err := c.removeExpired(); err != nil {
			c.log.Warn("cannot clear away what is old", "error", err)
		}
	}
}

// removeExpired applies retention, and logs what it removed. Only the leader prunes the database, but every
// node prunes its own files.
func (c *components) removeExpired() (err error) {
	removed := map[string]int{}
	if c.deployment.isLeader() {
		var pruneErr error
		removed, pruneErr = c.db.Prune(c.ctx, c.current().config.Retention)
		removed["schedules"], err = c.schedules.Prune()
		ofPeople, peopleErr := c.db.PrunePeople(c.ctx, c.current().config.AuditRetention, access.GroupMemory)
		maps.Copy(removed, ofPeople)
		err = errors.Join(pruneErr, peopleErr, err)
	}
	origins, messages, filesErr := c.db.Runs.FilesInUse()
	if filesErr == nil {
		removed["files"], filesErr = c.files.Prune(origins, messages)
	}

	var foldersErr, checkoutsErr, runsErr, homesErr error
	removed["checkouts"], checkoutsErr = c.checkouts.Expire(c.ctx, c.current().config.Retention)
	removed["checkout_folders"], foldersErr = c.checkouts.Prune(c.ctx, false)
	removed["run_folders"], runsErr = c.runner.PruneRunFolders()
	removed["sandbox_homes"], homesErr = c.sandbox.Prune(c.current().config.Retention)

	var counts []any
	for _, kind := range slices.Sorted(maps.Keys(removed)) {
		if removed[kind] > 0 {
			counts = append(counts, kind, removed[kind])
		}
	}
	if len(counts) > 0 {
		c.log.Info("retention removed old data", counts...)
	}
	return errors.Join(err, filesErr, checkoutsErr, foldersErr, runsErr, homesErr)
}
