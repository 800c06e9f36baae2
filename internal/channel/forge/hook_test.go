package forge_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/forge"
	"errand/internal/channel/forge/forgetest"
	"errand/internal/test/testkit/memnet"
	"errand/internal/test/testkit/outside"
)

// hook sends the hook for a pull request that a user has opened, or for their comment on it.
func (f *fixture) hook(secret, user string, number int, isComment bool) int {
	event, format := "pull_request", `{"action":"opened","pull_request":{"number":%d},"sender":{"login":%q},"repository":{"full_name":"Ann/shop"}}`
	switch {
	case f.pullSign == "!" && isComment:
		event, format = "", `{"object_kind":"note","merge_request":{"iid":%d},"user":{"username":%q},"project":{"path_with_namespace":"Ann/shop"}}`
	case f.pullSign == "!":
		event, format = "", `{"object_kind":"merge_request","object_attributes":{"iid":%d,"action":"open"},"user":{"username":%q},"project":{"path_with_namespace":"Ann/shop"}}`
	case isComment:
		event, format = "issue_comment", `{"action":"created","issue":{"number":%d},"sender":{"login":%q},"repository":{"full_name":"Ann/shop"}}`
	}
	return sendHook(f.channel, secret, event, fmt.Appendf(nil, format, number, user))
}

func TestAHookBringsACommentAtOnceAndThePollDoesNotRepeatIt(t *testing.T) {
	onFakes(t, func(f *fixture) {
		number, _ := f.openPull(issue{Author: "ann", Title: "A change"})
		f.fake.Add(number, comment{Author: "ann", Body: mention + " look"})
		want(f, "status with a wrong secret", f.hook("another-secret", "ann", number, true), http.StatusUnauthorized)
		synctest.Wait()
		want(f, "messages and events after that", f.inbox.Unseen()+len(f.events), 0)

		want(f, "status for an unknown event", sendHook(f.channel, hookSecret, "new", []byte(`{"action":1,"object_attributes":{"id":"a"}}`)), http.StatusAccepted)
		want(f, "status for no JSON", sendHook(f.channel, hookSecret, "new", []byte("<html>")), http.StatusBadRequest)

		sent := time.Now()
		want(f, "status", f.hook(hookSecret, "ann", number, true), http.StatusAccepted)
		want(f, "the text", f.inbox.NextMessage().Text, "look")
		want(f, "the delay", time.Since(sent), 0)
		f.wantSilence()
	})
}

func TestAnEventIsTheSameByHookAndByPolling(t *testing.T) {
	onFakes(t, func(f *fixture) {
		number, chat := f.openPull(issue{Author: "eve", Title: "A change"})
		polled := f.events.next(f.T)
		f.hook(hookSecret, "eve", number, false)
		hooked := f.events.next(f.T)
		want(f, "the polled event", fmt.Sprint(polled.ID, polled.Name, polled.Chat, polled.Sender), fmt.Sprint(hooked.ID, hooked.Name, chat, "eve"))
		want(f, "its payload has the branch", strings.Contains(string(polled.Payload), `"topic"`), true)

		f.hook(hookSecret, forgetest.Bot, number, true)
		f.fake.EndBuild(forgetest.Build{ID: 41, Branch: "topic", Failed: true})
		polled = f.events.next(f.T)
		if f.pullSign == "!" {
			sendHook(f.channel, hookSecret, "", []byte(`{"object_kind":"pipeline","object_attributes":{"id":41,"status":"failed"},"project":{"path_with_namespace":"ann/shop"}}`))
		} else {
			sendHook(f.channel, hookSecret, "workflow_run", []byte(`{"action":"completed","workflow_run":{"id":41,"run_attempt":1},"repository":{"full_name":"ann/shop"}}`))
		}
		want(f, "the build's id", polled.ID, f.events.next(f.T).ID)
		f.wantSilence()
		want(f, "further events", len(f.events), 0)
	})
}

func TestWhoIsBehindAPolledPipeline(t *testing.T) {
	onFakes(t, func(f *fixture) {
		if f.pullSign != "!" {
			return
		}
		own, _ := f.openPull(issue{Author: "ann"})
		f.events.next(f.T)
		fork, _ := f.openPull(issue{Author: "eve", FromFork: true})
		f.events.next(f.T)
		for pull, writers := range map[int]string{own: " []", fork: "bob [the author of a fork]", 99: "ghost [the author of a fork]"} {
			f.fake.EndBuild(forgetest.Build{ID: int64(pull), Pull: pull, User: "bob"})
			e := f.events.next(f.T)
			want(f, fmt.Sprint("the pipeline of !", pull), fmt.Sprint(e.Sender, " ", e.Authors), writers)
		}
	})
}

