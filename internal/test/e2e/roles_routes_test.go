package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"errand/internal/client"
)

// A routeCase is a request for a route, and the statuses that a viewer, another member, the member whose things
// it names, and an owner must get. Nobody gets 401. {KIND} in id or body stands for a real thing: see newThing.
type routeCase struct {
	id, body string
	statuses [4]int
}

const (
	sampleDraft = `{"file": "sample.yaml", "source": "steps: [{id: a, set: 1}]"}`
	stopRoute   = "POST /api/stop"
)

func forEveryone(status int) [4]int { return [4]int{status, status, status, status} }
func forMembers(status int) [4]int  { return [4]int{403, status, status, status} }
func forOwners(status int) [4]int   { return [4]int{403, 403, 403, status} }

var (
	readRun     = [4]int{200, 404, 200, 200}
	useSchedule = [4]int{404, 404, 200, 200}
)

// routeCases follows the manual, not the server's own table of rules.
var routeCases = map[string]routeCase{
	"GET /healthz":     {statuses: forEveryone(200)},
	"GET /api/status":  {statuses: forEveryone(200)},
	"GET /api/me":      {statuses: forEveryone(200)},
	"GET /api/usage":   {statuses: forEveryone(200)},
	"GET /api/budgets": {statuses: forEveryone(200)},

	"GET /api/runs/{id}/files/{number}": {"{filed}", "", readRun},

	"POST /api/runs":                {"", `{"agent": "model", "prompt": "hi"}`, forMembers(201)},
	"GET /api/runs":                 {statuses: forEveryone(200)},
	"GET /api/runs/{id}":            {"{run}", "", readRun},
	"GET /api/runs/{id}/flow":       {"{run}", "", readRun},
	"GET /api/runs/{id}/steps":      {"{run}", "", readRun},
	"GET /api/runs/{id}/trace":      {"{run}", "", readRun},
	"GET /api/runs/{id}/events":     {"{run}", "", readRun},
	"GET /api/runs/{id}/deliveries": {"{run}", "", readRun},
	"GET /api/runs/{id}/diff":       {"{run}", "", readRun},
	"GET /api/runs/{id}/changes":    {"{run}", "", readRun},
	"POST /api/runs/{id}/open":      {"{run}", "", forOwners(404)}, // The run has no checkout.
	"GET /api/checkouts":            {statuses: forOwners(200)},
	"POST /api/checkouts/prune":     {statuses: forOwners(200)},
	"POST /api/runs/{id}/cancel":    {"{run}", "{}", [4]int{403, 404, 200, 200}},
	"POST /api/runs/{id}/again":     {"{run}", "", [4]int{403, 404, 201, 201}},
	"POST /api/runs/{id}/resolve":   {"{run}", `{"action": "skip"}`, [4]int{403, 404, 409, 409}}, // The run is not interrupted.
	"GET /api/questions":            {statuses: forEveryone(200)},
	"GET /api/questions/{id}":       {"{run}-1", "", readRun},
	"POST /api/questions/{id}":      {"{run}-1", `{"answer": "yes"}`, [4]int{403, 404, 200, 200}},

	"GET /api/commands":                     {statuses: forEveryone(200)},
	"GET /api/conversations":                {statuses: forEveryone(200)},
	"GET /api/conversations/{id}":           {"main", "", forMembers(200)},
	"GET /api/conversations/{id}/runs":      {"main", "", forMembers(200)},
	"GET /api/conversations/{id}/changes":   {"main", "", forMembers(200)},
	"POST /api/conversations/{id}/messages": {"main", `{"text": "/status"}`, forMembers(200)},
	"POST /api/files":                       {"", "content", forMembers(201)},

	"GET /api/settings":                      {statuses: forOwners(200)},
	"PATCH /api/settings/{section}/{id}":     {"ann", `{"revision": "old", "values": {}}`, forOwners(409)},
	"DELETE /api/settings/{section}/{id}":    {"ann?revision=old", "", forOwners(409)},
	"POST /api/settings/{section}/{id}/test": {"ann", `{"values": {}}`, forOwners(200)},

	"GET /api/triggers":              {statuses: forOwners(200)},
	"GET /api/triggers/{id}/history": {"alert", "", forOwners(200)},
	"POST /api/triggers/{id}/test":   {"alert", `{"payload": "{}"}`, forOwners(200)},

	"GET /api/schedules":              {statuses: forEveryone(200)},
	"POST /api/schedules":             {"", `{"name": "{name}", "every": "9h", "agent": "model", "prompt": "hi"}`, forMembers(201)},
	"GET /api/schedules/{id}":         {"{schedule}", "", useSchedule},
	"PUT /api/schedules/{id}":         {"{schedule}", `{"every": "8h", "agent": "model", "prompt": "changed"}`, useSchedule},
	"GET /api/schedules/{id}/ticks":   {"{schedule}", "", useSchedule},
	"POST /api/schedules/{id}/pause":  {"{schedule}", "", useSchedule},
	"POST /api/schedules/{id}/resume": {"{schedule}", "", useSchedule},
	"POST /api/schedules/{id}/run":    {"{schedule}", "", [4]int{404, 404, 201, 201}},
	"DELETE /api/schedules/{id}":      {"{schedule}", "", [4]int{404, 404, 204, 204}},

	"GET /api/flows":               {statuses: forEveryone(200)},
	"GET /api/flows/{id}":          {"gate", "", [4]int{404, 200, 200, 200}},
	"GET /api/flows/{id}/versions": {"payroll", "", [4]int{404, 404, 404, 200}},
	"POST /api/flows":              {"", sampleDraft, forOwners(200)},
	"DELETE /api/flows/{id}":       {"{flow}", "", forOwners(204)},
	"POST /api/flow-checks":        {"", sampleDraft, forOwners(200)},

	"GET /api/drafts":                 {statuses: forOwners(200)},
	"GET /api/drafts/{id}":            {"{draft}", "", forOwners(200)},
	"PUT /api/drafts/{id}":            {"{name}", `{"source": "steps: []"}`, forOwners(200)},
	"DELETE /api/drafts/{id}":         {"{revision}", "", forOwners(204)},
	"POST /api/drafts/{id}/revisions": {"{draft}", `{"request": "Why?", "agent": "bot"}`, forOwners(201)},
	"POST /api/flow-drafts":           {"", `{"goal": "Copy a text.", "agent": "echo"}`, forOwners(201)},
	"GET /api/runs/{id}/proposal":     {"{proposal}", "", forOwners(200)},
	"POST /api/grounding-checks":      {"", `{"draft": ` + sampleDraft + `, "document": {"files": [{"name": "a.md", "text": "Do it."}]}}`, forOwners(200)},

	"POST /api/messages":               {"", `{"to": "chat/1001", "text": "hi"}`, forOwners(201)},
	"GET /api/deliveries":              {statuses: forOwners(200)},
	"GET /api/deliveries/{id}":         {"{delivery}", "", forOwners(200)},
	"DELETE /api/deliveries/{id}":      {"{delivery}", "", forOwners(204)},
	"POST /api/deliveries/{id}/resend": {"{delivery}", "", forOwners(200)},

	"GET /api/pairings":                           {statuses: forOwners(200)},
	"POST /api/pairings":                          {"", `{"code": "{code}"}`, forOwners(200)},
	"DELETE /api/pairings/{channel}/{id}":         {"{stranger}", "", forOwners(204)},
	"GET /api/bindings":                           {statuses: forOwners(200)},
	"POST /api/bindings":                          {"", `{"channel": "chat", "scope": "sender", "id": "1", "agent": "model"}`, forOwners(200)},
	"DELETE /api/bindings/{channel}/{scope}/{id}": {"{binding}", "", forOwners(204)},

	"GET /api/tokens":         {statuses: forEveryone(200)},
	"POST /api/tokens":        {"", "{}", forEveryone(201)},
	"DELETE /api/tokens/{id}": {"{token}", "", [4]int{404, 404, 204, 204}},
	"GET /api/people":         {statuses: forOwners(200)},
	"PUT /api/people/{id}":    {"{name}", `{"role": "owner"}`, forOwners(200)},
	"DELETE /api/people/{id}": {"{person}", "", forOwners(204)},
	"GET /api/audit":          {statuses: forOwners(200)},
	"POST /api/checkups":      {"", "{}", forOwners(200)},
	"GET /api/backup":         {statuses: forOwners(200)},
	stopRoute:                 {statuses: forOwners(202)},
}

