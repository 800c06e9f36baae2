// Package forge is the adapter for GitHub, GitLab and Gitea. An issue or a pull request is a chat.
//
// Messages are always read from the forge's API. Polling finds the issues that have changed, and a hook only
// makes the adapter read one issue sooner. So a comment is the same message by both ways, and none is lost with a hook.
//
// Each forge implements the api interface, and the other files work for all three.
package forge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
)

const (
	// maxComment is GitHub's limit in characters, and the lowest of the three.
	maxComment = 65536
	// markerTTL is longer than delivery ever retries. A marker lasts as long as its comment.
	markerTTL = 30 * 24 * time.Hour
)

// An api translates the requests of one forge.
type api interface {
	// login returns the bot's own login.
	login(ctx context.Context) (string, error)
	// canPush fails if the bot cannot read the repository.
	canPush(ctx context.Context, repo string) (bool, error)
	// emptyWrites returns requests that create nothing, because they lack required fields. The forge refuses them
	// as forbidden only if the token lacks a right that the bot needs.
	emptyWrites(repo string) []request

	// changedIssues lists the issues and pull requests that have changed since a time.
	changedIssues(ctx context.Context, repo string, since time.Time) ([]issue, error)
	issue(ctx context.Context, r ref) (issue, error)
	// comments lists all published comments and assignments, in any order. It also sets what they show of i's edits.
	comments(ctx context.Context, i *issue) ([]comment, error)
	// complete fills in the details that cost another request, for a comment that mentions the bot.
	complete(ctx context.Context, p *page, c *comment) error
	// post adds a comment, as a reply if thread is set.
	post(ctx context.Context, r ref, thread, body string) error
	// react marks a comment as seen. For some kinds of comment, it marks the issue.
	react(ctx context.Context, r ref, id commentID) error

	pullAPI
	eventAPI
}

// traits are the differences between forges that are only data.
type traits struct {
	// pullName is what the forge calls a pull request, and pullSign is what stands before its number.
	pullName, pullSign string
	// lag is how long after an issue's last change a new comment may fail to count as another change.
	lag time.Duration
	// tokenHeader holds a hook's secret in clear, on a forge that may not sign.
	tokenHeader string
	// issueEvent, pullEvent and buildEvent name the events that polling can find.
	issueEvent, pullEvent, buildEvent string
}

// A Channel is one bot on one forge. It implements channel.Channel, Prober, Acknowledger, EventSource and Forge.
type Channel struct {
	traits
	api           api
	client        *client
	account, site string
	// repos are in lower case, as in the names of chats.
	repos  []string
	poll   time.Duration
	secret string
	log    *slog.Logger

	events channel.EventReceiver
	hints  hints
	reader reader
}

func newChannel(kind string, s Settings, a api, t traits, client *client, log *slog.Logger) channel.Channel {
	c := &Channel{traits: t, api: a, client: client, site: s.site().String(), poll: s.Poll, secret: string(s.Secret), log: log, events: noEvents{}}
	c.account = kind + ":" + strings.ToLower(s.site().Host)
	if s.Account != "" {
		c.account += ":" + s.Account
	}
	for _, repo := range s.Repos {
		c.repos = append(c.repos, strings.ToLower(repo))
	}
	c.hints.added, c.reader = make(chan struct{}, 1), reader{Channel: c, issues: map[ref]*readState{}, problems: map[string]string{}}
	if c.secret != "" {
		return hookedChannel{c}
	}
	return c
}

// Account implements channel.Channel.
func (c *Channel) Account() string { return c.account }

// Limits implements channel.Channel. The rates are a little below GitHub's, and leave room for reactions.
func (c *Channel) Limits() channel.Limits {
	return channel.Limits{
		MaxSize: maxComment, Size: size, KeyTTL: markerTTL, KeyedFiles: true, Public: true,
		Rates: []channel.Rate{{Count: 40, Per: time.Minute, Scope: channel.PerAccount}, {Count: 250, Per: time.Hour, Scope: channel.PerAccount}},
	}
}

// Probe implements channel.Prober. It reads each repository as a poll does.
func (c *Channel) Probe(ctx context.Context) (confirmed string, err error) {
	login, err := c.api.login(ctx)
	if err != nil {
		return "", err
	}
	var rights []string
	for _, repo := range c.repos {
		canPush, problem := c.api.canPush(ctx, repo)
		if problem == nil {
			_, problem = c.api.changedIssues(ctx, repo, c.client.Now())
		}
		switch {
		case problem != nil:
			err = errors.Join(err, fmt.Errorf("%s cannot read the issues of %s: %w", login, repo, problem))
		case canPush:
			err = errors.Join(err, c.probeWrites(ctx, repo))
			rights = append(rights, "can read and push to "+repo)
		default:
			rights = append(rights, "can read "+repo+", but needs write access to push or be assigned there")
		}
	}
	return "the bot is @" + mentionName(login) + "; it " + strings.Join(rights, "; it "), err
}

// probeWrites finds a token that may do less than its account.
func (c *Channel) probeWrites(ctx context.Context, repo string) error {
	for _, r := range c.api.emptyWrites(repo) {
		if err := c.client.call(ctx, r, nil); errors.Is(err, errForbidden) {
			return fmt.Errorf("the token cannot write to %s: %w", r.path, err)
		}
	}
	return nil
}

// parseChat returns the issue that a chat's name stands for. Its error is a Refusal.
func (c *Channel) parseChat(chat string) (ref, error) {
	r, ok := parseRef(chat)
	switch {
	case !ok || r.sign != "#" && r.sign != c.pullSign:
		return r, channel.Refuse(channel.Rejected, fmt.Errorf("%q is no issue or %s; write it as OWNER/REPO#NUMBER", chat, c.pullName))
	case !slices.Contains(c.repos, r.repo):
		return r, channel.Refuse(channel.Rejected, fmt.Errorf("%s is not among the channel's repos", r.repo))
	}
	return r, nil
}
