package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"errand/internal/test/testkit/gitea"
)

// exampleTrigger returns the entry under triggers that an example shows in its opening comment.
func exampleTrigger(t *testing.T, name string) string {
	source, err := os.ReadFile(examplePath(t, name))
	check(t, err)
	_, entry, _ := strings.Cut(string(source), "#   triggers:\n")
	entry, _, _ = strings.Cut(entry, "# Then:")
	return strings.ReplaceAll(entry, "#   ", "")
}

func TestTheExamplesForForges(t *testing.T) {
	t.Parallel()
	shop, phone := newShop(t, false), fakeTelegram(t)
	// The agent repairs the tests if it is asked to, and otherwise prints the lines that a change adds.
	agent := `{kind: command, dir: agent, effects: [read, write], command: [sh, -c, 'p=$(cat); case $p in *"tests fail"*) touch fixed;; *) echo "Reviewed:" $(echo "$p" | grep -E "^(> )?\+[a-z]");; esac']}`
	f := newFixture(t, "agents: {coder: "+agent+"}\n"+shop.config(shop.url, "", "poll: 1s, secret: "+triggerSecret)+"  work: "+phone.channelEntry("")+"\ntriggers:\n"+
		exampleTrigger(t, "review-pull")+"    strangers: true\n"+strings.Replace(exampleTrigger(t, "fix-ci"), "zhangsan", userAlice, 1))
	fixCI, err := os.ReadFile(examplePath(t, "fix-ci"))
	check(t, err)
	f.write("fix-ci.yaml", strings.Replace(string(fixCI), "make test", "test -f broken.txt -a -f fixed", 1))
	f.run(0, "flow", "publish", examplePath(t, "review-pull"))
	f.run(0, "flow", "publish", "fix-ci.yaml")
	srv := f.serveHealthy()
	shop.addHook(srv)
	phone.Say(userAlice, "/whoami")

	shop.ann.AddFile(shop.path, "topic", "broken.txt", "by-ann\n")
	wantContains(t, shop.awaitAnswer(shop.open(shop.ann, gitea.Fields{"title": "A topic", "head": "topic"}), 1), "Reviewed: +by-ann")
	shop.eve.Call(http.MethodPost, shop.path+"/forks", gitea.Fields{}, nil)
	shop.eve.AddFile("/repos/eve/shop", "mine", "mine.txt", "by-eve\n")
	wantContains(t, shop.awaitAnswer(shop.open(shop.eve, gitea.Fields{"title": "Mine", "head": "eve:mine"}), 1), "Reviewed: > +by-eve")

	// This Gitea has no runner, so the test sends the hook for the build.
	build := `{"action": "completed", "workflow_run": {"id": 1, "event": "push", "conclusion": "failure", "head_branch": "topic"}, "repository": {"full_name": "ann/shop"}}`
	for range 2 {
		response := srv.request(http.MethodPost, "/channels/code", build, "Authorization", "", "X-GitHub-Event", "workflow_run",
			"X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signWithTriggerSecret(build)))
		wantEqual(t, "status", response.StatusCode, http.StatusAccepted)
	}
	wantContains(t, bubblesWith(phone.awaitText(userAlice, "Open a pull request?"), "Open a pull request?")[0].Text, "1 file, +0 −0: fixed")
	wantEqual(t, "pull requests before the approval", len(shop.pulls()), 2)
	phone.Say(userAlice, "/allow")
	phone.awaitText(userAlice, "/ann/shop/pulls/3")
	repair := shop.pulls()[2]
	wantEqual(t, "the repair", repair.Title+" into "+repair.Base.Ref, "Repair the build of topic into topic")
	shop.awaitAnswer(repair.Number, 1) // The bot's own pull request is reviewed too.
	srv.awaitDelivered(srv.awaitRuns(4)...)
}
