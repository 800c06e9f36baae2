package store

import (
	"context"
	"errors"
	"time"
)

// spendingRetention covers a budget's longest period, a month, in any zone.
const spendingRetention = 62 * 24 * time.Hour

var (
	auditRule = pruneRule{
		name:    "audit_entries",
		find:    `SELECT id FROM audit WHERE id > @key AND id < @id ORDER BY id`,
		deletes: []string{`DELETE FROM audit WHERE id = @key`},
	}
	credentialRule = pruneRule{
		name:    "credentials",
		find:    `SELECT id FROM credentials WHERE id > @key AND expires <> 0 AND expires < @time ORDER BY id`,
		deletes: []string{`DELETE FROM credentials WHERE id = @key AND expires <> 0 AND expires < @time`},
	}
	groupRule = pruneRule{
		name:    "group_members",
		find:    `SELECT DISTINCT person FROM group_members WHERE person > @key AND seen < @time ORDER BY person`,
		deletes: []string{`DELETE FROM group_members WHERE person = @key AND seen < @time`},
	}
	spendingRule = pruneRule{
		name:    "spending_days",
		find:    `SELECT DISTINCT day FROM spending WHERE day > @key AND day < @day ORDER BY day`,
		deletes: []string{`DELETE FROM spending WHERE day = @key`, `DELETE FROM agent_spending WHERE day = @key`},
	}
	raiseRule = pruneRule{
		name:    "raise_days",
		find:    `SELECT DISTINCT day FROM raises WHERE day > @key AND day < @day ORDER BY day`,
		deletes: []string{`DELETE FROM raises WHERE day = @key`},
	}
)

// PrunePeople removes expired credentials, the totals that no budget counts any more, and members of group chats
// who were last seen before groupMemory. Unless auditRetention is zero, it also removes older audit entries.
// The result counts the removed items by kind.
func (s *DB) PrunePeople(ctx context.Context, auditRetention, groupMemory time.Duration) (removed map[string]int, err error) {
	p, now := pruner{store: s, removed: map[string]int{}}, time.Now()
	err = errors.Join(
		p.apply(ctx, credentialRule, now), p.apply(ctx, groupRule, now.Add(-groupMemory)),
		p.apply(ctx, spendingRule, now.Add(-spendingRetention)), p.apply(ctx, raiseRule, now.Add(-spendingRetention)),
	)
	if auditRetention > 0 {
		err = errors.Join(err, p.apply(ctx, auditRule, now.Add(-auditRetention)))
	}
	return p.removed, err
}
