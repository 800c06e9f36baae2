package store

import (
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/identity"
)

// List lists the stored people by name.
func (s People) List() ([]domain.Person, error) {
	return list(s.db, func(from scanner) (p domain.Person, err error) {
		err = from.Scan(&p.Name, asJSON(&p))
		p.Stored = true
		return p, err
	}, `SELECT name, definition FROM people ORDER BY name`)
}

// Save stores a person. A new person does not inherit the credentials of an earlier one with that name. It
// removes the pairings of the unpaired senders, given by account.
func (s People) Save(p domain.Person, unpaired ...[2]string) error {
	return s.write(func(t *tx) error {
		t.deletePairings(unpaired)
		t.exec(`DELETE FROM credentials WHERE person = $1 AND NOT EXISTS (SELECT 1 FROM people WHERE name = $1)`, p.Name)
		t.exec(`INSERT INTO people (name, definition) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET definition = excluded.definition`, p.Name, toJSON(p))
		t.announce(PeopleChanged, p.Name)
		return nil
	})
}

// Remove removes a person with their credentials, and the pairings of their senders, given by account. Their runs stay.
func (s People) Remove(name string, senders [][2]string) error {
	return s.write(func(t *tx) error {
		t.deletePairings(senders)
		t.exec(`DELETE FROM credentials WHERE person = $1`, name)
		t.exec(`DELETE FROM people WHERE name = $1`, name)
		t.announce(PeopleChanged, name)
		return nil
	})
}

func (t *tx) deletePairings(senders [][2]string) {
	for _, sender := range senders {
		t.exec(`DELETE FROM pairings WHERE account = $1 AND sender = $2`, sender[0], sender[1])
	}
}

// SeenInGroup records that a sender has just written in a group chat.
func (s People) SeenInGroup(sender identity.Person, group string) error {
	return s.exec(`INSERT INTO group_members (person, group_chat, seen) VALUES ($1, $2, $3)
		ON CONFLICT (person, group_chat) DO UPDATE SET seen = excluded.seen`, sender.String(), group, micros(time.Now()))
}

// Groups lists up to limit group chats in which a sender has written since a time, the latest first.
func (s People) Groups(sender identity.Person, since time.Time, limit int) ([]string, error) {
	return list(s.db, scanValue[string], `SELECT group_chat FROM group_members WHERE person = $1 AND seen >= $2 ORDER BY seen DESC LIMIT $3`,
		sender.String(), micros(since), limit)
}
