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
		"any node serves any call":                 testAnyNodeServesAnyCall,
		"a step goes to the node with its agent":   testStepRunsOnItsAgentsNode,
		"a chat and its agent are on two nodes":    testChatAndAgentOnDifferentNodes,
		"a conversation stays until its node goes": testConversationStaysOnItsNode,
		"a session is controlled from any node":    testSessionIsControlledFromAnyNode,
		"any node takes a callback":                testAnyNodeAcceptsCallbacks,
		"an installation is copied whole":          testMigrateToPostgres,
		"a node that is cut off stops its agents":  func(t *testing.T, url string) { testDisconnectedNodeStopsItsAgents(t, url, database.StartProxy(url)) },
	} {
		url := database.Database()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, url)
		})
	}
}

func testSessionIsControlledFromAnyNode(t *testing.T, database string) {
	config, gate := botConfig(acpEntry("nodes: [a]", acptest.Controls)), acptest.NewGate(t)
	a, b := startNode(t, "a", database, config), startNode(t, "b", database, config)
	awaitNodes(a, b)
	b.say("talk", "/model small")
	id := b.say("talk", gate.Directive("work")).Run.ID
	gate.Wait()
	wantContains(t, b.say("talk", "/steer @@settings @@after "+strconv.Quote(gate.Directive("late")+" @@say late")).Reply, "Passed on")
	gate.Wait().Pass() // The second prompt repeats the first.
	wantContains(t, b.awaitReply(id), "small")
	wantContains(t, b.say("talk", "/model").Reply, "`big`")
	gate.Wait().Pass()
	wantEqual(t, "the words after the turn", b.awaitReply(b.awaitRuns(2)[1]), "late")
}

func testAnyNodeServesAnyCall(t *testing.T, database string) {
	config := botConfig(acpEntry("nodes: [a]"))
	awaitA := newFixture(t, "").launchNode("a", database, config) // Both nodes start at once, on a database with no tables.
	b, a := startNode(t, "b", database, config), awaitA()
	awaitNodes(a, b)
	ctx := t.Context()

	hanging := b.startTurn("talk", "@@say begun @@hang")
	wantEqual(t, "the live trace", b.awaitEventType(hanging, trace.Text, "").Text, "begun")
	a.wantLoad(1, 0)
	var waiting []string
	for i := range 6 {
		waiting = append(waiting, []node{a, b}[i%2].startTurn("talk", fmt.Sprint("@@say ", i)))
	}
	asking := b.startTurn("talk", `@@ask execute command="make clean"`)
	cancelled, err := b.api.Cancel(ctx, hanging, client.CancelRequest{})
	check(t, err)
	wantEqual(t, "status", b.awaitSettled(cancelled.ID).Status, "cancelled")

	question := b.awaitEventType(asking, trace.QuestionAsked, "").ID
	_, err = b.api.Answer(ctx, question, "allow")
	check(t, err)
	wantEqual(t, "answer", b.awaitReply(asking), "allow_once")
	wantProblem(t, b.request("POST", "/api/runs/"+asking+"/cancel", "{}"), http.StatusConflict, "already ended")
	wantEqual(t, "the last queued turn", b.awaitReply(waiting[5]), "5")
	wantContains(t, a.awaitReply(a.startTurn("talk", "@@recall")), "say 0\n@@say 1\n@@say 2\n@@say 3\n@@say 4\n@@say 5\n")

	// Only one node runs the schedules, but each of them can change one.
	for i, n := range []node{a, b} {
		other, name := []node{b, a}[i], "from-"+n.name
		n.fixture.run(0, "--config", n.name+".yaml", "schedule", "add", name, "--cron", "0 9 * * *", "--zone", "Asia/Shanghai", "--agent", "echo", name)
		stdout, _ := other.fixture.run(0, "--config", other.name+".yaml", "schedule", "list")
		wantContains(t, stdout, name, "09:00:00 +08:00")
		started, err := other.api.RunSchedule(ctx, name)
		check(t, err)
		wantEqual(t, "the schedule's run", n.awaitReply(started.ID), name)
		other.fixture.run(0, "--config", other.name+".yaml", "schedule", "edit", name, "--every", "1s", "edited")
		var ticks []client.Tick
		pollUntil(t, "the edit has a tick", func() bool { ticks = n.ticks(name); return len(ticks) > 1 })
		wantEqual(t, "the answer after the edit", n.awaitReply(ticks[len(ticks)-2].Run), "edited")
		check(t, other.api.RemoveSchedule(ctx, name))
		wantProblem(t, n.request("GET", "/api/schedules/"+name, ""), http.StatusNotFound, "no schedule")
	}

	metrics, err := io.ReadAll(a.request("GET", "/metrics", "").Body)
	check(t, err)
	wantContains(t, string(metrics), `errand_node_ready{node="b"}`)

	// On a machine with no server, a command joins the cluster while it runs.
	outsideNode := newFixture(t, "database: "+database+"\n"+config)
	stdout, _ := outsideNode.run(0, "status")
	wantContains(t, stdout, "not running here", "node a", "node b", "and the schedules", "acp, on a")
	stdout, _ = outsideNode.run(0, "ask", "@@say hello")
	wantContains(t, stdout, "hello")
	_, stderr := outsideNode.run(1, "backup")
	wantContains(t, stderr, "pg_dump")
	_, stderr = outsideNode.run(2, "qc", "run", "plan.yaml")
	wantContains(t, stderr, "no database")

	// With no token in the config, each data directory gets the cluster's shared token.
	var kept []string
	for range 2 {
		f := newFixture(t, "")
		f.write("errand.yaml", "data: ../data\ndatabase: "+database)
		f.run(0, "status")
		kept = append(kept, f.read("../data/token"))
	}
	wantEqual(t, "the second token", kept[1], kept[0])
	a.terminate()
	b.terminate()
	_, stderr = outsideNode.run(1, "ask", "hello")
	wantContains(t, stderr, "no node is serving")
}