// undocumentedCases are for the routes that the OpenAPI document does not describe.
var undocumentedCases = map[string]routeCase{
	"GET /api/openapi.json":     {statuses: forEveryone(200)},
	"GET /api/nothing":          {statuses: forEveryone(404)},
	"GET /metrics":              {statuses: [4]int{200, 403, 403, 200}},
	"POST /mcp":                 {"", `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`, forOwners(200)},
	"GET /v1/models":            {statuses: forMembers(200)},
	"GET /v1/models/{id}":       {"hidden", "", [4]int{403, 404, 404, 200}},
	"POST /v1/responses":        {"", `{"model": "model", "input": "hi"}`, forMembers(200)},
	"POST /v1/chat/completions": {"", `{"model": "copy", "messages": [{"role": "user", "content": "hi"}]}`, forMembers(200)},
	"POST /a2a/{id}":            {"model", a2aMessage("", "hi"), forMembers(200)},
	a2aCardRoute:                {"payroll", "", [4]int{403, 404, 404, 200}},
}

func TestEveryRouteAsEachRole(t *testing.T) {
	t.Parallel()
	f := newRolesFixture(t)
	routes := f.operations()
	for _, route := range routes {
		if _, listed := routeCases[route]; !listed {
			t.Errorf("add %s to routeCases", route)
		}
	}
	wantEqual(t, "the number of routes", len(routes), len(routeCases))
	routes = slices.DeleteFunc(routes, func(route string) bool { return route == stopRoute || routeCases[route] == routeCase{} })
	routes = append(slices.AppendSeq(routes, maps.Keys(undocumentedCases)), stopRoute)

	things := 0
	for _, route := range routes {
		c, isDocumented := routeCases[route]
		if !isDocumented {
			c = undocumentedCases[route]
		}
		statuses := append([]int{http.StatusUnauthorized}, c.statuses[:]...)
		if route == "GET /healthz" {
			statuses[0] = http.StatusOK
		}
		var filled, body string
		for i, by := range []actor{f.nobody, f.vic, f.bob, f.ann, f.olga} {
			if i == 0 || statuses[i-1] < 300 && !strings.HasPrefix(route, "GET") { // The last request may have used the thing up.
				things++
				fill := func(kind string) string { return f.newThing(kind, strconv.Itoa(7000+things)) }
				filled = strings.NewReplacer("{channel}", "chat", "{scope}", "sender", "{section}", "people", "{number}", "1", "{id}", c.id).Replace(route)
				filled, body = thingPattern.ReplaceAllStringFunc(filled, fill), thingPattern.ReplaceAllStringFunc(c.body, fill)
			}
			if status, text := by.call(filled, body, "Accept", "application/json, text/event-stream"); status != statuses[i] {
				t.Errorf("%s, %s: got %d, want %d: %.300s", by.name, filled, status, statuses[i], text)
			}
		}
	}
	wantEqual(t, "the server's exit code", f.wait(), 0)
}

