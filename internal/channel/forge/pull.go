package forge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"errand/internal/channel"
	"errand/internal/text/markdown"
	"errand/internal/text/redact"
)

// maxTitle is below every forge's limit, in characters.
const maxTitle = 200

// A pullAPI reads and writes pull requests.
type pullAPI interface {
	pull(ctx context.Context, r ref) (channel.Pull, error)
	// openPulls lists the repository's open pull requests. It may leave out those of other branches.
	openPulls(ctx context.Context, repo, branch string) ([]channel.Pull, error)
	createPull(ctx context.Context, p channel.Proposal, body string) (channel.Pull, error)
	renamePull(ctx context.Context, r ref, title string) error
}

// GitRemote implements channel.Forge. With a token as the password, every forge takes any user's name.
func (c *Channel) GitRemote(ctx context.Context, repository string) (url, user, password string, err error) {
	password, err = c.client.token(ctx, repository)
	return c.site + "/" + repository + ".git", "x-access-token", password, err
}

// Pull implements channel.Forge.
func (c *Channel) Pull(ctx context.Context, repository, chat string) (*channel.Pull, error) {
	at, err := c.parseChat(chat)
	if err != nil || at.repo != repository {
		return nil, err
	}
	if i, err := c.api.issue(ctx, at); err != nil || !i.isPull {
		return nil, err
	}
	pull, err := c.api.pull(ctx, at)
	return &pull, err
}

// Propose implements channel.Forge. Every forge refuses a second open pull request for the same branches, so
// a repeat finds the first.
func (c *Channel) Propose(ctx context.Context, p channel.Proposal) (channel.Pull, error) {
	pull, err := c.findPull(ctx, p)
	if err != nil || pull.Open {
		if at, _ := parseRef(pull.Chat); err == nil && p.Title != "" {
			err = c.api.renamePull(ctx, at, renderTitle(p.Title))
		}
		return pull, err
	}

	body := marker("pull") + "\n\n"
	if at, err := c.parseChat(p.Issue); err == nil {
		i, err := c.api.issue(ctx, at)
		if err != nil {
			return pull, err
		}
		if i.repo == p.Repository && !i.isConfidential { // Otherwise, the pull request may have more readers than the issue.
			p.DefaultTitle = cmp.Or(markdown.VisibleText(i.title), p.DefaultTitle)
		}
		body += issueLink(i, p.Repository) + "\n\n"
	}
	if p.Asker != "" {
		body += "Asked for by @" + p.Asker + "."
	} else {
		body += "Asked for by " + markdown.InlineCode(p.AskerName) + "."
	}
	p.Title = renderTitle(cmp.Or(p.Title, p.DefaultTitle, p.Branch))
	if pull, err = c.api.createPull(ctx, p, body); err != nil {
		if raced, _ := c.findPull(ctx, p); raced.Open { // The first error is the one to report.
			return raced, nil
		}
	}
	return pull, err
}

// findPull returns the zero Pull if the branch has no open one.
func (c *Channel) findPull(ctx context.Context, p channel.Proposal) (channel.Pull, error) {
	pulls, err := c.api.openPulls(ctx, p.Repository, p.Branch)
	if i := slices.IndexFunc(pulls, func(pull channel.Pull) bool { return pull.Branch == p.Branch && !pull.FromFork }); i >= 0 {
		return pulls[i], nil
	}
	return channel.Pull{}, err
}

// issueLink returns the line that makes a merge close the issue.
func issueLink(i issue, repo string) string {
	link := strings.TrimPrefix(i.String(), repo+i.sign)
	if link != i.String() {
		link = i.sign + link
	}
	if i.isPull {
		return "Follows " + link + "."
	}
	return "Closes " + link + "."
}

func renderTitle(title string) string { return breakMentions(redact.Excerpt(title, maxTitle)) }
