package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/webhook/webhooktest"
	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/postgres"
)

func TestSeveralNodes(t *testing.T) {
	t.Parallel()
	database := postgres.Start(t)
	for name, test := range map[string]func(t *testing.T, database string){
		"any node serves any call":                 anyNodeServesAnyCall,
		"a step goes to the node with its agent":   aStepGoesToItsAgent,
		"a chat and its agent are on two nodes":    aChatAndItsAgentAreApart,
		"a conversation stays until its node goes": aConversationStays,
		"any node takes a callback":                anyNodeTakesACallback,
		"an installation is copied whole":          anInstallationIsCopied,
		"a node that is cut off stops its agents":  func(t *testing.T, url string) { aCutOffNodeStops(t, url, database.Wire(url)) },
	} {
		url := database.Database()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, url)
		})
	}
}

func anyNodeServesAnyCall(t *testing.T, database string) {
	config := oneAgent(acpEntry("nodes: [a]"))
	together := newSite(t, "").launchNode("a", database, config) // on a database that has no tables yet
	b, a := startNode(t, "b", database, config), together()
	awaitNodes(a, b)
	ctx := t.Context()

	hanging := b.prompt("talk", "@@say begun @@hang")
	wantEqual(t, "the live trace", b.event(hanging, trace.Text, "").Text, "begun")
	a.wantLoad(1, 0)
	var waiting []string
	for i := range 6 {
		waiting = append(waiting, []node{a, b}[i%2].prompt("talk", fmt.Sprint("@@say ", i)))
	}
	asking := b.prompt("talk", `@@ask execute command="make clean"`)
	cancelled, err := b.api.Cancel(ctx, hanging, client.CancelRequest{})
	check(t, err)
	wantEqual(t, "status", b.settled(cancelled.ID).Status, "cancelled")

	question := b.event(asking, trace.QuestionAsked, "").ID
	_, err = b.api.Answer(ctx, question, "allow")
	check(t, err)
	wantEqual(t, "answer", b.reply(asking), "allow_once")
	wantProblem(t, b.request("POST", "/api/runs/"+asking+"/cancel", "{}"), http.StatusConflict, "already ended")
	wantEqual(t, "the last in line", b.reply(waiting[5]), "5")
	contains(t, a.reply(a.prompt("talk", "@@recall")), "say 0\n@@say 1\n@@say 2\n@@say 3\n@@say 4\n@@say 5\n")

	// One node keeps the schedules, so one of these calls goes to the other.
	for i, n := range []node{a, b} {
		other, name := []node{b, a}[i], "from-"+n.name
		n.site.errand(0, "--config", n.name+".yaml", "schedule", "add", name, "--cron", "0 9 * * *", "--zone", "Asia/Shanghai", "--agent", "echo", name)
		stdout, _ := other.site.errand(0, "--config", other.name+".yaml", "schedule", "list")
		contains(t, stdout, name, "09:00:00 +08:00")
		started, err := other.api.RunSchedule(ctx, name)
		check(t, err)
		wantEqual(t, "the schedule's run", n.reply(started.ID), name)
		check(t, other.api.RemoveSchedule(ctx, name))
		wantProblem(t, n.request("GET", "/api/schedules/"+name, ""), http.StatusNotFound, "no schedule")
	}

	metrics, err := io.ReadAll(a.request("GET", "/metrics", "").Body)
	check(t, err)
	contains(t, string(metrics), `errand_node_ready{node="b"}`)

	// A command on a machine with no server joins for a moment.
	visitor := newSite(t, "database: "+database+"\n"+config)
	stdout, _ := visitor.errand(0, "status")
	contains(t, stdout, "not running here", "node a", "node b", "and the schedules", "acp, on a")
	stdout, _ = visitor.errand(0, "ask", "@@say hello")
	contains(t, stdout, "hello")
	_, stderr := visitor.errand(1, "backup")
	contains(t, stderr, "pg_dump")
	_, stderr = visitor.errand(2, "qc", "run", "plan.yaml")
	contains(t, stderr, "no database")

	// With no token in the config, each data directory gets the one that the nodes share.
	var kept []string
	for range 2 {
		s := newSite(t, "")
		s.write("errand.yaml", "data: ../data\ndatabase: "+database)
		s.errand(0, "status")
		kept = append(kept, s.read("../data/token"))
	}
	wantEqual(t, "the second token", kept[1], kept[0])
	a.terminate()
	b.terminate()
	_, stderr = visitor.errand(1, "ask", "hello")
	contains(t, stderr, "no node is serving")
}

