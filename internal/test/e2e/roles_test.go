package e2e

import (
	"archive/zip"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

func TestAMemberSteersTheWorkOfTheirGroups(t *testing.T) {
	t.Parallel()
	f := newRolesFixture(t)
	group := f.chat.Group()
	inGroup, direct := f.sayInChat(userBob, group, "/run gate ours"), f.sayInChat(userBob, "", "/run gate mine")
	question := f.awaitEventType(inGroup, trace.QuestionAsked, "").ID
	f.chat.Post(channeltest.Post{User: userBob, Chat: group, Text: "/schedule every 9h stand up"})
	var schedules client.Page[client.Schedule]
	pollUntil(t, "the schedule is there", func() bool {
		schedules = decodeBody[client.Page[client.Schedule]](t, f.request("GET", "/api/schedules", ""), 200)
		return len(schedules.Items) > 0
	})
	schedule := "/api/schedules/" + schedules.Items[0].Name
	wantOutsider := func(by actor) {
		t.Helper()
		for _, route := range []string{"GET /api/runs/" + inGroup, "POST /api/runs/" + inGroup + "/cancel", "GET /api/questions/" + question, "POST " + schedule + "/pause"} {
			by.want(404, route, "{}")
		}
		wantAbsent(t, by.want(200, "GET /api/runs", "")+by.want(200, "GET /api/questions", ""), inGroup)
	}
	wantOutsider(f.ann)

	f.holder.create("PUT /api/people/cleo", `{"ids": ["chat/1003"]}`)
	f.sayInChat("1003", "-2003", "in another group")
	own := f.sayInChat(userAlice, group, "hello")
	wantOutsider(f.actAs("cleo"))
	wantEqual(t, "Ann's runs", toJSON(f.ann.runIDs("")), toJSON([]string{own, inGroup}))
	f.ann.want(404, "GET /api/runs/"+direct, "")
	wantContains(t, f.ann.want(200, "GET /api/questions/"+question, ""), "ours", `"can_answer":false`)
	f.ann.want(403, "POST /api/questions/"+question, `{"answer": "yes"}`)
	f.ann.want(200, "POST "+schedule+"/pause", "")
	wantContains(t, f.ann.want(403, "POST "+schedule+"/run", ""), "another person's rights and budget")
	wantContains(t, f.ann.want(201, "POST /api/runs/"+inGroup+"/again", ""), `"person":"ann"`)
	f.vic.want(403, "POST /api/runs/"+inGroup+"/cancel", "{}")
	f.ann.want(200, "POST /api/runs/"+inGroup+"/cancel", "{}")
	wantEqual(t, "the group's run", f.awaitSettled(inGroup).Status, "cancelled")
}

func TestLoweringARoleTakesEffectAtOnce(t *testing.T) {
	t.Parallel()
	f := newRolesFixture(t)
	setRole := func(role string) {
		f.holder.create("PUT /api/people/lee", fmt.Sprintf(`{"role": %q, "ids": ["chat/1003"]}`, role))
	}
	setRole("owner")
	lee := f.actAs("lee")
	f.holder.publish("secret", rolesFlows["gate"])
	ownersOnly := map[string]string{
		"target":  `"every": "9h", "flow": "secret"`,
		"command": `"every": "9h", "flow": "gate", "only_if": ["true"]`,
		"chat":    `"every": "9h", "flow": "gate", "to": "chat/1001"`,
	}
	start := func(name, keys string) string {
		lee.create("POST /api/schedules", fmt.Sprintf(`{"name": %q, "input": {"text": "x"}, %s}`, name, keys))
		id := lee.create("POST /api/schedules/"+name+"/run", "")
		f.awaitEventType(id, trace.QuestionAsked, "")
		return id
	}
	draft := lee.create("POST /api/runs", toJSON(client.RunRequest{Draft: &client.Draft{File: "a.yaml", Source: "steps: [{id: a, ask: Well}]"}}))
	blocker := lee.create("POST /api/runs", `{"agent": "bot", "conversation": "main", "prompt": "@@hang"}`)
	lost := []string{draft, lee.create("POST /api/runs", `{"agent": "hidden", "conversation": "main", "prompt": "queued"}`)}
	for name, keys := range ownersOnly {
		lost = append(lost, start(name, keys))
	}
	kept := start("plain", `"every": "9h", "flow": "gate", "to": "chat/1003"`)
	lee.create("POST /api/schedules", `{"name": "often", "every": "1s", "agent": "model", "prompt": "hi"}`)

	setRole("member")
	for _, id := range lost {
		wantEqual(t, "a run that needs an owner", f.awaitSettled(id).Status, "cancelled")
	}
	for name, keys := range ownersOnly {
		lee.want(403, "POST /api/schedules/"+name+"/run", "")
		f.holder.want(403, "POST /api/schedules/"+name+"/run", "")
		lee.want(403, "POST /api/schedules", fmt.Sprintf(`{"name": "new", "input": {"text": "x"}, %s}`, keys))
	}
	pollUntil(t, "the next tick has paused the schedule", func() bool {
		return strings.Contains(lee.want(200, "GET /api/schedules/often", ""), `"status":"paused"`)
	})
	wantContains(t, lee.want(200, "GET /api/runs/"+kept, ""), `"status":"waiting"`)
	wantAbsent(t, lee.want(200, "GET /api/runs/"+blocker, ""), "cancelled")

	setRole("viewer")
	for _, id := range []string{kept, blocker} {
		wantEqual(t, "a viewer's run", f.awaitSettled(id).Status, "cancelled")
	}
	f.holder.want(403, "POST /api/schedules/plain/run", "")
}

func TestAMemberGetsOnlyWhatIsOnOffer(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, "agents: {bot: {kind: echo}}\noffers: [copy]\npeople: {ann: {}}\n").serve()
	ann, holder := srv.actAs("ann"), actor{srv, "owner", "Bearer " + token}
	wantContains(t, ann.want(403, "POST /api/runs", `{"prompt": "hi"}`), "no agent is on offer")
	wantContains(t, ann.want(200, "POST /api/conversations/main/messages", `{"text": "hi"}`), "no agent is on offer")

	holder.publish("copy", rolesFlows["copy"])
	again := "POST /api/runs/" + ann.create("POST /api/runs", `{"flow": "copy", "input": {"text": "hi"}}`) + "/again"
	ann.want(201, again, "")
	holder.want(204, "DELETE /api/flows/copy", "")
	wantContains(t, ann.want(403, again, ""), "withdrawn")
	holder.want(201, again, "")
}

