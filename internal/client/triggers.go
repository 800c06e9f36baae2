package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// A Trigger is an entry under triggers in errand.yaml.
type Trigger struct {
	Name   string   `json:"name"`
	From   string   `json:"from,omitempty" doc:"The channel whose events count. Without it, the trigger takes POSTs."`
	Events []string `json:"events,omitempty"`
	Agent  string   `json:"agent,omitempty"`
	Flow   string   `json:"flow,omitempty"`
	Last   *Firing  `json:"last,omitempty"`
}

// A Firing is an event that a trigger has had, with the outcome.
type Firing struct {
	At      time.Time `json:"at,omitzero"`
	Event   string    `json:"event"`
	Outcome string    `json:"outcome" enum:"started,skipped,repeated,limited,failed"`
	Run     string    `json:"run,omitempty"`
	Reason  string    `json:"reason,omitempty"`
}

// A TriggerTest is a payload to try on a trigger.
type TriggerTest struct {
	Event   string `json:"event,omitempty" doc:"The event's name. The default is the trigger's first."`
	Payload string `json:"payload" doc:"The text of the event's JSON."`
}

// A TriggerPlan is what a trigger would do with a payload.
type TriggerPlan struct {
	Firing
	Agent  string          `json:"agent,omitempty"`
	Prompt string          `json:"prompt,omitempty"`
	Flow   string          `json:"flow,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
	To     string          `json:"to,omitempty"`
	Person string          `json:"person,omitempty"`
}

func triggerPath(name, rest string) string { return "/api/triggers/" + url.PathEscape(name) + rest }

// Triggers yields all triggers, ordered by name.
func (c *Client) Triggers(ctx context.Context) iter.Seq2[Trigger, error] {
	return listAll[Trigger](ctx, c, "/api/triggers")
}

// Firings returns a page of a trigger's history, newest first.
func (c *Client) Firings(ctx context.Context, name, cursor string, limit int) (Page[Firing], error) {
	return getPage[Firing](ctx, c, triggerPath(name, "/history"), url.Values{}, cursor, limit)
}

// TestTrigger returns what a trigger would do with a payload. It starts nothing.
func (c *Client) TestTrigger(ctx context.Context, name string, test TriggerTest) (TriggerPlan, error) {
	return call[TriggerPlan](ctx, c, http.MethodPost, triggerPath(name, "/test"), test)
}
