package checkout

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/host/git"
)

// ErrNoForge means that a project cannot have pull requests.
var ErrNoForge = errs.Refuse(errs.ErrInvalid, "the project has no forge; in errand.yaml, set its key forge to a channel of kind github, gitlab or gitea")

var errForkPush = errs.Refuse(errs.ErrConflict, "nothing was pushed, because this pull request is from a fork; its author must make the change")

// forge returns the channel of a project's forge.
func (m *Manager) forge(project *config.Project) (channel.Forge, error) {
	if project.Forge != "" {
		if forge := m.deps.Forge(project.Forge); forge != nil {
			return forge, nil
		}
	}
	return nil, ErrNoForge
}

// remote returns where a project is fetched from and pushed to. A forge's token goes only to that forge.
func (m *Manager) remote(ctx context.Context, project *config.Project) (remote git.Remote, err error) {
	if project.Forge == "" {
		return git.Remote{URL: project.Repo}, nil
	}
	forge, err := m.forge(project)
	if err == nil {
		remote.URL, remote.User, remote.Password, err = forge.GitRemote(ctx, project.ForgeRepo)
	}
	return remote, err
}

// issueChat returns the chat of an address, if that is on the project's forge.
func issueChat(project *config.Project, address string) string {
	if chat, isOnForge := strings.CutPrefix(address, project.Forge+"/"); isOnForge && project.Forge != "" {
		return chat
	}
	return ""
}

// PreparePull is like PreparePush, for a push that OpenPull will follow. title is also the commit's message.
func (u *Use) PreparePull(ctx context.Context, title string, maxPatch int) (Push, error) {
	project, err := u.m.project(u.Project)
	if err == nil {
		_, err = u.m.forge(project)
	}
	if err == nil {
		err = u.m.fetch(ctx, u.Project) // The base may have the change by now.
	}
	if err != nil {
		return Push{}, err
	}
	push, err := u.PreparePush(ctx, title, maxPatch)
	switch {
	case err != nil:
	case len(push.Files) == 0:
		err = ErrNothingToPush
	case push.Base == "":
		err = errs.Refuse(errs.ErrConflict, "the repository has no branch to merge into; send /push, and make that branch the default")
	}
	return push, err
}

// OpenPull opens a pull request for a branch that has been pushed, unless one is open. It is safe to repeat.
func (u *Use) OpenPull(ctx context.Context, push Push, title string) (channel.Pull, error) {
	project, err := u.m.project(u.Project)
	if err != nil {
		return channel.Pull{}, err
	}
	forge, err := u.m.forge(project)
	if err != nil {
		return channel.Pull{}, err
	}
	_, author := u.m.author(ctx, u.request.Person)
	pull, err := forge.Propose(ctx, channel.Proposal{
		Repository: project.ForgeRepo, Branch: push.Branch, Base: push.Base, Title: strings.TrimSpace(title), DefaultTitle: push.subject,
		Issue: issueChat(project, u.request.Issue), Asker: u.m.senderOn(project.Forge, u.request.Person), AskerName: author.Name,
	})
	if err != nil {
		return pull, fmt.Errorf("%s is pushed, but its pull request could not be opened: %w", push.Branch, err)
	}
	return pull, nil
}

// senderOn returns a person's id on a channel, or "".
func (m *Manager) senderOn(channelName string, id identity.Person) (sender string) {
	if id.Channel == channelName {
		return id.Sender
	}
	person, _ := m.deps.Find(id)
	for _, text := range person.IDs {
		if other := identity.ParsePerson(text); other.Channel == channelName {
			sender = cmp.Or(sender, other.Sender)
		}
	}
	return sender
}
