package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"errand/internal/agent/acp/acptest"
	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/webhook/webhooktest"
	"errand/internal/channel/wecom/wecomtest"
	"errand/internal/test/testkit/postgres"
)

func TestCallbacksBehindALoadBalancer(t *testing.T) {
	t.Parallel()
	database := postgres.Start(t)
	for name, test := range map[string]func(t *testing.T, database string){
		"WeCom's streams and response URLs":  testWeComCallsNodesInTurn,
		"WeCom's streams outlast the holder": testWeComStreamsOutlastTheHolder,
		"a webhook's chat keeps its order":   testWebhookOrderAcrossNodes,
		"an unsigned request makes no query": func(t *testing.T, url string) { testUnsignedCallbackMakesNoQuery(t, database.StartProxy(url)) },
	} {
		url := database.Database()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, url)
		})
	}
}

// A loadBalancer sends requests to its nodes in turn, even to a node that is down.
type loadBalancer struct {
	nodes []node
	next  atomic.Int64
}

func (l *loadBalancer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Host = strings.TrimPrefix(l.nodes[int(l.next.Add(1)-1)%len(l.nodes)].url, "http://")
	r.Host = r.URL.Host
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
}

// startBalancedNodes starts two nodes that the platform calls in turn. Node a holds the bot, and b has the agent.
func startBalancedNodes(t *testing.T, database string, chat chatPlatform) (a, b node, balancer *loadBalancer) {
	config := "lease: 5s\n" + botConfig(acpEntry("nodes: [b]")) + chat.channelConfig("")
	a = startNode(t, "a", database, config)
	awaitNodes(a)
	b = startNode(t, "b", database, config)
	awaitNodes(a, b)
	wantEqual(t, "the bot's node", b.status().Channels[0].Node, "a")
	balancer = &loadBalancer{nodes: []node{a, b}}
	chat.Platform.(channeltest.CallbackPlatform).CallBack(a.url+"/channels/chat", &http.Client{Transport: balancer})
	return a, b, balancer
}

func testWeComCallsNodesInTurn(t *testing.T, database string) {
	chat, gate := fakeWeComCallback(t), acptest.NewGate(t)
	a, b, balancer := startBalancedNodes(t, database, chat)
	for i, name := range []string{"a", "b"} {
		balancer.next.Store(int64(i))
		chat.Say(userAlice, fmt.Sprintf("@@say %s1 %s @@say %[1]s2", name, gate.Directive("")))
		held := gate.Wait()
		chat.awaitDraft(userAlice, name+"1")
		held.Pass()
		chat.awaitText(userAlice, name+"2")
	}
	a.awaitDelivered(a.awaitRuns(2)...)

	// Each of those messages has left a response URL, although they arrived at different nodes.
	b.fixture.run(0, "--config", "b.yaml", "send", "chat/"+userAlice, "first report")
	b.fixture.run(0, "--config", "b.yaml", "send", "chat/"+userAlice, "second report")
	b.fixture.run(1, "--config", "b.yaml", "send", "chat/"+userAlice, "one too many")
	chat.wantChat(userAlice, "a1a2", "b1b2", "first report", "second report")

	// A long answer fills the stream, and goes on through the response URL.
	balancer.next.Store(1)
	chat.Say(userBob, "@@big 30000")
	a.awaitDelivered(a.awaitRuns(3)...)
	parts := chat.Wait(t, userBob, func(bubbles []channeltest.Bubble) bool { return len(bubbles) == 2 && !bubbles[0].Open })
	wantEqual(t, "the long answer is whole", parts[0].Text+parts[1].Text == strings.Repeat("x", 30000), true)

	// A click has no stream, so its answer uses its own response URL.
	balancer.next.Store(1)
	chat.Click(userBob, userBob, channeltest.Bubble{ID: "card", Buttons: []channel.Button{{Label: "New", Value: "/new"}}}, "New")
	chat.awaitText(userBob, english.ConversationReset)
}

func testWeComStreamsOutlastTheHolder(t *testing.T, database string) {
	chat, gate := fakeWeComCallback(t), acptest.NewGate(t)
	fake := chat.Platform.(*wecomtest.CallbackServer)
	a, b, _ := startBalancedNodes(t, database, chat)
	chat.Say(userAlice, fmt.Sprintf(`@@say one %s @@say " two" %[1]s @@say " three"`, gate.Directive("")))
	alice := gate.Wait()
	chat.awaitDraft(userAlice, "one")
	chat.Say(userBob, fmt.Sprintf(`@@say begun %s @@say " and done"`, gate.Directive("")))
	bob := gate.Wait()
	chat.awaitDraft(userBob, "begun")

	// The holder dies in the middle of Alice's answer, and while Bob's final frame waits for a poll.
	conn, err := pgx.Connect(t.Context(), database)
	check(t, err)
	defer conn.Close(t.Context())
	fake.Mute(true)
	bob.Pass()
	pollUntil(t, "the final frame is stored", func() (stored bool) {
		check(t, conn.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM errand.bot_values WHERE value LIKE '%"finish":true%')`).Scan(&stored))
		return stored
	})
	a.kill()
	fake.Mute(false)
	chat.awaitText(userBob, "begun and done")

	pollUntil(t, "node b has taken over", func() bool { return b.status().Channels[0].Node == "b" })
	alice.Pass()
	alice = gate.Wait()
	chat.awaitDraft(userAlice, "one two")
	alice.Pass()
	b.awaitDelivered(b.awaitRuns(2)...)
	b.fixture.run(0, "--config", "b.yaml", "send", "chat/"+userAlice, "a report")
	chat.awaitText(userAlice, "three")
	chat.wantChat(userAlice, "one two three", "a report")
	chat.wantChat(userBob, "begun and done")
}

func testWebhookOrderAcrossNodes(t *testing.T, database string) {
	chat := fakeStarter(webhooktest.New, webhooktest.Keys)(t)
	a, _, _ := startBalancedNodes(t, database, chat)
	var prompts, answers []string
	for i := range 8 {
		prompts, answers = append(prompts, fmt.Sprint("@@say ", i)), append(answers, fmt.Sprint(i))
		chat.Say(userAlice, prompts[i])
	}
	chat.Say(userAlice, "@@recall")
	a.awaitDelivered(a.awaitRuns(9)...)
	chat.wantChat(userAlice, append(answers, strings.Join(prompts, "\n"))...)
}

// While the proxy is paused, a request that made a query would get no response.
func testUnsignedCallbackMakesNoQuery(t *testing.T, proxy *postgres.Proxy) {
	a := startNode(t, "a", proxy.URL, "lease: 10m\n"+fakeWeComCallback(t).channelConfig("agent: echo"))
	awaitNodes(a)
	defer proxy.Pause()()
	for _, method := range []string{"GET", "POST"} {
		wantEqual(t, method, a.request(method, "/channels/chat?msg_signature=0&timestamp=1&nonce=n", `{"encrypt":"AAAA"}`).StatusCode, http.StatusForbidden)
	}
}
