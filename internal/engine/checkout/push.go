package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/host/git"
)

// MaxMessage is the size limit of a commit message, in bytes.
const MaxMessage = 16 << 10

// ErrNothingToPush means that the checkout has nothing that its base lacks.
var ErrNothingToPush = errs.Refuse(errs.ErrConflict, "there is no change to push")

// A Push is one commit that is ready to be pushed.
type Push struct {
	Branch, Base, Commit string
	// Diff is from the base to Commit.
	git.Diff
	// tree is the Tree of the snapshot that has Commit.
	tree string
	// subject is the first line of Commit's message.
	subject string
}

// PreparePush commits what is not committed, and returns what Push would send, with up to maxPatch bytes of its patch.
// An empty message is replaced by one that names the files.
func (u *Use) PreparePush(ctx context.Context, message string, maxPatch int) (push Push, err error) {
	if len(message) > MaxMessage {
		return push, errs.Refuse(errs.ErrTooLarge, "the commit message is over the limit of %d KiB", MaxMessage>>10)
	}
	err = u.with(ctx, func(c *checkout) error {
		if c.Pull.FromFork { // The forge's builds would run what came from the fork with the repository's secrets.
			return errForkPush
		}
		if err := c.checkReviewed(u.request.Reviewed); err != nil {
			return err
		}
		// A process that an agent has left running may change files even now.
		if err := cmp.Or(c.commit(ctx, strings.TrimSpace(message)), c.checkReviewed(u.request.Reviewed)); err != nil {
			return err
		}
		push = Push{Branch: c.Branch, Base: c.Base, Commit: c.Current.Head, tree: c.Current.Tree}
		from, err := c.forkPoint(ctx)
		switch {
		case err != nil:
			return err
		case push.Commit == "" || push.Commit == from && c.Pushed == "":
			return ErrNothingToPush
		case from == "" && c.Base != "":
			return errs.Refuse(errs.ErrConflict, "nothing was pushed, because the checkout shares no history with %s; send /undo, or /new to start again", c.Base)
		}
		if push.Diff, err = c.saved().Diff(ctx, cmp.Or(from, git.EmptyTree), push.Commit, maxPatch); err != nil {
			return err
		}
		if push.subject, err = c.saved().Subject(ctx, push.Commit); err != nil {
			return err
		}
		return errors.Join(c.checkLFS(ctx, push), c.checkNested(ctx, push))
	})
	return push, err
}

// commit commits the files that differ from the checkout's HEAD.
func (c *checkout) commit(ctx context.Context, message string) error {
	ctx, cancel := withGitTimeout(ctx)
	defer cancel()
	paths, err := c.uncommitted(ctx)
	if err != nil || len(paths) == 0 {
		return err
	}
	if err := c.workTree().Commit(ctx, cmp.Or(message, "Change "+listPaths(paths)), paths); err != nil {
		return fmt.Errorf("commit the changes: %w", err)
	}
	parent := c.Current.Head
	if _, err := c.record(ctx, domain.StepID{}); err != nil {
		return err
	}
	// This commit goes with those that it follows, so that it does not stop their undo.
	for i := range c.Changes {
		if change := &c.Changes[i]; change.After.Head == parent && change.Before.Head != parent {
			change.After.Head = c.Current.Head
		} else if change.After.Head == parent {
			change.Before.Head, change.After.Head = c.Current.Head, c.Current.Head
		}
	}
	return c.save()
}

