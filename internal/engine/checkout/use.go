package checkout

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/host/git"
	"errand/internal/text/markdown"
)

// A Request asks for a checkout, for one step.
type Request struct {
	// Key says whose checkout it is.
	Key, Project string
	Step         domain.StepID
	Person       identity.Person
	// Issue is the address of the chat that the work is about, which may be a pull request. Base replaces the project's
	// base. Both may be empty.
	Issue, Base string
	// Reviewed, if set, is the State of a Review. An undo or a push is then refused in any other state.
	Reviewed string
	// Progress is told of slow work, in the person's language.
	Progress func(text string)
	// Release ends the processes that idle in the checkout. It is called before the folder is made again.
	Release func()
}

// A Use is one step's use of a checkout. Steps that run at the same time may share a checkout. A change then counts
// for the step that ends first. A Use is safe for concurrent use until End or Leave.
type Use struct {
	ID, Project, Dir, Branch string
	// IsNew means that the checkout was made for this step.
	IsNew bool
	// Spare is the name that PrepareSpare returned, if the checkout was made from a spare.
	Spare string
	// Notes are for the person, and Notices for the agent.
	Notes, Notices []string
	// HasForge means that the project has a forge, and IsOnForge that the work is about one of its chats. IsForPull and
	// IsForFork mean that this is an open pull request, and one from a fork.
	HasForge, IsOnForge, IsForPull, IsForFork bool

	m       *Manager
	request Request
}

// Begin makes the checkout if necessary, and notes its state. The caller must call End or Leave.
func (m *Manager) Begin(ctx context.Context, request Request) (*Use, error) {
	project, err := m.project(request.Project)
	if err != nil {
		return nil, err
	}
	u := &Use{ID: ID(request.Key, request.Project), Project: request.Project, m: m, request: request}
	u.HasForge, u.IsOnForge = project.Forge != "", issueChat(project, request.Issue) != ""
	err = m.with(ctx, u.ID, func(c *checkout) error {
		c.progress, c.request = request.Progress, request
		// A run keeps the state that it began with.
		if c.Pull.Tip != "" && u.IsOnForge && c.LastRun != request.Step.Run && m.locks.users(c.ID) == 0 {
			if err := c.followPull(ctx); err != nil {
				return err
			}
		}
		name, author := m.author(ctx, request.Person)
		c.Project, c.Person, c.LastRun, c.Used = request.Project, cmp.Or(c.Person, name), request.Step.Run, time.Now()
		// After a restart, what is found is the step's own work.
		mayHaveEdits := c.isHere() && m.locks.users(c.ID) == 0 && c.Working != request.Step
		u.IsNew = !c.exists()
		if err := c.prepare(ctx, author, request.Release); err != nil {
			return err
		}
		if mayHaveEdits {
			// This must not stop the step, which may be what repairs the checkout. End reports the error.
			_, _ = c.record(ctx, c.Working)
		}
		c.Working = request.Step
		if err := errors.Join(c.workTree().SetAuthor(author), os.Chtimes(c.marker(), time.Time{}, c.Used), c.save()); err != nil {
			return err
		}
		m.locks.addUsers(c.ID, 1)
		u.IsForPull, u.IsForFork = c.Pull.Tip != "", c.Pull.FromFork
		u.Dir, u.Branch, u.Notes, u.Notices = c.dir(), c.Branch, c.notes, c.Notices
		if c.Folder != c.ID {
			u.Spare = c.Folder
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return u, nil
}

// prepare makes sure that the checkout's files are here, and finishes an interrupted undo.
func (c *checkout) prepare(ctx context.Context, author git.Author, release func()) error {
	if !c.exists() {
		return c.create(ctx, author)
	}
	if c.isHere() {
		// If the agent has damaged its repository, only a new folder can take the undo.
		if err := c.finishUndo(ctx); err == nil || ctx.Err() != nil || c.m.locks.users(c.ID) > 1 {
			return err
		}
	}
	release()
	if err := c.recreate(ctx, author); err != nil {
		return err
	}
	return c.finishUndo(ctx)
}

// A Result is what a step has changed.
type Result struct {
	git.Diff
	Notes []string
	// IsUnpushed means that the checkout now has work that its repository lacks.
	IsUnpushed bool
}

// End records what the step has changed, with up to maxPatch bytes of the patch. wasTold means that an agent has had
// the Notices.
func (u *Use) End(ctx context.Context, maxPatch int, wasTold bool) (result Result, err error) {
	defer u.Leave()
	err = u.m.withExisting(ctx, u.ID, func(c *checkout) error {
		if !c.isHere() {
			return errMoved
		}
		leftOut, err := c.record(ctx, u.request.Step)
		if err != nil {
			return err
		}
		if c.Used = time.Now(); u.m.locks.users(c.ID) == 1 {
			c.Working = domain.StepID{}
		}
		if wasTold {
			c.Notices = slices.DeleteFunc(c.Notices, func(notice string) bool { return slices.Contains(u.Notices, notice) })
		}
		if err := c.save(); err != nil {
			return err
		}
		if last := len(c.Changes) - 1; last >= 0 && c.Changes[last].By == u.request.Step {
			result.Diff, err = c.saved().Diff(ctx, c.Changes[last].Before.Tree, c.Changes[last].After.Tree, maxPatch)
		}
		if result.IsUnpushed = c.HasUnpushedWork(); leftOut != "" {
			result.Notes = []string{u.m.phrases().LeftOut + "\n" + markdown.CodeBlock(leftOut)}
		}
		return err
	})
	return result, err
}

var errMoved = errors.New("the checkout's folder is gone, or another node has taken it over; the next message brings it back")

// Leave ends the use, and leaves the step's changes for the next use to record.
func (u *Use) Leave() { u.m.locks.addUsers(u.ID, -1) }

// with locks the checkout, and records the step's changes so far before it calls use.
func (u *Use) with(ctx context.Context, use func(*checkout) error) error {
	return u.m.withExisting(ctx, u.ID, func(c *checkout) error {
		if !c.isHere() {
			return errMoved
		}
		if err := c.sync(ctx); err != nil {
			return err
		}
		c.progress = u.request.Progress
		return use(c)
	})
}

// author returns what a person is called, and the author of their commits.
func (m *Manager) author(ctx context.Context, id identity.Person) (name string, author git.Author) {
	if id.Owner {
		if m.owner.Load() == nil {
			own := git.UserIdentity(ctx, m.deps.Procs)
			m.owner.Store(&git.Author{Name: cmp.Or(own.Name, "Errand"), Email: cmp.Or(own.Email, "errand@localhost")})
		}
		return id.String(), *m.owner.Load()
	}
	person, _ := m.deps.Find(id)
	name = cmp.Or(person.Name, id.Name, id.Channel+"-"+id.Sender)
	return name, git.Author{Name: cmp.Or(person.FullName, name), Email: cmp.Or(person.Email, name+"@errand.invalid")}
}