func TestMembersUseTheModelAPI(t *testing.T) {
	t.Parallel()
	f := newRolesFixture(t)
	var models struct{ Data []struct{ ID string } }
	check(t, json.Unmarshal([]byte(f.ann.want(200, "GET /v1/models", "")), &models))
	wantEqual(t, "the models", fmt.Sprint(models.Data), "[{bot} {model} {copy} {gate}]")

	const respond = "POST /v1/responses"
	first := f.ann.create(respond, `{"model": "model", "input": "apples"}`, "Idempotency-Key", "key")
	if f.bob.create(respond, `{"model": "model", "input": "apples"}`, "Idempotency-Key", "key") == first {
		t.Error("two people share a key")
	}
	next := fmt.Sprintf(`{"model": "model", "input": "pears", "previous_response_id": %q}`, first)
	wantContains(t, f.ann.want(200, respond, next), `apples\npears`)
	wantContains(t, f.bob.want(400, respond, next), "previous_response_not_found")
	f.ann.create(respond, `{"model": "model", "input": "plums", "conversation": "main"}`)
	wantContains(t, f.ann.want(200, "GET /api/conversations/main/runs", ""), "plums")
	wantAbsent(t, f.bob.want(200, respond, `{"model": "model", "input": "figs", "conversation": "main"}`), "plums")

	f.holder.create("PUT /api/people/lee", `{"budget": {"daily_tokens": 10}}`)
	lee := f.actAs("lee")
	lee.create(respond, `{"model": "bot", "input": "@@usage 30 4 @@say done"}`)
	refused := f.request("POST", "/v1/responses", `{"model": "bot", "input": "more"}`, "Authorization", lee.authorization)
	problem := decodeBody[struct {
		Error struct{ Type, Code, Message string }
	}](t, refused, 429).Error
	wantEqual(t, "the error", problem.Type+" "+problem.Code+" "+refused.Header.Get("X-Should-Retry"), "insufficient_quota insufficient_quota false")
	wantContains(t, problem.Message+refused.Header.Get("Retry-After"), "resets at", "GMT")
}

// The first release's backup has only the owner's runs. So the test adds senders' runs to it, as that release wrote them.
func TestReleasedRunsBelongToTheRightPeople(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "retention: 0s\npeople:\n  ann: {ids: [phone/1001, work/zhangsan]}\n  bob: {ids: [phone/1002]}\n")
	backup, err := zip.OpenReader("testdata/released/1/backup.zip")
	check(t, err)
	defer backup.Close()
	check(t, os.CopyFS(f.dataDir(), backup))
	db, err := sql.Open("sqlite", filepath.Join(f.dataDir(), "errand.db"))
	check(t, err)
	for i, sender := range []string{"phone/1001", "work/zhangsan", "phone/1002", "work/1001"} {
		channel, id, _ := strings.Cut(sender, "/")
		conversation := "chat/bot/" + id + "/"
		origin := fmt.Sprintf(`{"source":"chat","sender":%q,"reply_to":{"channel":%q,"account":"bot","chat":%[1]q},"conversation":%[3]q}`, id, channel, conversation)
		_, err = db.Exec(`INSERT INTO runs SELECT $1, epoch, status, created, started, ended, $2, $3, agent, flow, version, program, $4, books, error, $2, input, output
			FROM runs ORDER BY id LIMIT 1`, fmt.Sprintf("06has8gazzzzzzz%d", i), sender, conversation, origin)
		check(t, err)
	}
	check(t, db.Close())

	srv := f.serve()
	for name, want := range map[string][]string{
		"ann": {"ann: phone/1001", "ann: work/zhangsan"},
		"bob": {"bob: phone/1002"},
		"":    {"ann: phone/1001", "ann: work/zhangsan", "bob: phone/1002", "owner: ", "owner: Stored.", "owner: 你好, from the past", "work/1001: work/1001"},
	} {
		by := actor{srv, "owner", "Bearer " + token}
		if name != "" {
			by = srv.actAs(name)
		}
		var got []string
		for _, id := range by.runIDs("") {
			var r client.Run
			check(t, json.Unmarshal([]byte(by.want(200, "GET /api/runs/"+id, "")), &r))
			got = append(got, r.Person+": "+r.Prompt)
		}
		slices.Sort(got)
		wantEqual(t, "the runs that "+by.name+" sees", toJSON(got), toJSON(want))
	}
}
