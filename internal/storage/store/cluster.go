package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// nodeFile, in the data directory, has the id of the last node that ran there.
const nodeFile = "node"

// ErrNameTaken means that another node serves under the name, or did until less than a lease ago.
var ErrNameTaken = errors.New("another node has the name")

// JoinOptions says how a process joins the nodes of a PostgreSQL database.
type JoinOptions struct {
	URL, Dir string
	Name     string
	// Serving is false for a command's own server, whose name need not be its alone.
	Serving bool
	// Lease is how long the node counts as alive after each Renew.
	Lease time.Duration
	// Committed is told of the runs and deliveries whose watchers this node's commit has woken. It must not
	// wait, nor keep the slice.
	Committed func(ids []string)
}

// Cluster is a Store in PostgreSQL, as one node has it. While the database is away its calls wait, until
// the node is Abandoned.
type Cluster struct {
	*DB
	Assignments Assignments
	Files       Files

	// ID is this node's, and is new at each start.
	ID    string
	pg    *postgresDB
	lease time.Duration
	// renewals has a connection of its own, so that no crowd of readers can cost the node its lease.
	renewals *postgresDB
}

// Join takes the directory's lock, brings the database up to date, and enters this process as a node.
func Join(j JoinOptions) (*Cluster, error) {
	lock, err := lockDir(j.Dir)
	if err != nil {
		return nil, err
	}
	s := &Cluster{ID: strings.ToLower(rand.Text()[:16]), lease: j.Lease}
	if s.pg, err = openPostgres(j.URL, s.ID, j.Lease/4); err != nil {
		lock.Close()
		return nil, err
	}
	s.DB, s.Assignments, s.Files = newDB(s.pg, lock), Assignments{s}, Files{s.pg}
	defer time.AfterFunc(j.Lease, func() { s.pg.end(ErrUnreachable) }).Stop()
	if err = s.enter(j); err != nil {
		return nil, errors.Join(err, s.pg.close(), lock.Close())
	}
	pool, err := s.NewPool(1)
	if err != nil {
		return nil, errors.Join(err, s.pg.close(), lock.Close())
	}
	context.AfterFunc(s.pg.life, pool.Close)
	s.renewals = &postgresDB{pool: pool, life: s.pg.life}
	return s, s.begin(func(ids []string) {
		s.watches.wake(ids)
		j.Committed(ids)
	})
}

func (s *Cluster) enter(j JoinOptions) error {
	// The lock proves that the directory's last node is gone, so its work need not wait for its lease.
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
	err := s.pg.do(`WITH entered AS (INSERT INTO nodes (id, name, serving, renewed, expires, report) VALUES (?, ?, ?, now(), now() + ?, '{}')
		ON CONFLICT DO NOTHING RETURNING id) INSERT INTO writers SELECT id, 0 FROM entered`, s.ID, j.Name, j.Serving, j.Lease)
	if err != nil {
		return err
	}
	if entered, err := scanInt(s.pg.row(`SELECT count(*) FROM nodes WHERE id = ?`, s.ID)); err != nil || entered > 0 {
		return err
	}
	return fmt.Errorf("%w %q; set node in errand.yaml to one of this node's own", ErrNameTaken, j.Name)
}

// Context ends when the node is Abandoned, or finds that it has been evicted.
func (s *Cluster) Context() context.Context { return s.pg.life }

// Abandon makes every call fail with ErrEvicted, also those that wait.
func (s *Cluster) Abandon() { s.pg.end(ErrEvicted) }

// Exclusively calls do while no other node is in such a call, or migrating.
func (s *Cluster) Exclusively(do func() error) error { return s.pg.exclusively(do) }

// NewPool returns further connections, which are ended with the node's own if it is evicted.
func (s *Cluster) NewPool(size int32) (*pgxpool.Pool, error) {
	config := s.pg.pool.Config()
	config.MaxConns = size
	return pgxpool.NewWithConfig(context.Background(), config)
}

// Token returns the token of all nodes. The first that is proposed becomes it.
func (s *Cluster) Token(proposed string) (string, error) {
	return scanText(s.pg.row(`INSERT INTO settings (name, value) VALUES ('token', ?)
		ON CONFLICT (name) DO UPDATE SET value = settings.value RETURNING value`, proposed))
}

// Wake signals the watchers of runs and deliveries to which another node has committed.
func (s *Cluster) Wake(ids []string) { s.watches.wake(ids) }

// WakeAll signals every watcher, for when news of commits may have been lost.
func (s *Cluster) WakeAll() { s.watches.wake(s.watches.watched()) }
