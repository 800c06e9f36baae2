package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// nodeFile, in the data directory, holds the id of the last node that used the directory.
const nodeFile = "node"

// ErrNameTaken means that another serving node has the same name, and its lease has not expired.
var ErrNameTaken = errors.New("another node has the name")

// JoinOptions configures Join.
type JoinOptions struct {
	URL, Dir string
	Name     string
	// Serving is false for the temporary server of a CLI command, whose name need not be unique.
	Serving bool
	// Lease is how long the node counts as alive after each RenewLease.
	Lease time.Duration
	// Committed is called after each of this node's commits. It must not block or keep the slice.
	Committed func([]Change)
}

// A Cluster is one node's handle on a shared PostgreSQL database. While the database is unreachable, calls
// wait until it is back or Abandon is called.
type Cluster struct {
	*DB
	Queues Queues
	Files  Files

	// ID identifies this node. It is new at each start.
	ID    string
	pg    *postgresDB
	lease time.Duration
	// renewals has its own connection, so that busy readers cannot make the node lose its lease.
	renewals *postgresDB
}

// Join locks the data directory, migrates the database, and registers this process as a node.
func Join(j JoinOptions) (*Cluster, error) {
	lock, err := LockDir(j.Dir)
	if err != nil {
		return nil, err
	}
	s := &Cluster{ID: strings.ToLower(rand.Text()[:16]), lease: j.Lease}
	if s.pg, err = openPostgres(j.URL, s.ID, j.Lease/4); err != nil {
		lock.Close()
		return nil, err
	}
	s.DB, s.Queues, s.Files = newDB(s.pg, lock), Queues{s}, Files{s.pg}
	s.storesIdle, s.nodeID = true, s.ID
	defer time.AfterFunc(j.Lease, func() { s.pg.cancel(ErrUnreachable) }).Stop()
	var pool *pgxpool.Pool
	if err = s.register(j); err == nil {
		pool, err = s.NewPool(1)
	}
	if err != nil {
		return nil, errors.Join(err, s.pg.close(), lock.Close())
	}
	context.AfterFunc(s.pg.ctx, pool.Close)
	s.renewals = &postgresDB{pool: pool, ctx: s.pg.ctx, queryTimeout: s.pg.queryTimeout}
	return s, s.start(func(changes []Change) {
		s.watchers.wake(changes)
		j.Committed(changes)
	})
}

func (s *Cluster) register(j JoinOptions) error {
	if err := s.checkImported(j.Dir); err != nil {
		return err
	}
	// The lock proves that the directory's previous node is gone. It is replaced in one statement, so that its
	// work is not moved to another node meanwhile.
	file := filepath.Join(j.Dir, nodeFile)
	last, _ := os.ReadFile(file)
	if err := s.endConnections(string(last)); err != nil {
		return err
	}
	err := s.pg.exec(`WITH evicted AS (DELETE FROM nodes WHERE expires < now() OR id = $5 RETURNING id),
		entered AS (INSERT INTO nodes (id, name, serving, renewed, expires, report) SELECT $1, $2, $3, now(), now() + $4, '{}'
			FROM (SELECT count(*) FROM evicted) first ON CONFLICT DO NOTHING RETURNING id)
		INSERT INTO writers SELECT id, 0 FROM entered`, s.ID, j.Name, j.Serving, j.Lease, string(last))
	if err != nil {
		return err
	}
	if registered, err := scanValue[int](queryRow(s.pg, `SELECT count(*) FROM nodes WHERE id = $1`, s.ID)); err != nil || registered > 0 {
		return cmp.Or(err, os.WriteFile(file, []byte(s.ID), 0o600))
	}
	return fmt.Errorf("%w %q; set node in errand.yaml to one of this node's own", ErrNameTaken, j.Name)
}

// Context ends when Abandon is called, or when the node finds that it was evicted.
func (s *Cluster) Context() context.Context { return s.pg.ctx }

// Abandon makes all waiting and future calls fail with ErrEvicted.
func (s *Cluster) Abandon() { s.pg.cancel(ErrEvicted) }

// WithGlobalLock calls do while no other node is migrating or inside WithGlobalLock.
func (s *Cluster) WithGlobalLock(do func() error) error { return s.pg.withGlobalLock(do) }

// NewPool returns another connection pool. Evicting the node also ends these connections.
func (s *Cluster) NewPool(size int32) (*pgxpool.Pool, error) {
	config := s.pg.pool.Config()
	config.MaxConns = size
	return pgxpool.NewWithConfig(context.Background(), config)
}