func testStepRunsOnItsAgentsNode(t *testing.T, database string) {
	config := func(node string) string {
		entry := "{kind: command, dir: agent, command: [sh, -c, 'echo " + node + "'], nodes: [%s]}"
		return fmt.Sprintf("agents:\n  left: "+entry+"\n  right: "+entry+"\n", "A", "b")
	}
	a := startNode(t, "a", database, config("a"))
	id := a.startRun(client.RunRequest{Draft: &client.Draft{File: "relay.yaml", Source: `
steps:
  - {id: one, agent: left, prompt: go}
  - id: both
    parallel:
      x: [{id: two, agent: right, prompt: go}]
      y: [{id: three, agent: left, prompt: go}]
  - {id: four, agent: left, prompt: go}
`}})
	a.awaitEventType(id, trace.StepEnded, "three")
	if bot := a.status().Agents[2]; bot.Name != "right" || len(bot.Nodes) != 0 {
		t.Errorf("an agent that no node has: %+v", bot)
	}
	stdout, _ := a.fixture.run(1, "--config", "a.yaml", "doctor")
	wantContains(t, stdout, "✗ agent right", "start Errand on b")
	startNode(t, "b", database, config("b"))
	wantEqual(t, "status", a.awaitSettled(id).Status, "succeeded")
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

func testChatAndAgentOnDifferentNodes(t *testing.T, database string) {
	chat := fakeWeCom(t)
	config := botConfig(acpEntry("nodes: [b]", acptest.Images)) + chat.channelConfig("admins: ["+userAlice+"]")
	a := startNode(t, "a", database, config)
	awaitNodes(a)
	b := startNode(t, "b", database, config)
	awaitNodes(a, b)
	wantEqual(t, "the bot's node", b.status().Channels[0].Node, "a")

	chat.Say(userAlice, "@@say streaming @@hang")
	chat.awaitDraft(userAlice, "streaming")
	chat.Say(userAlice, "@@say queued")
	chat.awaitDraft(userAlice, english.Queued)
	chat.Say(userAlice, "/stop")
	chat.awaitText(userAlice, fmt.Sprintf(english.Stopped, 2))

	chat.Say(userAlice, `@@ask execute command="make clean"`)
	chat.Click(userAlice, userAlice, chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return len(b.Buttons) > 0 }), english.Allow)
	chat.awaitText(userAlice, "allow_once")

	chat.Post(channeltest.Post{User: userAlice, File: channeltest.Picture})
	chat.awaitText(userAlice, fmt.Sprintf("image/png of %d bytes", len(channeltest.Picture.Data)))
	upload, err := a.api.Upload(t.Context(), "picture.png", bytes.NewReader(channeltest.Picture.Data))
	check(t, err)
	outcome, err := a.api.PostMessage(t.Context(), "mine", client.Message{Files: []string{upload.ID}})
	check(t, err)
	wantContains(t, a.awaitReply(outcome.Run.ID), "image/png of")

	b.fixture.write("agent/report.txt", "the figures")
	chat.Say(userAlice, "@@say MEDIA:report.txt")
	wantEqual(t, "the file", string(chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return b.File != nil }).File.Data), "the figures")
	copies, err := filepath.Glob(filepath.Join(a.fixture.dir, "../data-a/files/kept/*/report.txt"))
	check(t, err)
	wantEqual(t, "copies on the bot's node", len(copies), 1)

	child := b.awaitReply(a.startTurn("other", "@@child"))
	pid, _ := strconv.Atoi(child)
	chat.Say(userAlice, "/new")
	chat.awaitText(userAlice, english.ConversationReset)
	_, err = a.api.PostMessage(t.Context(), "other", client.Message{Text: "/new"})
	check(t, err)
	_, err = a.api.PostMessage(t.Context(), "mine", client.Message{Text: "/new"})
	check(t, err)
	b.fixture.awaitAgentExit(pid)
}

