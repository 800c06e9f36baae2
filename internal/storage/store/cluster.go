package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	// Committed is called after each commit with the ids of the changed runs and deliveries. It must not
	// block or keep the slice.
	Committed func(ids []string)
}

// A Cluster is one node's handle on a shared PostgreSQL database. While the database is unreachable, calls
// wait until it is back or Abandon is called.
type Cluster struct {
	*DB
	Assignments Assignments
	Files       Files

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
	s.DB, s.Assignments, s.Files = newDB(s.pg, lock), Assignments{s}, Files{s.pg}
	defer time.AfterFunc(j.Lease, func() { s.pg.cancel(ErrUnreachable) }).Stop()
	var pool *pgxpool.Pool
	if err = s.register(j); err == nil {
		pool, err = s.NewPool(1)
	}
	if err != nil {
		return nil, errors.Join(err, s.pg.close(), lock.Close())
	}
	context.AfterFunc(s.pg.ctx, pool.Close)
	s.renewals = &postgresDB{pool: pool, ctx: s.pg.ctx}
	return s, s.start(func(ids []string) {
		s.watchers.wake(ids)
		j.Committed(ids)
	})
}

func (s *Cluster) register(j JoinOptions) error {
	// The lock proves that the directory's previous node is gone, so evict it before its lease expires.
	file := filepath.Join(j.Dir, nodeFile)
	last, _ := os.ReadFile(file)
	if err := s.evict(string(last)); err != nil {
		return err
	}
	if err := s.checkImported(j.Dir); err != nil {
		return err
	}
	if err := os.WriteFile(file, []byte(s.ID), 0o600); err != nil {
		return err
	}
	err := s.pg.exec(`WITH entered AS (INSERT INTO nodes (id, name, serving, renewed, expires, report) VALUES (?, ?, ?, now(), now() + ?, '{}')
		ON CONFLICT DO NOTHING RETURNING id) INSERT INTO writers SELECT id, 0 FROM entered`, s.ID, j.Name, j.Serving, j.Lease)
	if err != nil {
		return err
	}
	if registered, err := scanValue[int](queryRow(s.pg, `SELECT count(*) FROM nodes WHERE id = ?`, s.ID)); err != nil || registered > 0 {
		return err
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
	return scanValue[string](queryRow(s.pg, `INSERT INTO settings (name, value) VALUES ('token', ?)
		ON CONFLICT (name) DO UPDATE SET value = settings.value RETURNING value`, proposed))
}

// Wake signals the watchers of runs and deliveries that another node has changed.
func (s *Cluster) Wake(ids []string) { s.watchers.wake(ids) }

// WakeAll signals every watcher. Use it when notifications of commits may have been lost.
func (s *Cluster) WakeAll() { s.watchers.wake(s.watchers.ids()) }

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
	renewed, err := list(s.renewals, scanValue[string], `UPDATE nodes SET renewed = now(), expires = now() + ?, report = ? WHERE id = ? RETURNING id`, s.lease, toJSON(report), s.ID)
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
func (s *Cluster) EvictExpired() error { return s.evict("") }

func (s *Cluster) evict(dead string) error {
	// End the connections first, because a node that is frozen in a transaction would block the delete.
	err := s.pg.exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE usename = current_user AND application_name IN (SELECT ? || id FROM nodes WHERE expires < now() OR id = ?)`, sessionName(""), dead)
	if err != nil {
		return err
	}
	return s.pg.exec(`DELETE FROM nodes WHERE expires < now() OR id = ?`, dead)
}

// Leave removes this node, so that other nodes can take over its assignments at once.
func (s *Cluster) Leave() error { return s.pg.exec(`DELETE FROM nodes WHERE id = ?`, s.ID) }
