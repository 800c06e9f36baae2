package schedule_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/host/proc"
	"errand/internal/source/chat"
	"errand/internal/source/schedule"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/text/i18n"
	"errand/internal/text/redact"
)

// baseConfig is the start of every config. Ann and Bob are allowed, and Ann is the admin.
const baseConfig = `
zone: UTC
agents: {coder: {kind: scripted, max_turns: 50, timeout: 10h, permission_timeout: 10h}}
channels: {work: {kind: bot, allow: [ann, bob], admins: [ann], placeholder: ""}}
`

var (
	owner   = identity.Owner()
	english = i18n.For("en")
)

// A fixture is a scheduler with a real store, runner and chat service, a scripted agent, and a wall clock
// that tests can set. The sent messages and the agent's turns are kept across restarts.
type fixture struct {
	*schedule.Scheduler
	t         testing.TB
	workspace string
	data      string
	config    string
	agent     *scriptedAgent
	// clockOffset is how far the wall clock is ahead of the timers' clock.
	clockOffset atomic.Int64
	// takeover, if set, makes the next start that of a node which fires only once this is closed.
	takeover chan struct{}

	store  *store.DB
	runner *runner.Runner
	flows  *flowrepo.Repo
	chat   *chat.Service
	access *access.Directory
	bot    *chat.Bot
	stop   func()

	mu           sync.Mutex
	sent         []run.Message
	messageCount int
}

// withFixture runs a test on a fake clock, with a fixture that has started at the given time.
func withFixture(t *testing.T, at, config string, test func(*testing.T, *fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, config)
		f.setClock(at)
		f.start()
		test(t, f)
	})
}

func newFixture(t testing.TB, config string) *fixture {
	f := &fixture{t: t, workspace: t.TempDir(), data: t.TempDir(), config: config, agent: &scriptedAgent{}, stop: func() {}}
	t.Cleanup(func() { f.stop() })
	empty, err := emptyDatabase()
	must(t, err)
	must(t, os.WriteFile(filepath.Join(f.data, "errand.db"), empty, 0o600))
	return f
}

// emptyDatabase is created once, so that each fixture can skip the migrations.
var emptyDatabase = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "ledger")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	db, err := store.Open(dir)
	if err == nil {
		err = db.Close()
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "errand.db"))
})

func (f *fixture) start() {
	f.startWithoutWaiting()
	synctest.Wait()
}

func (f *fixture) startWithoutWaiting() {
	var err error
	f.store, err = store.Open(f.data)
	must(f.t, err)
	procs, err := proc.Open(filepath.Join(f.data, "processes"), 0)
	must(f.t, err)
	log, db := slog.New(slog.DiscardHandler), f.store
	f.flows = flowrepo.New(db.Flows, func() flow.CheckEnv { return flow.CheckEnv{} })
	f.access = access.New(db.Senders, db.People, db.Runs)
	f.runner = f.newRunner(procs)
	f.Scheduler = schedule.New(schedule.Deps{
		Runs: db.Runs, Schedules: db.Schedules, Runner: f.runner, Flows: f.flows, Outbox: f, Log: log, Access: f.access, Now: f.now,
		Audit: db.Audit, Shared: f.takeover != nil,
	})
	f.chat = chat.New(chat.Deps{Runs: db.Runs, Inbox: db.Inbox, Senders: db.Senders, Conversations: db.Conversations, Deliveries: db.Deliveries,
		Access: f.access, Runner: f.runner, Flows: f.flows, Outbox: f, Schedules: f.Scheduler, Redactor: redact.New()})
	f.bot = f.chat.NewBot("work", fakeChannel{}, log)
	f.configure()
	must(f.t, f.runner.Recover())

	ctx, cancel := context.WithCancel(context.Background())
	var ticking sync.WaitGroup
	ticking.Go(func() {
		if f.takeover != nil {
			<-f.takeover
		}
		f.Run(ctx)
	})
	f.stop = sync.OnceFunc(func() {
		cancel()
		ticking.Wait()
		f.runner.Shutdown(ctx)
		procs.Close()
		must(f.t, db.Close())
	})
}

func (f *fixture) newRunner(procs *proc.Supervisor) *runner.Runner {
	return runner.New(runner.Deps{
		Runs: f.store.Runs, Events: f.store.Events, Inbox: f.store.Inbox, Conversations: f.store.Conversations, Audit: f.store.Audit,
		Procs: procs, Outbox: f, Files: blob.New(filepath.Join(f.data, "files"), nil, nil), Access: f.access, Redactor: redact.New(), Log: slog.New(slog.DiscardHandler),
		Program: f.flows.Program, OnEnd: func(r run.Run) { f.OnRunEnd(r) }, Workspace: f.workspace,
	})
}

func (f *fixture) configure() {
	f.write("errand.yaml", "data: data\n"+f.config)
	none := func() any { return &struct{}{} }
	c, err := config.Load(filepath.Join(f.workspace, "errand.yaml"), config.Kinds{
		Agents: map[string]func() any{"echo": none, "scripted": none}, Channels: map[string]func() any{"bot": none},
	})
	must(f.t, err)
	agents, bots := map[string]runner.Agent{}, map[string]*chat.Bot{}
	env := run.Env{Phrases: english, Admins: map[string][]string{}}
	for name, entry := range c.Agents {
		agents[name] = runner.Agent{Agent: f.agent, Config: entry}
	}
	for name, entry := range c.Channels {
		env.Admins[name], bots[name] = identity.Admins(entry), f.bot
	}
	f.access.Configure(c, map[string]string{"work": fakeChannel{}.Account()})
	f.runner.Configure(agents, env)
	f.chat.Configure(c, bots)
	f.Configure(c, env)
}

