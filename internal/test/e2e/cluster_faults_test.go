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
	f := &clusterWorkload{workload: newWorkload(t), database: database.Database()}
	for _, name := range []string{"a", "b", "c"} { // the first gets the bots and the clock
		f.nodes = append(f.nodes, f.startNode(name))
		awaitNodes(f.nodes...)
	}
	f.say("keyed", userBob, "hello.")

	f.injectFault("a kill", "keyed", func(n node) { n.kill() })
	f.nodes[0] = f.startNode(f.nodes[0].name)

	f.injectFault("a freeze", "keyless", func(n node) {
		n.signal(syscall.SIGSTOP)
		t.Cleanup(func() { n.signal(syscall.SIGCONT) })
	})
	resumed := f.nodes[0]
	resumed.signal(syscall.SIGCONT)
	resumed.awaitOutput(resumed.stderr, "lost its lease")
	f.nodes[0].server = resumed.awaitRejoin()

	f.injectFault("a crash of the database", "keyed", func(node) {
		database.Crash()
		for i := range 10 {
			f.sayInRandomChat(fmt.Sprint("unstored ", i))
		}
		database.Resume()
	})
	f.injectFault("a SIGTERM", "keyed", func(n node) { n.terminate() })

	f.waitUntilDone()
	f.checkChats()
	f.checkOrder()
	f.checkFlows()
	f.checkTicks()
}

func (f *clusterWorkload) startNode(name string) node {
	return f.launchNode(name, f.database, f.config)()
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
func (f *clusterWorkload) injectFault(fault, channel string, do func(node)) {
	awaitNodes(f.nodes...)
	f.nodes = holderFirst(channel, f.nodes)
	f.srv = f.nodes[1].server
	for i := range 20 {
		f.addLoad(fmt.Sprint("before ", fault, " ", i))
	}

	faultTime := time.Now()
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
		return ticks.Items[0].At.After(faultTime) && !slices.ContainsFunc(running.Items, func(r client.Run) bool { return r.Created.Before(faultTime) })
	})
	took := time.Since(faultTime)
	stopLoad()
	if f.t.Logf("after %s, work resumed in %.1f s", fault, took.Seconds()); took > maxFailoverTime {
		f.t.Errorf("that is over %s", maxFailoverTime)
	}
}

func (f *clusterWorkload) sayInRandomChat(text string) {
	f.say([]string{"keyless", "keyed"}[f.random.IntN(2)], []string{userAlice, userBob}[f.random.IntN(2)], text+".")
	time.Sleep(time.Duration(f.random.IntN(100)) * time.Millisecond) // the moment of the fault is what varies
}

func (f *clusterWorkload) addLoad(text string) {
	if f.sayInRandomChat(text); f.random.IntN(3) == 0 {
		f.flows[strings.ReplaceAll(text, " ", "-")] = ""
		f.actAsOperator()
	}
}

// loadInBackground generates load until stop is called. The caller must not use the workload meanwhile.
func (f *clusterWorkload) loadInBackground(text string) (stop func()) {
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
				f.addLoad(fmt.Sprint(text, " ", i))
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}

// checkOrder checks that each chat's turns ran one at a time, in the order in which they were received.
func (f *clusterWorkload) checkOrder() {
	last := map[string]client.Run{}
	for _, r := range slices.Backward(f.runsFrom("chat")) {
		if before := last[r.Chat]; r.Started.Before(before.Ended) {
			f.t.Errorf("%q began at %s, and %q ended at %s", r.Prompt, r.Started, before.Prompt, before.Ended)
		}
		last[r.Chat] = r
	}
	wantEqual(f.t, "chats", len(last), 4)
}
