package store

import (
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/run"
)

const pairingColumns = `sender, reply_to, code, expires, approved, approved_by`

func scanPairing(from scanner) (p domain.Pairing, err error) {
	err = from.Scan(&p.Sender, asJSON(&p.ReplyTo), &p.Code, asTime(&p.Expires), asTime(&p.Approved), &p.ApprovedBy)
	return p, err
}

// Pairing returns a sender's approved or pending pairing with a bot, or the zero value.
func (s Senders) Pairing(account, sender string) (domain.Pairing, error) {
	return orZero(scanPairing(queryRow(s.db, `SELECT `+pairingColumns+` FROM pairings WHERE account = $1 AND sender = $2 AND (approved <> 0 OR expires > $3)`,
		account, sender, micros(time.Now()))))
}

// Pairings lists a bot's approved and pending pairings.
func (s Senders) Pairings(account string) ([]domain.Pairing, error) {
	return list(s.db, scanPairing, `SELECT `+pairingColumns+` FROM pairings WHERE account = $1 AND (approved <> 0 OR expires > $2) ORDER BY sender`,
		account, micros(time.Now()))
}

// RequestPairing deletes a bot's expired requests, and then stores p unless maxPending requests are waiting.
func (s Senders) RequestPairing(p domain.Pairing, maxPending int) (stored bool, err error) {
	account := p.ReplyTo.Account
	return writeValue(s.conn, func(t *tx) (bool, error) {
		t.lock("pairings " + account)
		t.exec(`DELETE FROM pairings WHERE account = $1 AND approved = 0 AND expires <= $2`, account, micros(time.Now()))
		waiting, err := scanValue[int](queryRow(t, `SELECT count(*) FROM pairings WHERE account = $1 AND approved = 0`, account))
		if err != nil || waiting >= maxPending {
			return false, err
		}
		return t.execAffected(`INSERT INTO pairings (account, `+pairingColumns+`) VALUES ($1, $2, $3, $4, $5, 0, '') ON CONFLICT DO NOTHING`,
			account, p.Sender, toJSON(p.ReplyTo), p.Code, micros(p.Expires))
	})
}

// ApprovePairing approves the request with p's code and stores the welcome, if the request is still pending.
func (s Senders) ApprovePairing(p domain.Pairing, welcome run.Message) (approved bool, err error) {
	return writeValue(s.conn, func(t *tx) (bool, error) {
		approved, err := t.execAffected(`UPDATE pairings SET code = '', expires = 0, approved = $1, approved_by = $2 WHERE account = $3 AND code = $4 AND expires > $5`,
			micros(p.Approved), p.ApprovedBy, p.ReplyTo.Account, p.Code, micros(p.Approved))
		if approved {
			t.putMessages([]run.Message{welcome})
		}
		return approved, err
	})
}

// RevokePairing removes a sender's pairing or request, and reports whether there was one.
func (s Senders) RevokePairing(account, sender string) (bool, error) {
	return s.execAffected(`DELETE FROM pairings WHERE account = $1 AND sender = $2`, account, sender)
}

const bindingColumns = `scope, id, agent, flow, session`

func scanBinding(from scanner) (b domain.Binding, err error) {
	err = from.Scan(&b.Scope, &b.ID, &b.Agent, &b.Flow, &b.Session)
	return b, err
}

// Binding returns the chat's binding, or else the sender's, or else the zero value.
func (s Senders) Binding(account, chat, sender string) (domain.Binding, error) {
	const from = `SELECT ` + bindingColumns + ` FROM bindings WHERE account = $1 AND `
	return orZero(scanBinding(queryRow(s.db, from+`scope = 'chat' AND id = $2 UNION ALL `+from+`scope = 'sender' AND id = $3 ORDER BY scope LIMIT 1`, account, chat, sender)))
}

// Bindings lists a bot's bindings.
func (s Senders) Bindings(account string) ([]domain.Binding, error) {
	return list(s.db, scanBinding, `SELECT `+bindingColumns+` FROM bindings WHERE account = $1 ORDER BY scope, id`, account)
}

// Bind stores a binding, and replaces any binding with the same scope and id.
func (s Senders) Bind(account string, b domain.Binding) error {
	return s.exec(`INSERT INTO bindings (account, `+bindingColumns+`) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (account, scope, id) DO UPDATE SET agent = excluded.agent, flow = excluded.flow, session = excluded.session`,
		account, b.Scope, b.ID, b.Agent, b.Flow, b.Session)
}

// Unbind removes a binding, and reports whether there was one.
func (s Senders) Unbind(account, scope, id string) (bool, error) {
	return s.execAffected(`DELETE FROM bindings WHERE account = $1 AND scope = $2 AND id = $3`, account, scope, id)
}
