package run

import (
	"cmp"
	"fmt"

	"errand/internal/core/flow"
)

// A Checkout names a private working copy of a project.
type Checkout struct {
	// Key says whose it is: that of a conversation's session, of a run, or of a block in a run.
	Key, Project string
}

// Checkout returns the checkout of the conversation's current session. Its Project may be empty.
func (o Origin) Checkout() Checkout {
	return Checkout{fmt.Sprintf("%s/%d", cmp.Or(o.Conversation, o.StartedIn), o.Generation), o.Project}
}

// checkoutOf returns the checkout that a step works in. Its Project is empty if there is none.
func (s *State) checkoutOf(n *node) Checkout {
	switch {
	case n == nil || n.Path == guardID || n.Kind == receiveKind:
		return Checkout{}
	case s.Run.SharesSession() || s.Run.Origin.Git != "":
		return s.Run.Origin.Checkout()
	case s.ownsCheckout(n):
		return Checkout{Key("run", s.Run.ID, n.Path), n.frame.flow.Project}
	}
	return s.checkoutOf(n.parent)
}

// ownsCheckout reports whether a block has a checkout of its own, which ends with it.
func (s *State) ownsCheckout(b *node) bool {
	project := b.frame.flow.Project
	switch {
	case b.Kind != Block || project == "":
		return false
	case b == s.root:
		return !s.Run.SharesSession() && s.Run.Origin.Git == ""
	case b == b.frame.root: // a sub-flow shares its caller's checkout of the same project
		return s.checkoutOf(b.parent).Project != project
	}
	loop, isLoop := b.parent.def.Action.(*flow.For)
	return isLoop && loop.CheckoutEach
}

// A Git is an operation on the task's checkout.
type Git struct {
	Operation flow.GitOperation
	// Message is for the commit that a push makes.
	Message string
}
