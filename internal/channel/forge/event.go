package forge

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
)

// An eventAPI gives a forge's events. Those that polling finds have the main fields of the hook's payload.
type eventAPI interface {
	// parseEvent reads a hook's payload. name is from the header, and a forge may have it in the payload instead.
	parseEvent(name string, payload []byte) (event, error)
	// openedEvent returns the event for a new issue or pull request.
	openedEvent(ctx context.Context, i issue) (event, error)
	// buildEvents returns the events for the builds that have ended since a time.
	buildEvents(ctx context.Context, repo string, since time.Time) ([]event, error)
}

type event struct {
	name, repo string
	payload    []byte
	// id is set for the events that polling can find too.
	id string
	// issue is what the event is about, if anything. sender is set if a stranger can cause the event.
	issue  ref
	sender string
	// authors wrote the texts in the payload.
	authors []string
	// isComment marks the events that the bot's own answers cause.
	isComment bool
}

// decodePayload skips a field that has another type, as it may in an event that Errand does not know.
func decodePayload(payload []byte, into any) error {
	err := json.Unmarshal(payload, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return nil
	}
	return err
}

func (e event) export() channel.Event {
	out := channel.Event{ID: e.repo + " " + e.name + " " + e.id, Name: e.name, Payload: e.payload, Repository: e.repo, Sender: e.sender, Authors: e.authors}
	if e.id == "" { // The id of a delivery is no key, because the signature does not cover it.
		out.ID += fmt.Sprintf("%.16x", sha256.Sum256(e.payload))
	}
	if e.issue.number > 0 {
		out.Chat = e.issue.String()
	}
	return out
}

// ParseEvent implements channel.EventSource.
func (c *Channel) ParseEvent(name string, payload []byte) (channel.Event, error) {
	e, err := c.api.parseEvent(name, payload)
	return e.export(), err
}

type noEvents struct{}

func (noEvents) Wants(string) bool                                 { return false }
func (noEvents) ReceiveEvent(context.Context, channel.Event) error { return nil }

// SetEventReceiver implements channel.EventSource.
func (c *Channel) SetEventReceiver(receiver channel.EventReceiver) { c.events = receiver }

// pass hands an event to the receiver. It drops the bot's own comments, which could otherwise start a loop.
func (c *Channel) pass(ctx context.Context, e event) error {
	if !slices.Contains(c.repos, e.repo) {
		return nil
	}
	out := e.export()
	if e.sender != "" {
		login, err := c.api.login(ctx)
		switch isOwn := strings.EqualFold(e.sender, login); {
		case err != nil || isOwn && e.isComment:
			return err
		case isOwn:
			out.Sender = ""
		}
	}
	return c.events.ReceiveEvent(ctx, out)
}

// announce passes on the event for a new issue or pull request.
func (r *reader) announce(ctx context.Context, i issue) error {
	if i.isPull && !r.events.Wants(r.pullEvent) || !i.isPull && !r.events.Wants(r.issueEvent) {
		return nil
	}
	e, err := r.api.openedEvent(ctx, i)
	if err != nil {
		return err
	}
	return r.pass(ctx, e)
}

func buildsKey(repo string) string { return repo + " builds" }

// pollBuilds passes on the builds that have ended, starting from when they were first wanted.
func (r *reader) pollBuilds(ctx context.Context, repo string) error {
	key, began := buildsKey(repo), r.client.Now()
	if r.buildEvent == "" || !r.events.Wants(r.buildEvent) {
		return r.changePositions(func(next map[string]position) { delete(next, key) })
	}
	if err := r.changePositions(func(next map[string]position) { next[key] = r.positionOf(key) }); err != nil {
		return err
	}
	events, err := r.api.buildEvents(ctx, repo, r.positions[key].since())
	if err != nil {
		return fmt.Errorf("list the builds: %w", err)
	} else if len(events) == 0 {
		return nil
	}
	var ids []string
	for _, e := range slices.Backward(events) {
		if ids = append(ids, e.id); slices.Contains(r.builds[repo], e.id) {
			continue
		}
		if err := r.pass(ctx, e); err != nil {
			return err
		}
	}
	r.builds[repo] = ids
	return r.advance(key, began)
}