func aStepGoesToItsAgent(t *testing.T, database string) {
	config := func(node string) string {
		entry := "{kind: command, command: [sh, -c, 'echo " + node + "'], nodes: [%s]}"
		return fmt.Sprintf("agents:\n  left: "+entry+"\n  right: "+entry+"\n", "A", "b")
	}
	a := startNode(t, "a", database, config("a"))
	id := a.submit(client.RunRequest{Draft: &client.Draft{File: "relay.yaml", Source: `
steps:
  - {id: one, agent: left, prompt: go}
  - id: both
    parallel:
      x: [{id: two, agent: right, prompt: go}]
      y: [{id: three, agent: left, prompt: go}]
  - {id: four, agent: left, prompt: go}
`}})
	a.event(id, trace.StepEnded, "three")
	if bot := a.report().Agents[2]; bot.Name != "right" || len(bot.Nodes) != 0 {
		t.Errorf("an agent that no node has: %+v", bot)
	}
	stdout, _ := a.site.errand(1, "--config", "a.yaml", "doctor")
	contains(t, stdout, "✗ agent right", "start Errand on b")
	startNode(t, "b", database, config("b"))
	wantEqual(t, "status", a.settled(id).Status, "succeeded")
	steps, err := client.Collect(a.api.Steps(t.Context(), id))
	check(t, err)
	var places []byte
	for _, step := range steps {
		if step.Kind == "agent" {
			places = append(places, step.Output...)
		}
	}
	wantEqual(t, "where the steps ran", string(places), `"a""b""a""a"`)
}

func aChatAndItsAgentAreApart(t *testing.T, database string) {
	chat := fakeWeCom(t)
	config := oneAgent(acpEntry("nodes: [b]", acptest.Images)) + chat.channel("admins: ["+userAlice+"]")
	a := startNode(t, "a", database, config)
	awaitNodes(a)
	b := startNode(t, "b", database, config)
	awaitNodes(a, b)
	wantEqual(t, "the bot's node", b.report().Channels[0].Node, "a")

	chat.Say(userAlice, "@@say streaming @@hang")
	chat.drafts(userAlice, "streaming")
	chat.Say(userAlice, "@@say queued")
	chat.drafts(userAlice, english.Queued)
	chat.Say(userAlice, "/stop")
	chat.shows(userAlice, fmt.Sprintf(english.Stopped, 2))

	chat.Say(userAlice, `@@ask execute command="make clean"`)
	chat.Click(userAlice, userAlice, chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return len(b.Buttons) > 0 }), english.Allow)
	chat.shows(userAlice, "allow_once")

	chat.Post(channeltest.Post{User: userAlice, File: channeltest.Picture})
	chat.shows(userAlice, fmt.Sprintf("image/png of %d bytes", len(channeltest.Picture.Data)))
	upload, err := a.api.Upload(t.Context(), "picture.png", bytes.NewReader(channeltest.Picture.Data))
	check(t, err)
	outcome, err := a.api.PostMessage(t.Context(), "mine", client.Message{Files: []string{upload.ID}})
	check(t, err)
	contains(t, a.reply(outcome.Run.ID), "image/png of")

	b.site.write("report.txt", "the figures")
	chat.Say(userAlice, "@@say MEDIA:report.txt")
	wantEqual(t, "the file", string(chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return b.File != nil }).File.Data), "the figures")
	copies, err := filepath.Glob(filepath.Join(a.site.dir, "../data-a/files/kept/*/report.txt"))
	check(t, err)
	wantEqual(t, "copies on the bot's node", len(copies), 1)

	child := b.reply(a.prompt("other", "@@child"))
	pid, _ := strconv.Atoi(child)
	chat.Say(userAlice, "/new")
	chat.shows(userAlice, english.ConversationReset)
	_, err = a.api.PostMessage(t.Context(), "other", client.Message{Text: "/new"})
	check(t, err)
	_, err = a.api.PostMessage(t.Context(), "mine", client.Message{Text: "/new"})
	check(t, err)
	acptest.AwaitExit(t, pid)
}

