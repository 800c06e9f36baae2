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

// maxFailoverTime is the failover time that the manual promises. Most of it is the lease, which does not depend
// on the machine's speed.
const maxFailoverTime = 15 * time.Second

// A clusterWorkload is a workload that runs on three nodes.
type clusterWorkload struct {
	*workload
	database string
	nodes    []node
}

func TestThreeNodesUnderFaults(t *testing.T) {
	database := postgres.Start(t)
	w := &clusterWorkload{workload: newWorkload(t), database: database.Database()}
	for _, name := range []string{"a", "b", "c"} { // The first node gets the bots and the schedules.
		w.nodes = append(w.nodes, w.startNode(name))
		awaitNodes(w.nodes...)
	}
	w.say("keyed", userBob, "hello.")

	w.injectFault("a kill", "keyed", func(n node) { n.kill() })
	w.nodes[0] = w.startNode(w.nodes[0].name)

	w.injectFault("a freeze", "keyless", func(n node) {
		n.signal(syscall.SIGSTOP)
		t.Cleanup(func() { n.signal(syscall.SIGCONT) })
		// Feishu would keep sending some events to the frozen node's socket, and repeat them only after 15 seconds.
		w.platforms["keyed"].Drop()
	})
	resumed := w.nodes[0]
	resumed.signal(syscall.SIGCONT)
	resumed.awaitOutput(resumed.stderr, "lost its lease")
	w.nodes[0].server = resumed.awaitRejoin()

	w.injectFault("a crash of the database", "keyed", func(node) {
		database.Crash()
		for i := range 10 {
			w.sayInRandomChat(fmt.Sprint("unstored ", i))
		}
		database.Resume()
	})
	w.injectFault("a SIGTERM", "keyed", func(n node) { n.terminate() })

	w.waitUntilDone()
	w.checkChats()
	w.checkOrder()
	w.checkFlows()
	w.checkTicks()
}

func (w *clusterWorkload) startNode(name string) node {
	return w.launchNode(name, w.database, w.config)()
}

// awaitRejoin waits until a node has rejoined the cluster, and returns its server, which has a new port.
func (n node) awaitRejoin() (again *server) {
	pollUntil(n.t, "the node serves again", func() bool {
		var address struct{ URL string }
		err := json.Unmarshal([]byte(n.fixture.read("../data-"+n.name+"/server.json")), &address)
		again = &server{n.process, address.URL, client.New(address.URL, token)}
		return err == nil && address.URL != n.url
	})
	n.t.Cleanup(again.api.Close)
	return again
}

// injectFault applies a fault to the node that holds a channel, and moves that node to the front of the list. It
// generates load before the fault, and until all work that was running at the fault has finished.
func (w *clusterWorkload) injectFault(fault, channel string, do func(node)) {
	awaitNodes(w.nodes...)
	w.nodes = holderFirst(channel, w.nodes)
	w.srv = w.nodes[1].server
	for i := range 20 {
		w.addLoad(fmt.Sprint("before ", fault, " ", i))
	}

	faultTime := time.Now()
	do(w.nodes[0])
	var probes []chatMessage
	for name := range w.platforms {
		for _, user := range []string{userAlice, userBob} {
			w.say(name, user, fmt.Sprintf("after %s, %s on %s.", fault, user, name))
			probes = append(probes, w.messages[len(w.messages)-1])
		}
	}
	stopLoad := w.loadInBackground("during " + fault)
	for _, probe := range probes {
		w.platforms[probe.channel].Wait(w.t, probe.user, func(bubbles []channeltest.Bubble) bool {
			return slices.ContainsFunc(bubbles, func(b channeltest.Bubble) bool { return strings.Contains(b.Text, "re "+probe.text) })
		})
	}
	pollUntil(w.t, "the schedule has fired, and no run from before is at work", func() bool {
		ticks, err := w.srv.api.Ticks(w.t.Context(), "pulse", "", 1)
		check(w.t, err)
		running, err := w.srv.api.Runs(w.t.Context(), "running", "", 500)
		check(w.t, err)
		return ticks.Items[0].At.After(faultTime) && !slices.ContainsFunc(running.Items, func(r client.Run) bool { return r.Created.Before(faultTime) })
	})
	took := time.Since(faultTime)
	stopLoad()
	w.t.Logf("after %s, work resumed in %.1f s", fault, took.Seconds())
	if took > maxFailoverTime {
		w.t.Errorf("that is over %s", maxFailoverTime)
	}
}

func (w *clusterWorkload) sayInRandomChat(text string) {
	w.say([]string{"keyless", "keyed"}[w.random.IntN(2)], []string{userAlice, userBob}[w.random.IntN(2)], text+".")
	time.Sleep(time.Duration(w.random.IntN(100)) * time.Millisecond) // The random sleep varies the moment of the fault.
}

func (w *clusterWorkload) addLoad(text string) {
	w.sayInRandomChat(text)
	if w.random.IntN(3) == 0 {
		w.flows[strings.ReplaceAll(text, " ", "-")] = ""
		w.actAsOperator()
	}
}

// loadInBackground generates load until stop is called. The caller must not use the workload meanwhile.
func (w *clusterWorkload) loadInBackground(text string) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for i := 0; ; i++ {
			select {
			case <-stopping:
				return
			case <-w.t.Context().Done():
				return
			case <-time.After(300 * time.Millisecond):
				w.addLoad(fmt.Sprint(text, " ", i))
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}

// checkOrder checks that each chat's turns ran one at a time, in the order in which they were received.
func (w *clusterWorkload) checkOrder() {
	last := map[string]client.Run{}
	for _, r := range slices.Backward(w.runsFrom("chat")) {
		if before := last[r.Chat]; r.Started.Before(before.Ended) {
			w.t.Errorf("%q began at %s, and %q ended at %s", r.Prompt, r.Started, before.Prompt, before.Ended)
		}
		last[r.Chat] = r
	}
	wantEqual(w.t, "chats", len(last), 4)
}
