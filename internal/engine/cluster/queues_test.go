package cluster

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"errand/internal/storage/store"
	"errand/internal/test/testkit/postgres"
)

// These tests cover store.Queues and the reaper. They are here because the queues need DBOS's tables. No node takes
// work from DBOS, so each test decides the order of events.
func TestQueues(t *testing.T) {
	server := postgres.Start(t)
	for name, test := range map[string]func(*fixture){
		"a queue has one workflow and one holder":  testOneHolder,
		"a wake is not lost in a release":          testWakeDuringRelease,
		"a queue goes to its home while it serves": testHome,
		"a queue wakes when its time has come":     testWakeWhenDue,
		"a queue waits for an absent node":         testParked,
		"a lost workflow is resumed":               testResume,
	} {
		url := server.Database()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &fixture{T: t, server: server, url: url}
			f.a, f.b = f.join("a"), f.join("b")
			test(f)
		})
	}
}

const key, turns = "api/talk", turnsPrefix + "bot"

type fixture struct {
	*testing.T
	server *postgres.Server
	url    string
	a, b   *store.Cluster
	reaper *reaper
}

func (f *fixture) join(name string) *store.Cluster {
	s, err := store.Join(store.JoinOptions{URL: f.url, Dir: f.TempDir(), Name: name, Serving: true, Lease: time.Hour, Committed: func([]store.Change) {}})
	f.must(err)
	w, err := openWorkflows(s, nil)
	f.must(err)
	f.Cleanup(func() { w.close(); _ = s.Close() })
	n := &Node{Store: s, workflows: w}
	n.Queues = &Queues{node: n}
	f.must(n.Queues.Configure(nil))
	f.reaper = &reaper{Node: n} // of the node that joins last
	return s
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) want(what string, got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// workflow returns the id of the queue's workflow, and its status and queue in DBOS.
func (f *fixture) workflow() (id, state string) {
	row := f.server.SQL(f.url, `SELECT workflow, status || ' in ' || queue_name FROM errand.queues JOIN errand_dbos.workflow_status ON workflow_uuid = workflow`)
	id, state, _ = strings.Cut(row, "|")
	return id, state
}

func (f *fixture) wantEnqueued(what, target string) (id string) {
	f.Helper()
	id, state := f.workflow()
	f.want(what, state, "ENQUEUED in "+target)
	return id
}

func (f *fixture) wake() { f.must(f.b.Apply(store.WakeQueue{Key: key, Target: turns})) }

// claim does what DBOS does before it runs the queue's workflow.
func (f *fixture) claim(by *store.Cluster) (id string) {
	return f.server.SQL(f.url, `UPDATE errand_dbos.workflow_status SET status = 'PENDING', executor_id = '`+by.ID+`', started_at_epoch_ms = 1
		WHERE workflow_uuid IN (SELECT workflow FROM errand.queues) RETURNING workflow_uuid`)
}

// start reports whether node a holds the queue.
func (f *fixture) start(workflow string) bool {
	target, err := f.a.Queues.Start(key, workflow, "a")
	f.must(err)
	return target != ""
}

// hold wakes the queue, and makes node a its holder.
func (f *fixture) hold() store.QueueUnchanged {
	f.wake()
	f.want("started", f.start(f.claim(f.a)), true)
	version, err := f.a.Queues.Version(key)
	f.must(err)
	return store.QueueUnchanged{Key: key, Version: version}
}

func testOneHolder(f *fixture) {
	f.wake()
	first := f.wantEnqueued("a new queue", turns)
	f.wake()
	f.want("the workflow after a second run", f.wantEnqueued("a second run", turns), first)

	f.must(f.b.Queues.AddCommand("id", key, "cancel"))
	second := f.wantEnqueued("a command does not wait for a worker", store.AnyNode)
	f.want("starts", []bool{f.start(first), f.start(second), f.start(second)}, []bool{false, true, false})
	f.must(f.b.Queues.AddCommand("id2", key, "cancel"))
	held, _ := f.workflow()
	f.want("the workflow of a held queue", held, second)
}

func testWakeDuringRelease(f *fixture) {
	read := f.hold()
	f.wake()
	f.want("a new run is refused", errors.Is(f.a.Apply(read), store.ErrQueueChanged), true)
	f.want("the release is refused", errors.Is(f.a.Queues.Release(store.QueueRelease{QueueUnchanged: read, Target: turns}), store.ErrQueueChanged), true)
	_, state := f.workflow()
	f.want("the workflow", state, "PENDING in "+turns)

	read.Version++
	f.must(f.a.Queues.Release(store.QueueRelease{QueueUnchanged: read}))
	f.wake()
	f.wantEnqueued("a wake after the release", turns)
}

func testHome(f *fixture) {
	f.must(f.a.Queues.Release(store.QueueRelease{QueueUnchanged: f.hold(), Stays: true}))
	f.must(f.b.Queues.Prune())
	f.wake()
	f.must(f.reaper.reap())
	f.wantEnqueued("while the home serves", store.OwnPrefix+"a")
	f.must(f.a.StopServing())
	f.must(f.reaper.reap())
	f.wantEnqueued("after it has stopped", store.AnyNode)
}

func testWakeWhenDue(f *fixture) {
	for _, c := range []struct {
		in   time.Duration
		want string
	}{{time.Hour, ""}, {-time.Second, "ENQUEUED in " + store.AnyNode}} {
		f.must(f.a.Queues.Release(store.QueueRelease{QueueUnchanged: f.hold(), Wake: time.Now().Add(c.in)}))
		f.must(errors.Join(f.b.Queues.Prune(), f.reaper.reap()))
		_, state := f.workflow()
		f.want("due in "+c.in.String(), state, c.want)
	}
}

func testParked(f *fixture) {
	const absent = flowsPrefix + "builder"
	park := func() {
		f.must(f.a.Queues.Release(store.QueueRelease{QueueUnchanged: f.hold(), Target: absent, Parked: true}))
	}
	park()
	f.must(f.b.Queues.WakeDue([]string{store.AnyNode}, []string{absent}))
	f.wantEnqueued("while the config has the agent", absent)
	f.wake()
	f.wantEnqueued("with a new run, which may need no such node", turns)
	park()
	f.must(f.b.Queues.WakeDue([]string{store.AnyNode}, []string{}))
	f.wantEnqueued("once the agent has left the config", store.AnyNode)
}

func testResume(f *fixture) {
	reap := func() { f.reaper.searched = time.Time{}; f.must(f.reaper.reap()) }
	f.must(f.b.RenewLease(Status{Targets: []string{turns}}))
	f.wake()
	id := f.claim(f.a)
	reap()
	f.want("the workflow", f.wantEnqueued("claimed, but never started", turns), id)

	f.hold()
	reap()
	_, state := f.workflow()
	f.want("held by a live node", state, "PENDING in "+turns)
	f.must(f.a.Leave())
	reap()
	f.want("the workflow", f.wantEnqueued("its node is gone", turns), id)

	// If a workflow runs twice, the run that does not get the queue ends it in DBOS.
	f.a = f.join("a")
	f.hold()
	f.server.SQL(f.url, `UPDATE errand_dbos.workflow_status SET status = 'SUCCESS'`)
	f.must(f.a.Leave())
	reap()
	f.wantEnqueued("its node is gone, and its workflow has ended", store.AnyNode)
}
