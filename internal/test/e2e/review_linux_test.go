package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"errand/internal/client"
)

func (a actor) changes(path string) (changes client.Changes) {
	a.srv.t.Helper()
	check(a.srv.t, json.Unmarshal([]byte(a.want(http.StatusOK, "GET /api/"+path, "")), &changes))
	return changes
}

func TestChangesAreShownOnlyToThoseWhoMaySeeThem(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	people := "people: {ann: {ids: [chat/" + userAlice + "]}, bob: {}, vic: {role: viewer}}\n"
	srv := newRepository(t, shellAgent+people+"project: shop\nprojects: {shop: {repo: .}}\n"+chat.channelConfig("")).serveHealthy()
	ann, bob, vic, holder := srv.actAs("ann"), srv.actAs("bob"), srv.actAs("vic"), actor{srv, "owner", "Bearer " + token}
	turn := func(by actor, script string) string {
		return by.create("POST /api/runs?wait=true", toJSON(client.RunRequest{Agent: "bot", Conversation: "main", Prompt: script}))
	}
	summary := func(c client.Changes) string {
		return fmt.Sprintf("%d files +%d in %q", c.Count, c.Added, c.Conversation)
	}

	chat.reply(userAlice, "echo private-line-in-chat >chat.txt", "1 file")
	inChat := srv.awaitRuns(1)[0]
	first, second := turn(ann, "echo private-line-of-ann >a.txt"), turn(ann, "seq 20000 >long.txt")
	own := turn(bob, "touch bob.txt")

	total := ann.changes("conversations/main/changes")
	wantEqual(t, "her conversation", summary(total)+total.UndoRun+total.Files[0].Hunks+total.Files[1].Hunks, `2 files +20001 in "main"`+second+"@@ -0,0 +1 @@\n+private-line-of-ann\n")
	wantContains(t, ann.changes("conversations/main/changes?file=long.txt").Files[0].Hunks, "\n+20000\n")
	wantEqual(t, "her run", summary(ann.changes("runs/"+first+"/changes")), `1 files +1 in "main"`)
	wantEqual(t, "her run in a chat", summary(ann.changes("runs/"+inChat+"/changes")), `1 files +1 in "chat/`+userAlice+`"`)
	for _, by := range []actor{vic, holder} {
		wantEqual(t, "her run, for "+by.name, summary(by.changes("runs/"+first+"/changes")), `1 files +1 in ""`)
	}

	paths := []string{
		"runs/" + first + "/changes", "runs/" + inChat + "/changes", "conversations/main/changes?file=a.txt",
		"conversations/chat%2F" + userAlice + "/changes", "conversations/person%2Fann%2Fapi%2Fmain/changes",
	}
	checkouts, err := client.Collect(srv.api.Checkouts(t.Context()))
	check(t, err)
	for _, checkout := range checkouts {
		paths = append(paths, "runs/"+own+"/changes?checkout="+checkout.ID)
	}
	for _, path := range paths {
		_, text := bob.call("GET /api/"+path, "")
		wantAbsent(t, text, "private-", "errand/ann")
	}

	ann.create("POST /api/conversations/main/messages", `{"text": "/new"}`)
	wantEqual(t, "a run of an earlier session", summary(ann.changes("runs/"+first+"/changes")), `1 files +1 in ""`)
	wantEqual(t, "the new session", summary(ann.changes("conversations/main/changes")), `0 files +0 in "main"`)

	holder.publish("each", "project: shop\nsteps: [{id: each, for: [a, b], checkout: each, steps: [{id: make, run: [sh, -c, 'echo "+token+" >{{ item }}.txt']}]}]")
	passes := "runs/" + holder.create("POST /api/runs?wait=true", `{"flow": "each"}`) + "/changes"
	last := holder.changes(passes + "?checkout=" + holder.changes(passes).Checkouts[1].ID)
	wantEqual(t, "the second pass", last.Checkouts[1].Step+" "+last.Files[0].Path+" "+last.Files[0].Hunks, "each[1].make b.txt @@ -0,0 +1 @@\n+[secret]\n")
}
