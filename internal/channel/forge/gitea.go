package forge

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"errand/internal/channel"
)

// GiteaDefaults returns the default settings of a channel of kind gitea, which is also for Forgejo.
func GiteaDefaults() *Settings { return &Settings{Poll: defaultPoll} }

// NewGitea returns a channel that connects through httpClient. It does no I/O.
func NewGitea(s Settings, httpClient *http.Client, log *slog.Logger) channel.Channel {
	a := &gitea{restAPI{client: newClient("Gitea", s.site().String()+"/api/v1", s, httpClient), pageQuery: "limit=50"}}
	t := restTraits
	t.lag = clockGrain + channel.ClockTolerance
	return newChannel("gitea", s, a, t, a.client, log)
}

type gitea struct{ restAPI }

// comments reads its lists without pages. Gitea then gives all items, while its pages of a timeline do not say
// whether more follow.
func (a *gitea) comments(ctx context.Context, i *issue) (comments []comment, err error) {
	var timeline []struct {
		restComment
		Type     string
		Review   int64 `json:"review_id"`
		Assignee restUser
		Removed  bool `json:"removed_assignee"`
	}
	if err := a.call(ctx, restGet(i.repo, "/issues/%d/timeline", i.number), &timeline); err != nil {
		return nil, err
	}
	summaries, lastEntry := map[int64]restComment{}, i.created
	for _, entry := range timeline {
		lastEntry = later(lastEntry, entry.Updated)
		switch entry.Type {
		case "comment":
			comments = append(comments, entry.comment(plainComment, time.Time{}))
		case "review":
			summaries[entry.Review] = entry.restComment
		case "assignees":
			if c := entry.comment(assignment, time.Time{}); !entry.Removed {
				c.assignees = []string{entry.Assignee.Login}
				comments = append(comments, c)
			}
		}
	}
	// Gitea's API does not say when an issue's text was edited. Any later change could hide such an edit.
	i.edited = editTime(lastEntry, i.updated)
	if i.updated.Sub(i.created) > clockGrain {
		i.mayBeEdited = i.updated.Add(-2 * clockGrain)
	}
	if len(summaries) == 0 {
		return comments, nil
	}
	reviews, err := a.reviews(ctx, i.ref, summaries)
	return append(comments, reviews...), err
}

// reviews returns the submitted reviews and their comments. Only a review's entry in the timeline has the time of submission.
func (a *gitea) reviews(ctx context.Context, r ref, summaries map[int64]restComment) (comments []comment, err error) {
	var reviews []struct {
		ID       int64
		State    string
		Comments int `json:"comments_count"`
	}
	if err := a.call(ctx, restGet(r.repo, "/pulls/%d/reviews", r.number), &reviews); err != nil {
		return nil, err
	}
	for _, found := range reviews {
		summary, isListed := summaries[found.ID]
		if !isListed || found.State == "PENDING" {
			continue
		}
		var onLines []struct {
			restComment
			Path        string
			Hunk        string `json:"diff_hunk"`
			Line        int    `json:"position"`
			RemovedLine int    `json:"original_position"`
		}
		if found.Comments > 0 {
			if err := a.call(ctx, restGet(r.repo, "/pulls/%d/reviews/%d/comments", r.number, found.ID), &onLines); err != nil {
				return nil, err
			}
		}
		for _, l := range onLines {
			c := l.comment(reviewComment, summary.Created)
			c.lines = channel.Lines{Path: l.Path, Line: cmp.Or(l.Line, l.RemovedLine), Text: l.Hunk}
			comments = append(comments, c)
		}
		comments = append(comments, summary.comment(review, time.Time{}))
	}
	return comments, nil
}

// complete has nothing to add, because Gitea's API does not say who has edited a text.
func (*gitea) complete(context.Context, *page, *comment) error { return nil }

func (a *gitea) react(ctx context.Context, r ref, id commentID) error {
	if id.kind == opening || id.kind == assignment {
		return a.reactAt(ctx, r.repo, "/issues/%d", int64(r.number))
	}
	return a.reactAt(ctx, r.repo, "/issues/comments/%d", id.number)
}

func (a *gitea) openPulls(ctx context.Context, repo, _ string) ([]channel.Pull, error) {
	return a.listPulls(ctx, repo, "")
}

// buildEvents finds nothing, because Gitea shows a repository's builds only to its owner.
func (*gitea) buildEvents(context.Context, string, time.Time) ([]event, error) { return nil, nil }
