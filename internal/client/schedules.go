package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// A ScheduleRequest defines a schedule with the same keys as errand.yaml. Durations are text, such as 90s or
// 2h.
type ScheduleRequest struct {
	Name  string `json:"name"`
	Cron  string `json:"cron,omitempty"`
	Every string `json:"every,omitempty"`
	At    string `json:"at,omitempty"`
	Zone  string `json:"zone,omitempty"`

	Agent   string            `json:"agent,omitempty"`
	Prompt  string            `json:"prompt,omitempty"`
	Flow    string            `json:"flow,omitempty"`
	Input   map[string]string `json:"input,omitempty" doc:"Values as typed, converted by the flow's input schema."`
	To      string            `json:"to,omitempty" doc:"CHANNEL/CHAT."`
	Project string            `json:"project,omitempty" doc:"What the prompt works on."`

	Missed      string   `json:"missed,omitempty" enum:"once,skip,all"`
	Grace       string   `json:"grace,omitempty"`
	Overlap     string   `json:"overlap,omitempty" enum:"skip,queue,allow"`
	Session     string   `json:"session,omitempty" enum:"fresh,keep"`
	OnlyIf      []string `json:"only_if,omitempty" doc:"A program and its arguments."`
	IdleTimeout string   `json:"idle_timeout,omitempty"`
	MaySchedule bool     `json:"may_schedule,omitempty" doc:"Let its agent's tools add schedules."`
}

// A ScheduleEdit is a ScheduleRequest that needs no name.
type ScheduleEdit struct {
	Name     string `json:"name,omitempty" doc:"It cannot be changed."`
	Revision string `json:"revision,omitempty" doc:"That of the schedule as you read it. If it has been edited since, the answer is 409."`
	ScheduleRequest
}

// A Schedule is a schedule's definition and its current state.
type Schedule struct {
	ScheduleRequest
	Stored bool        `json:"stored" doc:"False for one in errand.yaml."`
	Owner  string      `json:"owner" doc:"CHANNEL/SENDER, or owner."`
	Status string      `json:"status" enum:"active,paused,done"`
	Reason string      `json:"reason,omitempty" doc:"Why it is paused."`
	Next   []time.Time `json:"next" nullable:"false" doc:"Its next times, in its zone."`
	Last   *Tick       `json:"last,omitempty"`

	Revision string `json:"revision,omitempty" doc:"It changes with each edit. Absent for one in errand.yaml."`

	FromChat     bool `json:"from_chat,omitempty" doc:"It was made in the chat that it reports to, so its to cannot be changed."`
	PausedItself bool `json:"paused_itself,omitempty" doc:"Errand paused it, and no person has paused or resumed it since."`
}

// A Tick is one time at which a schedule was due, with the outcome.
type Tick struct {
	At      time.Time `json:"at" doc:"In the schedule's zone."`
	Outcome string    `json:"outcome" enum:"missed,skipped,refused,silent,queued,running,waiting,succeeded,failed,cancelled,interrupted"`
	Run     string    `json:"run,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Manual  bool      `json:"manual,omitempty" doc:"A person asked for it."`
	Count   int       `json:"count" doc:"Above 1 where it stands for that many missed times, up to this one."`
}

func schedulePath(name, rest string) string { return "/api/schedules/" + url.PathEscape(name) + rest }

// Schedules yields all schedules, ordered by name.
func (c *Client) Schedules(ctx context.Context) iter.Seq2[Schedule, error] {
	return listAll[Schedule](ctx, c, "/api/schedules")
}

// Schedule returns one schedule.
func (c *Client) Schedule(ctx context.Context, name string) (Schedule, error) {
	return call[Schedule](ctx, c, http.MethodGet, schedulePath(name, ""), nil)
}

// AddSchedule stores a schedule.
func (c *Client) AddSchedule(ctx context.Context, request ScheduleRequest) (Schedule, error) {
	return call[Schedule](ctx, c, http.MethodPost, "/api/schedules", request)
}

// EditSchedule replaces the definition of a stored schedule.
func (c *Client) EditSchedule(ctx context.Context, name string, edit ScheduleEdit) (Schedule, error) {
	return call[Schedule](ctx, c, http.MethodPut, schedulePath(name, ""), edit)
}

// PauseSchedule stops a schedule from starting runs.
func (c *Client) PauseSchedule(ctx context.Context, name string) (Schedule, error) {
	return call[Schedule](ctx, c, http.MethodPost, schedulePath(name, "/pause"), nil)
}

// ResumeSchedule restarts a paused schedule from the current time.
func (c *Client) ResumeSchedule(ctx context.Context, name string) (Schedule, error) {
	return call[Schedule](ctx, c, http.MethodPost, schedulePath(name, "/resume"), nil)
}

// RunSchedule starts a schedule's run now.
func (c *Client) RunSchedule(ctx context.Context, name string) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, schedulePath(name, "/run"), nil)
}

// RemoveSchedule removes a stored schedule.
func (c *Client) RemoveSchedule(ctx context.Context, name string) error {
	return callDelete(ctx, c, schedulePath(name, ""))
}

// Ticks returns a page of a schedule's history, newest first.
func (c *Client) Ticks(ctx context.Context, name, cursor string, limit int) (Page[Tick], error) {
	return getPage[Tick](ctx, c, schedulePath(name, "/ticks"), url.Values{}, cursor, limit)
}