// Token returns the API token that all nodes share. The first proposed token is stored and used.
func (s *Cluster) Token(proposed string) (string, error) {
	return scanValue[string](queryRow(s.pg, `INSERT INTO settings (name, value) VALUES ('token', $1)
		ON CONFLICT (name) DO UPDATE SET value = settings.value RETURNING value`, proposed))
}

// WakeAll signals every watcher. Use it when notifications of commits may have been lost.
func (s *Cluster) WakeAll() { s.watchers.wake(s.watchers.all()) }

// A Node is a process that shares the database.
type Node struct {
	ID, Name string
	Serving  bool
	// Late means that the node has missed a few renewals. Expired means that its lease has run out.
	Late, Expired bool
	// Report is the status that the node sent with its last renewal.
	Report json.RawMessage
}

// RenewLease extends this node's lease, and stores its report.
func (s *Cluster) RenewLease(report any) error {
	renewed, err := list(s.renewals, scanValue[string], `UPDATE nodes SET renewed = now(), expires = now() + $1, report = $2 WHERE id = $3 RETURNING id`, s.lease, toJSON(report), s.ID)
	if err == nil && len(renewed) == 0 {
		s.Abandon()
		return ErrEvicted
	}
	if fault := s.pg.latest.Load(); err == nil && fault != nil && errors.Is(*fault, ErrUnreachable) {
		s.pg.latest.CompareAndSwap(fault, nil)
	}
	return err
}

// Nodes lists all nodes, sorted by name.
func (s *Cluster) Nodes() ([]Node, error) {
	return list(s.pg, func(from scanner) (n Node, err error) {
		err = from.Scan(&n.ID, &n.Name, &n.Serving, &n.Late, &n.Expired, asRaw(&n.Report))
		return n, err
	}, `SELECT id, name, serving, renewed < now() - interval '2 seconds', expires < now(), report FROM nodes ORDER BY name, id`)
}

// EvictExpired removes the nodes whose leases have expired. They cannot commit anything afterwards.
func (s *Cluster) EvictExpired() error {
	if err := s.endConnections(""); err != nil {
		return err
	}
	return s.pg.exec(`DELETE FROM nodes WHERE expires < now()`)
}

// endConnections comes before an eviction, because a node that is frozen in a transaction would block it.
func (s *Cluster) endConnections(dead string) error {
	return s.pg.exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE usename = current_user AND application_name IN (SELECT $1 || id FROM nodes WHERE expires < now() OR id = $2)`, sessionName(""), dead)
}

// StopServing makes other nodes give this node no more work. It keeps what it has until Leave or its eviction.
func (s *Cluster) StopServing() error {
	return s.pg.exec(`UPDATE nodes SET serving = FALSE WHERE id = $1`, s.ID)
}

// Leave removes this node, so that other nodes can take over its work at once.
func (s *Cluster) Leave() error { return s.pg.exec(`DELETE FROM nodes WHERE id = $1`, s.ID) }

// TryLock reports whether this node has the named lock, which it takes if that is free.
func (s *Cluster) TryLock(name string) (bool, error) {
	holders, err := list(s.pg, scanValue[string], `WITH taken AS (INSERT INTO locks SELECT $1, id FROM nodes WHERE id = $2 ON CONFLICT DO NOTHING RETURNING node)
		SELECT node FROM taken UNION SELECT node FROM locks WHERE name = $1`, name, s.ID)
	return slices.Contains(holders, s.ID), err
}

// Unlock frees a lock of this node's.
func (s *Cluster) Unlock(name string) error {
	return s.pg.exec(`DELETE FROM locks WHERE name = $1 AND node = $2`, name, s.ID)
}

// Apply commits one TxOp by itself.
func (s *Cluster) Apply(op TxOp) error { return s.write(func(t *tx) error { return op.apply(t, "") }) }

// A Change is also a TxOp, which only announces it.
func (c Change) apply(t *tx, _ string) error {
	t.announce(c.Kind, c.ID)
	return nil
}

// A Preview is a TxOp that stores what a run's live message shows.
type Preview struct{ Run, Text, Activity string }

func (p Preview) apply(t *tx, _ string) error {
	t.exec(`INSERT INTO previews VALUES ($1, $2, $3) ON CONFLICT (run) DO UPDATE SET text = $2, activity = $3`, p.Run, p.Text, p.Activity)
	t.announce(PreviewStored, p.Run)
	return nil
}

// Preview returns a run's latest Preview.
func (s *Cluster) Preview(runID string) (p Preview, err error) {
	err = queryRow(s.pg, `SELECT run, text, activity FROM previews WHERE run = $1`, runID).Scan(&p.Run, &p.Text, &p.Activity)
	return p, err
}