func testConversationStaysOnItsNode(t *testing.T, database string) {
	chat := fakeTelegram(t)
	config := botConfig(acpEntry("")) + chat.channelConfig("")
	a := startNode(t, "a", database, config)
	awaitNodes(a)
	chat.Say(userAlice, "@@say remember")
	a.awaitDelivered(a.awaitRuns(1)...)

	// The conversation survives a restart of its node, although another node is available meanwhile.
	b := startNode(t, "b", database, config)
	a.terminate()
	pollUntil(t, "node b has taken over", func() bool { return b.status().Channels[0].Node == "b" })
	a = a.fixture.launchNode("a", database, config)()
	awaitNodes(a, b)
	chat.Say(userAlice, "@@recall")
	a.awaitDelivered(a.awaitRuns(2)...)

	a.terminate()
	chat.Say(userAlice, "@@say moved")
	b.awaitDelivered(b.awaitRuns(3)...)
	chat.wantChat(userAlice, "remember", "@@say remember", english.MemoryLost+"\n\nmoved")

	// A message that no node can have tried to send is not labelled as a repeat.
	c := startNode(t, "c", database, "") // This node has no bot.
	b.terminate()
	sending := b.fixture.start("--config", "b.yaml", "send", "chat/"+userAlice, "meanwhile")
	pollUntil(t, "the message is pending", func() bool { return !c.noDeliveryDue() })
	startNode(t, "d", database, config)
	wantEqual(t, "exit", sending.wait(), 0)
	wantEqual(t, "the last bubble", chat.Bubbles(userAlice)[3].Text, "meanwhile")
}

func testAnyNodeAcceptsCallbacks(t *testing.T, database string) {
	chat := fakeStarter(webhooktest.New, webhooktest.Keys)(t)
	config := chat.channelConfig("agent: echo")
	nodes := []node{startNode(t, "a", database, config), startNode(t, "b", database, config)}
	awaitNodes(nodes...)
	other := holderFirst("chat", nodes)[1]
	chat.Platform.(channeltest.CallbackPlatform).CallBack(other.url+"/channels/chat", &http.Client{Transport: &http.Transport{DisableKeepAlives: true}})
	chat.Say(userAlice, "passed on")
	chat.awaitText(userAlice, "passed on")
	wantEqual(t, "an unsigned one", other.request("POST", "/channels/chat", "{}").StatusCode, http.StatusUnauthorized)
}

func testMigrateToPostgres(t *testing.T, database string) {
	f := restoreRelease(t, "testdata/released/1")
	// Replace the release's config, because a server would try to connect to its bots and agents.
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(down.Close)
	f.writeConfig(fmt.Sprintf(`database: %s
channels: {phone: {kind: telegram, token: "123456:not-a-real-token", url: %q}}
schedules: {digest: {cron: "@yearly", agent: echo, prompt: Summarise.}}
`, database, down.URL))
	_, stderr := f.run(1, "serve")
	wantContains(t, stderr, "errand migrate")
	stdout, _ := f.run(0, "migrate")
	wantContains(t, stdout, "runs", "compared")
	_, stderr = f.run(1, "migrate")
	wantContains(t, stderr, "nothing was copied")
	f.serve()
	f.checkReleasedData()
}

func testDisconnectedNodeStopsItsAgents(t *testing.T, database string, proxy *postgres.Proxy) {
	config := botConfig(acpEntry("repeatable: true"))
	a := startNode(t, "a", proxy.URL, "lease: 5s\n"+config)
	gate := acptest.NewGate(t)
	id := a.startTurn("", "@@pid "+gate.Directive("at work"))
	pid, err := strconv.Atoi(a.awaitEventType(id, trace.Text, "").Text)
	check(t, err)
	gate.Wait()
	wantEqual(t, "the first agent lives", a.fixture.agentAlive(pid), true)
	b := startNode(t, "b", database, config)

	restore := proxy.Pause()
	defer restore()
	second := gate.Wait()
	wantEqual(t, "the first agent lives beside the second", a.fixture.agentAlive(pid), false)
	second.Pass()
	b.awaitReply(id)

	restore()
	pollUntil(t, "the node has rejoined", func() bool { return len(b.status().Nodes) == 2 })
	wantContains(t, a.stderr.String(), "lost its lease")
}
