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
	minResendDelay = 100 * time.Millisecond
	maxResendDelay = time.Second
	// failoverTime is added to the lease term to get the timeout of a call.
	failoverTime = 10 * time.Second
)

var (
	errNotHeld  = errors.New("this node does not hold the assignment")
	errNoAnswer = errors.New("the node that has this work did not answer; try again, or see `errand status`")
	errNoNodes  = errs.Refuse(errs.ErrConflict, "no node is serving; start `errand serve` on one")

	// refusals are the error kinds that survive the trip to another node. Add new kinds at the end.
	refusals = []error{errs.ErrNotFound, errs.ErrConflict, errs.ErrInvalid, errs.ErrForbidden, errs.ErrTooLarge, errs.ErrBusy}
)

// A call is a request that is broadcast to all nodes. The node that holds the assignment replies.
type call struct {
	ID         string          `json:"id"`
	Assignment string          `json:"duty"`
	Request    json.RawMessage `json:"request"`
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
	n.calls.requests = newTopic(n.bus, "call", func(c call) { n.serve(c, n.calls.replies.publishRemote) })
	n.calls.replies = newTopic(n.bus, "reply", func(r reply) {
		if waiting, ok := n.calls.awaited.LoadAndDelete(r.ID); ok {
			waiting.(chan reply) <- r
		}
	})
}

func (n *Node) callTimeout() time.Duration { return n.lease.term + failoverTime }

// callHolder sends a request to the node that holds an assignment, and returns the reply. Before each resend
// it calls checkEnded, if set, and gives up on an error. A holder handles a call only once. If it dies before
// replying, the next holder gets the call too.
func callHolder[Reply any](ctx context.Context, n *Node, assignment string, request any, checkEnded func() error) (answer Reply, err error) {
	c := call{ID: rand.Text(), Assignment: assignment, Request: mustJSON(request)}
	replied := make(chan reply, 1)
	n.calls.awaited.Store(c.ID, replied)
	defer n.calls.awaited.Delete(c.ID)
	ctx, cancel := context.WithTimeout(ctx, n.callTimeout())
	defer cancel()
	for wait := minResendDelay; ; wait = min(2*wait, maxResendDelay) {
		if !n.serving && len(n.Peers()) == 0 {
			return answer, errNoNodes
		}
		if !n.serve(c, n.calls.replies.handle) {
			n.calls.requests.publishRemote(c)
		}
		select {
		case r := <-replied:
			if r.Error != "" {
				return answer, r.err()
			}
			return answer, json.Unmarshal(r.Body, &answer)
		case <-time.After(wait):
		case <-n.ctx.Done():
			return answer, store.ErrEvicted
		case <-ctx.Done():
			return answer, errNoAnswer
		}
		if checkEnded != nil {
			if err := checkEnded(); err != nil {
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

// serve handles a call and returns true, if this node holds the assignment or has seen the call before.
func (n *Node) serve(c call, send func(reply)) bool {
	answered := &n.calls.answered
	if earlier, repeat := answered.Load(c.ID); repeat {
		if earlier != nil {
			send(earlier.(reply))
		}
		return true
	}
	held := n.assignments.find(c.Assignment)
	if held == nil {
		return false
	}
	answered.Store(c.ID, nil)
	go func() {
		body, err := held.handleCall(c.Request)
		if errors.Is(err, errNotHeld) || errors.Is(err, store.ErrEvicted) {
			answered.Delete(c.ID)
			return
		}
		r := reply{ID: c.ID, Body: mustJSON(body)}
		if err != nil {
			r.Error, r.Refusal = err.Error(), 1+slices.IndexFunc(refusals, func(kind error) bool { return errors.Is(err, kind) })
		}
		answered.Store(c.ID, r)
		time.AfterFunc(n.callTimeout(), func() { answered.Delete(c.ID) })
		send(r)
	}()
	return true
}