// edit replaces text in the config, and applies the result.
func (f *fixture) edit(old, replacement string) {
	f.t.Helper()
	if !strings.Contains(f.config, old) {
		f.t.Fatalf("the config has no %q", old)
	}
	f.config = strings.Replace(f.config, old, replacement, 1)
	f.configure()
	synctest.Wait()
}

func (f *fixture) write(name, content string) {
	must(f.t, os.WriteFile(filepath.Join(f.workspace, name), []byte(content), 0o600))
}

func (f *fixture) publish(source string) {
	f.t.Helper()
	_, _, err := f.flows.Publish("flow.yaml", source)
	must(f.t, err)
}

// killUntil simulates a kill, and restarts at a later time from the files that the kill left.
func (f *fixture) killUntil(at string) {
	data := f.t.TempDir()
	for _, name := range []string{"errand.db", "errand.db-wal"} {
		content, err := os.ReadFile(filepath.Join(f.data, name))
		must(f.t, err)
		must(f.t, os.WriteFile(filepath.Join(data, name), content, 0o600))
	}
	f.stop()
	f.data = data
	f.setClock(at)
	f.start()
}

func (f *fixture) now() time.Time { return time.Now().Add(time.Duration(f.clockOffset.Load())) }

// parseTime parses a time in UTC. The date defaults to today, and the seconds are optional.
func (f *fixture) parseTime(text string) time.Time {
	if !strings.Contains(text, " ") {
		text = f.now().UTC().Format("2006-01-02 ") + text
	}
	at, err := time.Parse(time.DateTime, (text + ":00")[:len(time.DateTime)])
	must(f.t, err)
	return at
}

// setClock moves the wall clock but not the timers, as a suspend does.
func (f *fixture) setClock(at string) { f.clockOffset.Store(int64(time.Until(f.parseTime(at)))) }

// advanceTo lets time pass until the given time.
func (f *fixture) advanceTo(at string) {
	time.Sleep(f.parseTime(at).Sub(f.now()))
	synctest.Wait()
}

// Post implements runner.Outbox.
func (f *fixture) Post(m run.Message) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if m.Replaces == "" {
		f.sent = append(f.sent, m)
	}
}

// Preview implements runner.Outbox.
func (*fixture) Preview(_, _, _ string) {}

// takeMessages returns the messages sent to a chat since the last call.
func (f *fixture) takeMessages(chat string) (texts []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sent = slices.DeleteFunc(f.sent, func(m run.Message) bool {
		if m.To.Chat == chat {
			texts = append(texts, m.Text)
		}
		return m.To.Chat == chat
	})
	return texts
}

// wantMessages expects one new message for each part, which contains that part.
func (f *fixture) wantMessages(chat string, parts ...string) {
	f.t.Helper()
	if got := f.takeMessages(chat); !slices.EqualFunc(got, parts, strings.Contains) {
		f.t.Errorf("%s was sent %q, want %q", chat, got, parts)
	}
}

type fakeChannel struct{ channel.Channel }

func (fakeChannel) Account() string        { return "bot:1" }
func (fakeChannel) Limits() channel.Limits { return channel.Limits{} }

// say sends a message from a person in their direct chat, and returns the replies.
func (f *fixture) say(sender, text string) string {
	f.t.Helper()
	f.messageCount++
	message := channel.Message{ID: fmt.Sprint(f.messageCount), Sender: sender, ReplyTo: channel.Address{Chat: sender}, Text: text}
	must(f.t, f.bot.Receive(f.t.Context(), []channel.Message{message}))
	synctest.Wait()
	return strings.Join(f.takeMessages(sender), "\n")
}

// ticks returns a schedule's history, oldest first.
func (f *fixture) ticks(name string) []domain.Tick {
	ticks, err := f.store.Schedules.Ticks(name, time.Time{}, 5000)
	must(f.t, err)
	slices.Reverse(ticks)
	return ticks
}

// wantHistory expects ticks written as "09:00 succeeded", in UTC, with or without a date before them.
func (f *fixture) wantHistory(name string, want ...string) {
	f.t.Helper()
	var got []string
	for _, tick := range f.ticks(name) {
		outcome := string(tick.Outcome)
		if tick.Silent {
			outcome = "silent"
		} else if tick.Run != "" {
			outcome = string(tick.Status)
		}
		got = append(got, tick.At.UTC().Format("2006-01-02 15:04 ")+outcome)
	}
	if !slices.EqualFunc(got, want, strings.HasSuffix) {
		f.t.Errorf("the history of %s is\n%q, want\n%q", name, got, want)
	}
}

func (f *fixture) view(name string) schedule.View {
	f.t.Helper()
	view, err := f.Get(owner, name)
	must(f.t, err)
	return view
}

func (f *fixture) wantTurns(want int) {
	f.t.Helper()
	if turns := f.agent.allTurns(); len(turns) != want {
		f.t.Errorf("the agent had %d turns, want %d", len(turns), want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %q", part, text)
		}
	}
}

// jobConfig returns a config with one schedule, named job, which reports to Ann.
func jobConfig(keys string) string {
	return baseConfig + "schedules:\n  job: {to: work/ann, " + keys + "}\n"
}

// hourlyJobs returns a config with an hourly schedule for each case. A schedule has its case's keys and the
// shared keys.
func hourlyJobs[Want any](cases map[string]Want, shared string) string {
	lines := []string{baseConfig + "schedules:"}
	for keys := range cases {
		lines = append(lines, fmt.Sprintf(`  %s: {cron: "@hourly", %s, %s}`, nameOf(keys), shared, keys))
	}
	return strings.Join(lines, "\n")
}

func nameOf(keys string) string { return regexp.MustCompile(`\W`).ReplaceAllString(keys, "-") }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