// uncommitted lists the paths that differ from HEAD, without those that only the setup has changed.
func (c *checkout) uncommitted(ctx context.Context) (paths []string, err error) {
	changed := func(from, to string) map[string]bool {
		found, failure := c.saved().ChangedPaths(ctx, cmp.Or(from, git.EmptyTree), cmp.Or(to, git.EmptyTree))
		err = errors.Join(err, failure)
		return found
	}
	bySetup, since, committed := changed(c.Start.Head, c.Start.Tree), changed(c.Start.Tree, c.Current.Tree), changed(c.Start.Head, c.Current.Head)
	for path := range changed(c.Current.Head, c.Current.Tree) {
		if !bySetup[path] || since[path] || committed[path] {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths, err
}

// checkNested refuses a repository inside the checkout that is no submodule. Git would push none of its files.
func (c *checkout) checkNested(ctx context.Context, push Push) error {
	nested, err := c.saved().NewGitlinks(ctx, push.From, push.To)
	if len(nested) > 0 && !slices.Contains(push.Paths(), ".gitmodules") {
		return errs.Refuse(errs.ErrConflict, "nothing was pushed, because %s is a git repository of its own; ask the agent to remove its .git, and to add its files", listPaths(nested))
	}
	return err
}

// checkLFS refuses a change to a file of Git LFS. Errand would push it without its content, or outside LFS.
func (c *checkout) checkLFS(ctx context.Context, push Push) error {
	if !c.UsesLFS && !strings.Contains(strings.Join(push.Paths(), "\n"), ".gitattributes") {
		return nil
	}
	paths, err := c.saved().InLFS(ctx, push.Commit, push.Paths())
	if len(paths) > 0 {
		return errs.Refuse(errs.ErrConflict, "nothing was pushed, because Errand cannot upload to Git LFS, which holds %s; leave those files as they were", listPaths(paths))
	}
	return err
}

// Push pushes exactly the prepared commit to the checkout's branch. It replaces commits only if Errand itself has
// pushed them from this checkout. It is safe to repeat.
func (u *Use) Push(ctx context.Context, push Push) error {
	return u.m.withExisting(ctx, u.ID, func(c *checkout) error {
		project, err := c.m.project(c.Project)
		if err != nil {
			return err
		}
		if c.Branch == c.Base || c.Branch == project.Base {
			return errs.Refuse(errs.ErrConflict, "nothing was pushed, because %s is the project's base; send /new for a new branch", c.Branch)
		}
		u.request.Progress(fmt.Sprintf(c.m.phrases().Pushing, c.Branch))
		tip, err := c.checkRemoteBranch(ctx, push.Commit)
		if err != nil {
			return err
		}
		if tip != push.Commit {
			remote, err := c.m.remote(ctx, project)
			if err != nil {
				return err
			}
			if project.IsFolder() {
				if remote.Sandbox, err = c.m.deps.Sandbox.ForStep(project.Repo, "git", nil); err != nil {
					return err
				}
				remote.Sandbox = remote.Sandbox.WithRead(c.saved().Dir, c.m.source(c.Project).Dir)
			}
			ctx, cancel := withNetworkTimeout(ctx)
			defer cancel()
			if err := c.saved().Push(ctx, remote, push.Commit, c.Branch, tip); errors.Is(err, git.ErrCheckedOut) {
				return errs.Refuse(errs.ErrConflict, "nothing was pushed, because %s is checked out in the project's folder; switch to another branch there, and push again", c.Branch)
			} else if err != nil {
				return fmt.Errorf("push %s: %w", c.Branch, err)
			}
		}
		c.Pushed, c.PushedTree = push.Commit, push.tree
		return c.save()
	})
}

// checkRemoteBranch returns the tip of the checkout's branch in the repository. It refuses a commit that lacks what
// others have pushed there.
func (c *checkout) checkRemoteBranch(ctx context.Context, commit string) (tip string, err error) {
	if err := c.m.fetch(ctx, c.Project); err != nil {
		return "", err
	}
	if tip, _, err = c.m.source(c.Project).Branch(ctx, c.Branch); err != nil {
		return "", err
	}
	// After a crash, this may take Errand's own push for somebody else's. That only forbids replacing it.
	if tip == "" || tip != c.Pushed {
		c.Foreign = tip
	}
	shared, err := c.saved().MergeBase(ctx, c.Foreign, commit)
	if err == nil && shared != c.Foreign {
		err = errs.Refuse(errs.ErrConflict, "nothing was pushed, because somebody else has pushed to %s; ask the agent to run `git pull --no-rebase origin %[1]s`, and push again", c.Branch)
	}
	return tip, err
}
