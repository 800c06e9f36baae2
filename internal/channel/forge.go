package channel

import "context"

// A Forge is a Channel whose chats are the issues and pull requests of git repositories.
type Forge interface {
	// GitRemote returns what git needs to fetch from a repository and push to it. The password may expire after
	// a few minutes.
	GitRemote(ctx context.Context, repository string) (url, user, password string, err error)
	// Pull returns the pull request that a chat is. It returns nil if the chat is an issue, or is not in the repository.
	Pull(ctx context.Context, repository, chat string) (*Pull, error)
	// Propose opens a pull request for a branch, or updates the branch's open one. It is safe to repeat.
	Propose(ctx context.Context, p Proposal) (Pull, error)
}

// A Pull is a pull request.
type Pull struct {
	Chat, URL string
	// Branch is to be merged into Base. Ref is where Base's repository has Branch's last commit.
	Branch, Base, Ref string
	// FromFork means that Branch is in another repository, which may be a stranger's.
	FromFork bool
	Open     bool
}

// A Proposal describes a pull request to open.
type Proposal struct {
	Repository, Branch, Base string
	// Title replaces the title of an open pull request. If it is empty, a new one gets the title of the Issue, or
	// else DefaultTitle.
	Title, DefaultTitle string
	// Issue is the chat that the work comes from, if that is on this forge.
	Issue string
	// Asker is the sender id of who asked for it on this forge. If they have none, AskerName is shown.
	Asker, AskerName string
}
