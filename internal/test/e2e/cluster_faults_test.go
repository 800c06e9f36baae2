//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"errand/internal/channel/channeltest"
	"errand/internal/client"
	"errand/internal/test/testkit/postgres"
)

// resumesWithin is the promise of docs/guides/cluster.md. Most of it is the lease, which is no matter of speed.
const resumesWithin = 15 * time.Second

// A fleet is a workload on three nodes.
type fleet struct {
	*workload
	database string
	nodes    []node
}

func TestThreeNodesUnderFaults(t *testing.T) {
	database := postgres.Start(t)
	f := &fleet{workload: newWorkload(t), database: database.Database()}
	for _, name := range []string{"a", "b", "c"} { // the first gets the bots and the clock
		f.nodes = append(f.nodes, f.launch(name))
		awaitNodes(f.nodes...)
	}
	f.say("keyed", userBob, "hello.")

	f.strike("a kill", "keyed", func(n node) { n.kill() })
	f.nodes[0] = f.launch(f.nodes[0].name)

	f.strike("a freeze", "keyless", func(n node) {
		n.signal(syscall.SIGSTOP)
		t.Cleanup(func() { n.signal(syscall.SIGCONT) })
	})
	thawed := f.nodes[0]
	thawed.signal(syscall.SIGCONT)
	thawed.await(thawed.stderr, "lost its lease")
	f.nodes[0].server = thawed.rejoined()

	f.strike("a crash of the database", "keyed", func(node) {
		database.Crash()
		for i := range 10 {
			f.chatter(fmt.Sprint("unstored ", i))
		}
		database.Resume()
	})
	f.strike("a SIGTERM", "keyed", func(n node) { n.terminate() })

	f.waitUntilDone()
	f.checkChats()
	f.checkOrder()
	f.checkFlows()
	f.checkTicks()
}

func (f *fleet) launch(name string) node { return f.launchNode(name, f.database, f.config)() }

// rejoined returns a node's server once it has joined again, which is on another port.
func (n node) rejoined() (again *server) {
	pollUntil(n.t, "the node serves again", func() bool {
		var address struct{ URL string }
		err := json.Unmarshal([]byte(n.site.read("../data-"+n.name+"/server.json")), &address)
		again = &server{n.process, address.URL, client.New(address.URL, token)}
		return err == nil && address.URL != n.url
	})
	n.t.Cleanup(again.api.Close)
	return again
}

// strike does something to the node that holds a channel, which it leaves first among the nodes. The load goes on
// before, and until all that was under way then has come through.
func (f *fleet) strike(fault, channel string, do func(node)) {
	awaitNodes(f.nodes...)
	f.nodes = holderFirst(channel, f.nodes)
	f.srv = f.nodes[1].server
	for i := range 20 {
		f.load(fmt.Sprint("before ", fault, " ", i))
	}

	struck := time.Now()
	do(f.nodes[0])
	var probes []chatMessage
	for name := range f.platforms {
		for _, user := range []string{userAlice, userBob} {
			f.say(name, user, fmt.Sprintf("after %s, %s on %s.", fault, user, name))
			probes = append(probes, f.messages[len(f.messages)-1])
		}
	}
	stopLoad := f.loadInBackground("during " + fault)
	for _, probe := range probes {
		f.platforms[probe.channel].Wait(f.t, probe.user, func(bubbles []channeltest.Bubble) bool {
			return slices.ContainsFunc(bubbles, func(b channeltest.Bubble) bool { return strings.Contains(b.Text, "re "+probe.text) })
		})
	}
	pollUntil(f.t, "the schedule has fired, and no run from before is at work", func() bool {
		ticks, err := f.srv.api.Ticks(f.t.Context(), "pulse", "", 1)
		check(f.t, err)
		running, err := f.srv.api.Runs(f.t.Context(), "running", "", 500)
		check(f.t, err)
		return ticks.Items[0].At.After(struck) && !slices.ContainsFunc(running.Items, func(r client.Run) bool { return r.Created.Before(struck) })
	})
	took := time.Since(struck)
	stopLoad()
	if f.t.Logf("after %s, work resumed in %.1f s", fault, took.Seconds()); took > resumesWithin {
		f.t.Errorf("that is over %s", resumesWithin)
	}
}

func (f *fleet) chatter(text string) {
	f.say([]string{"keyless", "keyed"}[f.random.IntN(2)], []string{userAlice, userBob}[f.random.IntN(2)], text+".")
	time.Sleep(time.Duration(f.random.IntN(100)) * time.Millisecond) // the moment of the fault is what varies
}

func (f *fleet) load(text string) {
	if f.chatter(text); f.random.IntN(3) == 0 {
		f.flows[strings.ReplaceAll(text, " ", "-")] = ""
		f.actAsOperator()
	}
}

// loadInBackground has the workload to itself until stop is called.
func (f *fleet) loadInBackground(text string) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for i := 0; ; i++ {
			select {
			case <-stopping:
				return
			case <-f.t.Context().Done():
				return
			case <-time.After(300 * time.Millisecond):
				f.load(fmt.Sprint(text, " ", i))
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}

// checkOrder wants each chat's turns one after the other, as they were received.
func (f *fleet) checkOrder() {
	last := map[string]client.Run{}
	for _, r := range slices.Backward(f.runsFrom("chat")) {
		if before := last[r.Chat]; r.Started.Before(before.Ended) {
			f.t.Errorf("%q began at %s, and %q ended at %s", r.Prompt, r.Started, before.Prompt, before.Ended)
		}
		last[r.Chat] = r
	}
	wantEqual(f.t, "chats", len(last), 4)
}
