package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"errand/internal/core/errs"
	"errand/internal/storage/store"
)

const (
	// A call is resent with exponential backoff until the holder of its assignment replies.
	firstRepeat = 100 * time.Millisecond
	lastRepeat  = time.Second
	// failoverTime is added to the lease term to get the timeout of a call.
	adoptionTime = 10 * time.Second
)

var (
	errNotHeld  = errors.New("the duty is no longer held here")
	errNoAnswer = errors.New("the node that has this work did not answer; try again, or see `errand status`")
	errNoNodes  = errs.Refuse(errs.ErrConflict, "no node is serving; start `errand serve` on one")

	// refusals are the error kinds that survive the trip to another node. Add new kinds at the end.
	refusals = []error{errs.ErrNotFound, errs.ErrConflict, errs.ErrInvalid, errs.ErrForbidden, errs.ErrTooLarge, errs.ErrBusy}
)

// A call is a request that is broadcast to all nodes. The node that holds the assignment replies.
type call struct {
	ID      string          `json:"id"`
	Duty    string          `json:"duty"`
	Request json.RawMessage `json:"request"`
}

type reply struct {
	ID    string          `json:"id"`
	Body  json.RawMessage `json:"body"`
	Error string          `json:"error,omitempty"`
	// Refusal is an index into refusals plus 1, or 0 for any other error.
	Refusal int `json:"refusal,omitempty"`
}

type calls struct {
	requests topic[call]
	replies  topic[reply]
	// awaited holds the reply channel of each of this node's open calls. answered holds the reply to each
	// recently received call, or nil while that call is being handled.
	awaited, answered sync.Map
}

func (n *Node) initCalls() {
	n.calls.requests = newTopic(n.bus, "call", n.hearCall)
	n.calls.replies = newTopic(n.bus, "reply", func(r reply) {
		if waiting, ok := n.calls.awaited.LoadAndDelete(r.ID); ok {
			waiting.(chan reply) <- r
		}
	})
}

func (n *Node) patience() time.Duration { return n.lease.term + adoptionTime }

// callHolder sends a request to the node that holds an assignment, and returns the reply. Before each resend
// it calls checkEnded, if set, and gives up on an error. A holder handles a call only once. If it dies before
// replying, the next holder gets the call too.
func ask[Reply any](ctx context.Context, n *Node, duty string, request any, ceased func() error) (answer Reply, err error) {
	c := call{ID: rand.Text(), Duty: duty, Request: encode(request)}
	replied := make(chan reply, 1)
	n.calls.awaited.Store(c.ID, replied)
	defer n.calls.awaited.Delete(c.ID)
	ctx, cancel := context.WithTimeout(ctx, n.patience())
	defer cancel()
	for wait := firstRepeat; ; wait = min(2*wait, lastRepeat) {
		if !n.serving && len(n.Peers()) == 0 {
			return answer, errNoNodes
		}
		if !n.serve(c, n.calls.replies.hear) {
			n.calls.requests.tellOthers(c)
		}
		select {
		case r := <-replied:
			if r.Error != "" {
				return answer, r.err()
			}
			return answer, json.Unmarshal(r.Body, &answer)
		case <-time.After(wait):
		case <-n.life.Done():
			return answer, store.ErrEvicted
		case <-ctx.Done():
			return answer, errNoAnswer
		}
		if ceased != nil {
			if err := ceased(); err != nil {
				return answer, err
			}
		}
	}
}

func (r reply) err() error {
	if r.Refusal > 0 && r.Refusal <= len(refusals) {
		return errs.Refuse(refusals[r.Refusal-1], "%s", r.Error)
	}
	return errors.New(r.Error)
}

func (n *Node) hearCall(c call) { n.serve(c, n.calls.replies.tellOthers) }

// serve handles a call if this node holds its assignment or has seen the call before, and reports whether it
// did.
func (n *Node) serve(c call, send func(reply)) bool {
	answered := &n.calls.answered
	if earlier, repeat := answered.Load(c.ID); repeat {
		if earlier != nil {
			send(earlier.(reply))
		}
		return true
	}
	t := n.duties.find(c.Duty)
	if t == nil {
		return false
	}
	answered.Store(c.ID, nil)
	go func() {
		body, err := t.answer(c.Request)
		if errors.Is(err, errNotHeld) || errors.Is(err, store.ErrEvicted) {
			answered.Delete(c.ID)
			return
		}
		r := reply{ID: c.ID, Body: encode(body)}
		if err != nil {
			r.Error, r.Refusal = err.Error(), 1+slices.IndexFunc(refusals, func(kind error) bool { return errors.Is(err, kind) })
		}
		answered.Store(c.ID, r)
		time.AfterFunc(n.patience(), func() { answered.Delete(c.ID) })
		send(r)
	}()
	return true
}