func aConversationStays(t *testing.T, database string) {
	chat := fakeTelegram(t)
	config := oneAgent(acpEntry("")) + chat.channel("")
	a := startNode(t, "a", database, config)
	awaitNodes(a)
	chat.Say(userAlice, "@@say remember")
	a.delivered(a.received(1)...)

	// It outlives a restart of its node, although another is there meanwhile.
	b := startNode(t, "b", database, config)
	a.terminate()
	pollUntil(t, "the other has taken over", func() bool { return b.report().Channels[0].Node == "b" })
	a = a.site.launchNode("a", database, config)()
	awaitNodes(a, b)
	chat.Say(userAlice, "@@recall")
	a.delivered(a.received(2)...)

	a.terminate()
	chat.Say(userAlice, "@@say moved")
	b.delivered(b.received(3)...)
	chat.wantChat(userAlice, "remember", "@@say remember", english.MemoryLost+"\n\nmoved")

	// A message that no node can have tried has no label of a repeat.
	c := startNode(t, "c", database, "") // which has no bot
	b.terminate()
	sending := b.site.start("--config", "b.yaml", "send", "chat/"+userAlice, "meanwhile")
	pollUntil(t, "it is owed", func() bool { return !c.owesNothing() })
	startNode(t, "d", database, config)
	wantEqual(t, "exit", sending.wait(), 0)
	wantEqual(t, "the last bubble", chat.Bubbles(userAlice)[3].Text, "meanwhile")
}

func anyNodeTakesACallback(t *testing.T, database string) {
	chat := fakeOf(webhooktest.New, webhooktest.Keys)(t)
	config := chat.channel("agent: echo")
	nodes := []node{startNode(t, "a", database, config), startNode(t, "b", database, config)}
	awaitNodes(nodes...)
	other := holderFirst("chat", nodes)[1]
	chat.Platform.(channeltest.CallbackPlatform).CallBack(other.url+"/channels/chat", &http.Client{Transport: &http.Transport{DisableKeepAlives: true}})
	chat.Say(userAlice, "passed on")
	chat.shows(userAlice, "passed on")
	wantEqual(t, "an unsigned one", other.request("POST", "/channels/chat", "{}").StatusCode, http.StatusUnauthorized)
}

func anInstallationIsCopied(t *testing.T, database string) {
	s := restored(t, "testdata/released/1")
	// The release's own config has bots and agents, which a server would try to reach.
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(down.Close)
	s.configure(fmt.Sprintf(`database: %s
channels: {phone: {kind: telegram, token: "123456:not-a-real-token", url: %q}}
schedules: {digest: {cron: "@yearly", agent: echo, prompt: Summarise.}}
`, database, down.URL))
	_, stderr := s.errand(1, "serve")
	contains(t, stderr, "errand migrate")
	stdout, _ := s.errand(0, "migrate")
	contains(t, stdout, "runs", "compared")
	_, stderr = s.errand(1, "migrate")
	contains(t, stderr, "nothing was copied")
	s.serve()
	s.wantWhatWasReleased()
}

func aCutOffNodeStops(t *testing.T, database string, wire *postgres.Wire) {
	config := oneAgent(acpEntry("repeatable: true"))
	a := startNode(t, "a", wire.URL, "lease: 5s\n"+config)
	gate := acptest.NewGate(t)
	id := a.prompt("", "@@pid "+gate.Directive("at work"))
	pid, err := strconv.Atoi(a.event(id, trace.Text, "").Text)
	check(t, err)
	gate.Wait()
	b := startNode(t, "b", database, config)

	restore := wire.Silence()
	defer restore()
	second := gate.Wait()
	wantEqual(t, "the first agent lives beside the second", acptest.Alive(pid), false)
	second.Pass()
	b.reply(id)

	restore()
	pollUntil(t, "it has joined again", func() bool { return len(b.report().Nodes) == 2 })
	contains(t, a.stderr.String(), "lost its lease")
}
