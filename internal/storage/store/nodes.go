package store

import (
	"encoding/json"
	"errors"
)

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
