package runner

import (
	"context"
	"database/sql"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/flowrepo"
	"errand/internal/host/proc"
	"errand/internal/storage/store"
	"errand/internal/text/i18n"
	"errand/internal/text/redact"
)

const secret = "hunter2-hunter2"

// A fakeAgent runs a function as its turn.
type fakeAgent struct {
	traits agent.Traits
	run    func(ctx context.Context, turn agent.Turn, host agent.Host) error
	closed bool
}

func (s *fakeAgent) Traits() agent.Traits { return s.traits }
func (s *fakeAgent) Release(string)       {}
func (s *fakeAgent) Close()               { s.closed = true }
func (s *fakeAgent) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	return s.run(ctx, turn, host)
}

type noOutbox struct{}

func (noOutbox) Post(run.Message)       {}
func (noOutbox) Preview(_, _, _ string) {}

// A fixture is a runner with a real database and one agent named coder.
type fixture struct {
	*Runner
	t       testing.TB
	dir     string
	store   *store.DB
	flows   *flowrepo.Repo
	stopped bool
}

func newFixture(t testing.TB, dir string, coder agent.Agent) *fixture {
	t.Helper()
	db, err := store.Open(dir)
	must(t, err)
	procs, err := proc.Open(filepath.Join(dir, "processes"), 0)
	must(t, err)
	f := &fixture{t: t, dir: dir, store: db, flows: flowrepo.New(db.Flows, func() flow.CheckEnv { return flow.CheckEnv{} })}
	f.Runner = New(Deps{
		Runs: db.Runs, Events: db.Events, Inbox: db.Inbox, Conversations: db.Conversations, Audit: db.Audit,
		Access: access.New(db.Senders, db.People, db.Runs),
		Procs:  procs, Outbox: noOutbox{}, Redactor: redact.New(secret), Log: slog.New(slog.DiscardHandler),
		Program: f.flows.Program, Workspace: dir, RunFolders: filepath.Join(dir, RunFoldersName),
	})
	f.configure(coder)
	must(t, f.Recover())
	t.Cleanup(f.stop)
	return f
}

func (f *fixture) configure(coder agent.Agent) {
	agents := map[string]Agent{}
	if coder != nil {
		agents["coder"] = Agent{Agent: coder, Config: &config.Agent{Dir: f.dir, MaxTurns: 2, Timeout: time.Hour, PermissionTimeout: 3 * time.Hour}}
	}
	f.Configure(agents, run.Env{Phrases: i18n.For("en")})
}

func (f *fixture) stop() {
	if !f.stopped {
		f.stopped = true
		now, cancel := context.WithCancel(context.Background())
		cancel()
		f.Shutdown(now)
		f.deps.Procs.Close()
		must(f.t, f.store.Close())
	}
}

// restart simulates a kill: it starts a new runner on a copy of the current database files.
func (f *fixture) restart(coder agent.Agent) *fixture {
	dir := f.t.TempDir()
	for _, name := range []string{"errand.db", "errand.db-wal"} {
		data, err := os.ReadFile(filepath.Join(f.dir, name))
		must(f.t, err)
		must(f.t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	f.stop()
	return newFixture(f.t, dir, coder)
}

func (f *fixture) ask(conversation, prompt string) string {
	f.t.Helper()
	id, _, err := f.Submit(Request{By: identity.Owner(), Origin: run.Origin{Conversation: conversation}, Prompt: prompt})
	must(f.t, err)
	return id
}

func (f *fixture) flowRequest(source string) Request {
	f.t.Helper()
	entry, err := f.flows.Snapshot("test.yaml", source)
	must(f.t, err)
	return Request{By: identity.Owner(), Flow: entry.Flow, Program: entry.Program}
}

func (f *fixture) submit(request Request) string {
	id, _, err := f.Submit(request)
	must(f.t, err)
	return id
}

// await returns a run once it needs a person or has ended.
func (f *fixture) await(id string) run.Run {
	changed, stop := f.store.Events.Watch(id)
	defer stop()
	for {
		status, err := f.store.Runs.Status(id)
		must(f.t, err)
		if status != run.Queued && status != run.Running {
			r, err := f.store.Runs.Get(id)
			must(f.t, err)
			return r
		}
		<-changed
	}
}

func (f *fixture) expect(id string, status run.Status, result string) {
	f.t.Helper()
	if r := f.await(id); r.Status != status || string(r.Output)+r.Error != result {
		f.t.Errorf("the run is %s with %s%s; want %s with %s", r.Status, r.Output, r.Error, status, result)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// execSQL changes the database without the runner's knowledge.
func (f *fixture) execSQL(statement string) {
	f.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(f.dir, store.FileName))
	must(f.t, err)
	defer db.Close()
	_, err = db.Exec(statement)
	must(f.t, err)
}
