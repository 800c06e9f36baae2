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
	// A call is made again, less and less often, until its duty has a holder who answers.
	firstRepeat = 100 * time.Millisecond
	lastRepeat  = time.Second
	// adoptionTime is added to the lease for the time that a caller waits.
	adoptionTime = 10 * time.Second
)

var (
	errNotHeld  = errors.New("the duty is no longer held here")
	errNoAnswer = errors.New("the node that has this work did not answer; try again, or see `errand status`")
	errNoNodes  = errs.Refuse(errs.ErrConflict, "no node is serving; start `errand serve` on one")

	// refusals are the kinds that an error keeps on its way to another node. New ones go last.
	refusals = []error{errs.ErrNotFound, errs.ErrConflict, errs.ErrInvalid, errs.ErrForbidden, errs.ErrTooLarge, errs.ErrBusy}
)

// A call goes to all nodes, and the holder of its duty replies.
type call struct {
	ID      string          `json:"id"`
	Duty    string          `json:"duty"`
	Request json.RawMessage `json:"request"`
}

type reply struct {
	ID    string          `json:"id"`
	Body  json.RawMessage `json:"body"`
	Error string          `json:"error,omitempty"`
	// Refusal counts from 1 in refusals.
	Refusal int `json:"refusal,omitempty"`
}

type calls struct {
	requests topic[call]
	replies  topic[reply]
	// awaited has a channel for each of this node's open calls. answered has, for each recent call of
	// another's, its reply or, until there is one, nil.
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

// ask has the holder of a duty answer a request, wherever that is. Before each repeat it asks whether the
// duty has ceased, which is an error. A holder carries out a call once; if it dies before its reply is
// out, the next one is asked too.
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
		if err := ceased(); err != nil {
			return answer, err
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

// serve sees to a call if it is this node's to answer, and reports whether it is.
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

// never is the ceased of a duty that is always there.
func never() error { return nil }