func TestWhoIsBehindAnEvent(t *testing.T) {
	t.Parallel()
	const own, fork = `{"full_name":"ann/shop"}`, `{"full_name":"eve/shop"}`
	build := func(cause, head string) string {
		return fmt.Sprintf(`"workflow_run":{"event":%q,"head_repository":%s,"actor":{"login":"eve"}}`, cause, head)
	}
	for _, c := range []struct{ kind, name, fields, want string }{
		{"github", "push", `"ref":"main"`, " []"},
		{"github", "fork", `"forkee":{}`, "bob []"},
		{"github", "gollum", `"pages":[]`, "bob []"},
		{"github", "workflow_job", `"workflow_job":{}`, "bob []"},
		{"github", "issue_comment", `"issue":{"number":1,"user":{"login":"eve"}},"comment":{"user":{"login":"bob"}}`, "bob [eve bob]"},
		{"github", "workflow_run", build("push", own), " []"},
		{"github", "workflow_run", build("pull_request", own), " []"},
		{"github", "workflow_run", build("pull_request", fork), "bob [eve]"},
		{"github", "workflow_run", build("pull_request", "null"), "bob [eve]"},
		{"github", "workflow_run", build("issues", own), "bob [eve]"},
		{"gitlab", "", `"object_kind":"issue","object_attributes":{"iid":1,"author_id":1}`, "bob []"},
		{"gitlab", "", `"object_kind":"note","object_attributes":{"author_id":1},"issue":{"iid":1,"author_id":2}`, "bob [user 2]"},
		{"gitlab", "", `"object_kind":"pipeline","merge_request":null`, " []"},
		{"gitlab", "", `"object_kind":"pipeline","merge_request":{"iid":1,"source_project_id":1,"target_project_id":1}`, " []"},
		{"gitlab", "", `"object_kind":"pipeline","merge_request":{"iid":1,"source_project_id":2,"target_project_id":1}`, "bob [the author of a fork]"},
		{"gitlab", "", `"object_kind":"pipeline","merge_request":{"iid":1,"source_project_id":null,"target_project_id":1}`, "bob [the author of a fork]"},
	} {
		source := kinds[c.kind].newChannel(settings("http://forge.test"), http.DefaultClient, discardLog).(channel.EventSource)
		e, err := source.ParseEvent(c.name, []byte(`{"repository":`+own+`,"sender":{"login":"bob"},"user":{"id":1,"username":"bob"},`+c.fields+`}`))
		must(t, err)
		want(t, c.name+" "+c.fields, fmt.Sprint(e.Sender, " ", e.Authors), c.want)
	}
}

// TestGitHubsPublishedPayloads sends each example payload of each event, as JSON and as a form.
func TestGitHubsPublishedPayloads(t *testing.T) {
	t.Parallel()
	index, err := os.ReadFile(filepath.Join(outside.NodeModules(t), "@octokit/webhooks-examples/api.github.com/index.json"))
	must(t, err)
	var events []struct {
		Name     string
		Examples []json.RawMessage
	}
	must(t, json.Unmarshal(index, &events))
	s := settings("http://forge.test")
	s.Repos = []string{"Codertocat/Hello-World"}
	ch, log := forge.NewGitHub(forge.GitHubSettings{Settings: s}, memnet.Serve(t, forgetest.NewGitHub()), discardLog), make(eventLog, 1)
	ch.(channel.EventSource).SetEventReceiver(log)

	passed := map[string]int{}
	for _, event := range events {
		for i, payload := range event.Examples {
			var p struct {
				Repository struct {
					FullName string `json:"full_name"`
				}
				Sender struct{ Login string }
				Issue  struct{ Number int }
				Pull   struct{ Number int } `json:"pull_request"`
			}
			must(t, json.Unmarshal(payload, &p))
			body := []byte(payload)
			if i%2 == 1 {
				body = []byte("payload=" + url.QueryEscape(string(payload)))
			}
			want(t, event.Name+": status", sendHook(ch, hookSecret, event.Name, body), http.StatusAccepted)
			want(t, event.Name+": it is passed on", len(log) == 1, p.Repository.FullName == s.Repos[0])
			if len(log) == 0 {
				continue
			}
			e := <-log
			passed[e.Name]++
			want(t, event.Name+": payload", string(e.Payload), string(payload))
			if number := p.Issue.Number + p.Pull.Number; number > 0 {
				want(t, event.Name+": chat and sender", e.Chat+" "+e.Sender, fmt.Sprint("codertocat/hello-world#", number, " ", p.Sender.Login))
			}
		}
	}
	for _, name := range []string{"issues", "issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment", "workflow_run", "push"} {
		want(t, name+" has examples", passed[name] > 0, true)
	}
}
