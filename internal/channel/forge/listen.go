package forge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"errand/internal/channel"
)

const (
	// overlap is how far each poll looks back before its position, for changes that become visible late. It must
	// be longer than any forge's lag.
	overlap = 2 * time.Minute
	// minAdvance keeps a short poll interval from causing as many commits.
	minAdvance = 20 * time.Second
)

// A position says how far a list has been read, on the forge's clock. The bookmark holds one for each list.
type position struct {
	// Start is when the bot first read the list. Nothing earlier is answered.
	Start time.Time `json:"start"`
	Read  time.Time `json:"read"`
}

// since returns the time from which changes may still be new.
func (p position) since() time.Time { return later(p.Start, p.Read.Add(-overlap)) }

// A reader is the state of Listen. It outlives each call, so that a reconnection repeats no message.
type reader struct {
	*Channel
	inbox     channel.Inbox
	botLogin  string
	positions map[string]position
	issues    map[ref]*readState
	// builds holds the ids of the builds that the last poll of each repository found.
	builds map[string][]string
	// problems holds each repository's last error, so that it is logged once.
	problems map[string]string
}

// Listen implements channel.Channel. It fails if no repository can be read.
func (c *Channel) Listen(ctx context.Context, inbox channel.Inbox) error {
	r := &c.reader
	err := channel.RetryRateLimited(ctx, c.log, func() (err error) {
		r.botLogin, err = c.api.login(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if err := r.start(inbox); err != nil {
		return err
	}
	inbox.Connected()
	for next := time.After(0); ; {
		select {
		case <-next:
			err = channel.RetryRateLimited(ctx, c.log, func() error { return r.pollAll(ctx) })
			next = time.After(c.poll)
		case <-c.hints.added:
			err = channel.RetryRateLimited(ctx, c.log, func() error { return r.readHinted(ctx) })
		case <-ctx.Done():
			return ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

// start loads the positions. A new repository starts now, and so does one that was taken out and put back.
func (r *reader) start(inbox channel.Inbox) error {
	bookmark, err := inbox.Bookmark()
	if err != nil {
		return fmt.Errorf("read the bookmark: %w", err)
	}
	r.inbox, r.positions, r.builds = inbox, map[string]position{}, map[string][]string{}
	_ = json.Unmarshal([]byte(bookmark), &r.positions) // It is empty at first.
	return r.changePositions(func(next map[string]position) {
		clear(next)
		for _, repo := range r.repos {
			next[repo] = r.positionOf(repo)
			if p, known := r.positions[buildsKey(repo)]; known {
				next[buildsKey(repo)] = p
			}
		}
	})
}

func (r *reader) positionOf(key string) position {
	if p, known := r.positions[key]; known {
		return p
	}
	now := r.client.Now().Add(-channel.ClockTolerance).Truncate(time.Second).UTC()
	return position{Start: now, Read: now}
}

// changePositions applies a change, and stores the bookmark if it differs.
func (r *reader) changePositions(change func(next map[string]position)) error {
	next := maps.Clone(r.positions)
	if change(next); maps.Equal(next, r.positions) {
		return nil
	}
	if err := r.inbox.SetBookmark(channel.EncodeJSON(next)); err != nil {
		return fmt.Errorf("store the bookmark: %w", err)
	}
	r.positions = next
	return nil
}

// advance records that a list has been read up to a time. It is not called for an empty list, so an idle
// repository gets the same conditional request each time, and causes no commit.
func (r *reader) advance(key string, to time.Time) error {
	p := r.positions[key]
	if to.Sub(p.Read) < minAdvance {
		return nil
	}
	p.Read = to.Truncate(time.Second).UTC()
	return r.changePositions(func(next map[string]position) { next[key] = p })
}

// pollAll polls each repository. One that fails does not hold up the others.
func (r *reader) pollAll(ctx context.Context) (err error) {
	failed := 0
	for _, repo := range r.repos {
		problem := r.pollIssues(ctx, repo)
		if problem != nil {
			failed, err = failed+1, fmt.Errorf("read %s: %w", repo, problem)
		} else {
			problem = r.pollBuilds(ctx, repo)
		}
		if channel.RetryAfter(problem) > 0 || ctx.Err() != nil {
			return problem
		}
		r.report(repo, problem)
	}
	if failed < len(r.repos) {
		return nil
	}
	return err
}

func (r *reader) report(repo string, problem error) {
	if problem == nil {
		delete(r.problems, repo)
	} else if r.problems[repo] != problem.Error() {
		r.problems[repo] = problem.Error()
		r.log.Warn("cannot read a repository, and will keep trying", "repo", repo, "error", problem)
	}
}

func (r *reader) pollIssues(ctx context.Context, repo string) error {
	began, since := r.client.Now(), r.positions[repo].since()
	maps.DeleteFunc(r.issues, func(at ref, state *readState) bool { return at.repo == repo && state.readAt.Before(since) })
	issues, err := r.api.changedIssues(ctx, repo, since.Add(-r.lag))
	if err != nil || len(issues) == 0 {
		return err
	}
	slices.SortFunc(issues, func(a, b issue) int { return a.updated.Compare(b.updated) })
	for _, i := range issues {
		if state := r.issues[i.ref]; state != nil && state.readAt.Sub(i.updated) > r.lag {
			continue
		}
		switch problem := r.read(ctx, i); {
		case channel.RetryAfter(problem) > 0:
			return problem
		case err == nil && !errors.Is(problem, errNotFound): // The issue may have been deleted.
			err = problem
		}
	}
	if err != nil {
		return err
	}
	return r.advance(repo, began)
}

// readHinted reads the issues that hooks have named. The next poll makes up for any failure.
func (r *reader) readHinted(ctx context.Context) error {
	for _, at := range r.hints.take() {
		i, err := r.api.issue(ctx, at)
		if err == nil {
			err = r.read(ctx, i)
		}
		if channel.RetryAfter(err) > 0 {
			return err
		} else if err != nil && ctx.Err() == nil {
			r.log.Warn("cannot read an issue that a hook has named", "issue", at, "error", err)
		}
	}
	return nil
}