var thingPattern = regexp.MustCompile(`\{[a-z]+\}`)

// newThing makes a thing of a kind, and returns its id. If a member can have such a thing, it is Ann's.
func (f *rolesFixture) newThing(kind, number string) string {
	name := "thing" + number
	switch kind {
	case "{name}":
	case "{run}":
		return f.ann.startGate(name)
	case "{filed}":
		return f.ann.create("POST /api/runs?wait=true", fmt.Sprintf(`{"flow": "copy", "files": [%q]}`, f.ann.create("POST /api/files?name=a.txt", "a note")))
	case "{schedule}":
		f.ann.create("POST /api/schedules", fmt.Sprintf(`{"name": %q, "every": "9h", "agent": "model", "prompt": "hi"}`, name))
	case "{token}":
		return f.ann.create("POST /api/tokens", "{}")
	case "{flow}":
		f.holder.publish(name, rolesFlows["copy"])
	case "{draft}", "{revision}":
		var file client.DraftFile
		check(f.t, json.Unmarshal([]byte(f.holder.want(200, "PUT /api/drafts/"+name, toJSON(client.SaveRequest{Source: rolesFlows["copy"]}))), &file))
		if kind == "{revision}" {
			return name + "?revision=" + file.Revision
		}
	case "{proposal}":
		f.holder.publish(name, `{description: Copy a text., steps: [{id: a, agent: echo, prompt: hi}]}`)
		return f.holder.create("POST /api/flow-drafts?wait=true", `{"goal": "Copy a text.", "agent": "echo"}`)
	case "{delivery}":
		// The platform does not know this chat, so the delivery is dead.
		return decodeBody[client.Page[client.Delivery]](f.t, f.request("POST", "/api/messages?wait=true", `{"to": "chat/9", "text": "hi"}`), 201).Items[0].ID
	case "{code}", "{stranger}":
		f.chat.Say(number, "hello")
		if greeting := f.chat.awaitText(number, "not on this bot's list")[0].Text; kind == "{code}" {
			return regexp.MustCompile(`[A-Z2-7]{8}`).FindString(greeting)
		}
		return number
	case "{binding}":
		f.holder.create("POST /api/bindings", fmt.Sprintf(`{"channel": "chat", "scope": "sender", "id": %q, "agent": "model"}`, number))
		return number
	case "{person}":
		f.holder.create("PUT /api/people/"+name, "{}")
	default:
		f.t.Fatalf("there is no kind of thing called %s", kind)
	}
	return name
}
