package store

import (
	"context"
	"errors"
	"strings"
	"time"
)

// pingInterval is how long a listener waits in silence before it tests its connection.
const pingInterval = 2 * time.Second

// notify sends each change as "NODE KIND ID" with the commit, unless this is the only node.
func (t *postgresTx) notify(changes []Change) {
	payloads := make([]string, len(changes))
	for i, c := range changes {
		payloads[i] = t.node + " " + string(c.Kind) + " " + escapeUnstorableBytes(c.ID)
	}
	t.exec(`SELECT pg_notify('errand', p) FROM unnest($1::text[]) p WHERE EXISTS (SELECT FROM nodes WHERE id <> $2)`, payloads, t.node)
}

// Listen calls handle with each change that another node commits, until the node's Context ends. It calls
// connected after every connect and reconnect, because changes before that are missed.
func (s *Cluster) Listen(connected func(), handle func(Change)) {
	for ctx := s.pg.ctx; ctx.Err() == nil; time.Sleep(2 * retryDelay) {
		conn, err := s.pg.dial() // the node's other calls report an error
		if err != nil {
			continue
		}
		withTimeout := func(do func(context.Context) error) error {
			ctx, cancel := context.WithTimeout(ctx, pingInterval)
			defer cancel()
			return do(ctx)
		}
		next := func(ctx context.Context) error {
			n, err := conn.WaitForNotification(ctx)
			if err != nil {
				return err
			}
			if f := strings.SplitN(n.Payload, " ", 3); len(f) == 3 && f[0] != s.ID {
				change := Change{ChangeKind(f[1]), unescape(f[2])}
				s.watchers.wake([]Change{change})
				handle(change)
			}
			return nil
		}
		if err = withTimeout(func(ctx context.Context) error { return conn.PgConn().Exec(ctx, `LISTEN errand`).Close() }); err == nil {
			connected()
		}
		for err == nil {
			if err = withTimeout(next); errors.Is(err, context.DeadlineExceeded) {
				err = withTimeout(conn.Ping)
			}
		}
		_ = conn.Close(ctx)
	}
}
