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

// office is the start of every config: Ann and Bob may write, and Ann is the admin.
const office = `
zone: UTC
agents: {coder: {kind: scripted, max_turns: 50, timeout: 10h, permission_timeout: 10h}}
channels: {work: {kind: bot, allow: [ann, bob], admins: [ann], placeholder: ""}}
`

var (
	holder  = identity.Owner()
	english = i18n.For("en")
)

// A world is a scheduler with a real ledger, runner and desk, a scripted agent, and a wall clock that
// can be set. What the chats are sent, and what the agent is asked, outlasts a restart.
type world struct {
	*schedule.Scheduler
	t         testing.TB
	workspace string
	data      string
	config    string
	agent     *scripted
	// ahead is how far the wall clock is ahead of the timers' own.
	ahead atomic.Int64

	store   *store.DB
	runner  *runner.Runner
	library *flowrepo.Repo
	desk    *chat.Service
	access  *access.Directory
	bot     *chat.Bot
	stop    func()

	mu      sync.Mutex
	sent    []run.Message
	written int
}

// inWorld runs a test on a controlled clock, with a world that has started at the given time.
func inWorld(t *testing.T, at, config string, test func(*testing.T, *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, config)
		w.setClock(at)
		w.start()
		test(t, w)
	})
}

func newWorld(t testing.TB, config string) *world {
	w := &world{t: t, workspace: t.TempDir(), data: t.TempDir(), config: config, agent: &scripted{}, stop: func() {}}
	t.Cleanup(func() { w.stop() })
	empty, err := emptyLedger()
	must(t, err)
	must(t, os.WriteFile(filepath.Join(w.data, "errand.db"), empty, 0o600))
	return w
}

// emptyLedger spares each world the migrations.
var emptyLedger = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "ledger")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	ledger, err := store.Open(dir)
	if err == nil {
		err = ledger.Close()
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "errand.db"))
})

func (w *world) start() {
	w.boot()
	synctest.Wait()
}

func (w *world) boot() {
	var err error
	w.store, err = store.Open(w.data)
	must(w.t, err)
	procs, err := proc.Open(filepath.Join(w.data, "processes"), 0)
	must(w.t, err)
	log, ledger := slog.New(slog.DiscardHandler), w.store
	w.library = flowrepo.New(ledger.Flows, func() flow.CheckEnv { return flow.CheckEnv{} })
	w.access = access.New(ledger.Senders, ledger.Runs)
	w.runner = w.newRunner(procs)
	w.Scheduler = schedule.New(schedule.Deps{
		Runs: ledger.Runs, Schedules: ledger.Schedules, Runner: w.runner, Flows: w.library, Outbox: w, Log: log, Access: w.access, Now: w.now,
	})
	w.desk = chat.New(chat.Deps{Runs: ledger.Runs, Inbox: ledger.Inbox, Senders: ledger.Senders, Conversations: ledger.Conversations, Deliveries: ledger.Deliveries,
		Access: w.access, Runner: w.runner, Flows: w.library, Outbox: w, Schedules: w.Scheduler, Redactor: redact.New()})
	w.bot = w.desk.NewBot("work", account{}, log)
	w.configure()
	must(w.t, w.runner.Recover())

	ctx, cancel := context.WithCancel(context.Background())
	var ticking sync.WaitGroup
	ticking.Go(func() { w.Run(ctx) })
	w.stop = sync.OnceFunc(func() {
		cancel()
		ticking.Wait()
		w.runner.Shutdown(ctx)
		procs.Close()
		must(w.t, ledger.Close())
	})
}

func (w *world) newRunner(procs *proc.Supervisor) *runner.Runner {
	return runner.New(runner.Deps{
		Runs: w.store.Runs, Events: w.store.Events, Inbox: w.store.Inbox, Conversations: w.store.Conversations,
		Procs: procs, Outbox: w, Files: blob.New(filepath.Join(w.data, "files"), nil, nil), Access: w.access, Redactor: redact.New(), Log: slog.New(slog.DiscardHandler),
		Program: w.library.Program, OnEnd: func(r run.Run) { w.OnRunEnd(r) }, Workspace: w.workspace,
	})
}

func (w *world) configure() {
	w.write("errand.yaml", "data: data\n"+w.config)
	none := func() any { return &struct{}{} }
	c, err := config.Load(filepath.Join(w.workspace, "errand.yaml"), config.Kinds{
		Agents: map[string]func() any{"echo": none, "scripted": none}, Channels: map[string]func() any{"bot": none},
	})
	must(w.t, err)
	agents, bots := map[string]runner.Agent{}, map[string]*chat.Bot{}
	around := run.Env{Phrases: english, Admins: map[string][]string{}}
	for name, entry := range c.Agents {
		agents[name] = runner.Agent{Agent: w.agent, Config: entry}
	}
	for name, entry := range c.Channels {
		around.Admins[name], bots[name] = identity.Admins(entry), w.bot
	}
	w.access.Configure(c, map[string]string{"work": account{}.Account()})
	w.runner.Configure(agents, around)
	w.desk.Configure(c, bots)
	w.Configure(c, around)
}

// edit replaces text in the config, and puts that in force.
func (w *world) edit(old, replacement string) {
	w.t.Helper()
	if !strings.Contains(w.config, old) {
		w.t.Fatalf("the config has no %q", old)
	}
	w.config = strings.Replace(w.config, old, replacement, 1)
	w.configure()
	synctest.Wait()
}

func (w *world) write(name, content string) {
	must(w.t, os.WriteFile(filepath.Join(w.workspace, name), []byte(content), 0o600))
}

func (w *world) publish(source string) {
	w.t.Helper()
	_, _, err := w.library.Publish("flow.yaml", source)
	must(w.t, err)
}

// killUntil plays a kill, and a start at a later time on the files as the kill left them.
func (w *world) killUntil(at string) {
	data := w.t.TempDir()
	for _, name := range []string{"errand.db", "errand.db-wal"} {
		content, err := os.ReadFile(filepath.Join(w.data, name))
		must(w.t, err)
		must(w.t, os.WriteFile(filepath.Join(data, name), content, 0o600))
	}
	w.stop()
	w.data = data
	w.setClock(at)
	w.start()
}

func (w *world) now() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }

// timeOf reads a time in UTC, whose date is today's unless it has one, and whose seconds are optional.
func (w *world) timeOf(text string) time.Time {
	if !strings.Contains(text, " ") {
		text = w.now().UTC().Format("2006-01-02 ") + text
	}
	at, err := time.Parse(time.DateTime, (text + ":00")[:len(time.DateTime)])
	must(w.t, err)
	return at
}

// setClock moves the wall clock and no timer, as a sleep of the machine does.
func (w *world) setClock(at string) { w.ahead.Store(int64(time.Until(w.timeOf(at)))) }

// until lets time pass.
func (w *world) until(at string) {
	time.Sleep(w.timeOf(at).Sub(w.now()))
	synctest.Wait()
}

// Post implements runner.Outbox.
func (w *world) Post(m run.Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent = append(w.sent, m)
}

// Preview implements runner.Outbox.
func (*world) Preview(_, _, _ string) {}

// news returns what a chat has been sent since it was last looked at.
func (w *world) news(chat string) (texts []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent = slices.DeleteFunc(w.sent, func(m run.Message) bool {
		if m.To.Chat == chat {
			texts = append(texts, m.Text)
		}
		return m.To.Chat == chat
	})
	return texts
}

// wantNews expects a message with each of the parts in it, and no other.
func (w *world) wantNews(chat string, parts ...string) {
	w.t.Helper()
	if news := w.news(chat); !slices.EqualFunc(news, parts, strings.Contains) {
		w.t.Errorf("%s was sent %q, want %q", chat, news, parts)
	}
}

type account struct{ channel.Channel }

func (account) Account() string { return "bot:1" }

// say has a person write in their own chat, and returns what they are sent.
func (w *world) say(sender, text string) string {
	w.t.Helper()
	w.written++
	message := channel.Message{ID: fmt.Sprint(w.written), Sender: sender, ReplyTo: channel.Address{Chat: sender}, Text: text}
	must(w.t, w.bot.Receive(w.t.Context(), []channel.Message{message}))
	synctest.Wait()
	return strings.Join(w.news(sender), "\n")
}

// ticks returns a schedule's history, oldest first.
func (w *world) ticks(name string) []domain.Tick {
	ticks, err := w.store.Schedules.Ticks(name, time.Time{}, 5000)
	must(w.t, err)
	slices.Reverse(ticks)
	return ticks
}

// wantHistory expects ticks written as "09:00 succeeded", in UTC, with or without a date before them.
func (w *world) wantHistory(name string, want ...string) {
	w.t.Helper()
	var got []string
	for _, tick := range w.ticks(name) {
		outcome := string(tick.Outcome)
		if tick.Silent {
			outcome = "silent"
		} else if tick.Run != "" {
			outcome = string(tick.Status)
		}
		got = append(got, tick.At.UTC().Format("2006-01-02 15:04 ")+outcome)
	}
	if !slices.EqualFunc(got, want, strings.HasSuffix) {
		w.t.Errorf("the history of %s is\n%q, want\n%q", name, got, want)
	}
}

func (w *world) view(name string) schedule.View {
	w.t.Helper()
	view, err := w.Get(holder, name)
	must(w.t, err)
	return view
}

func (w *world) wantTurns(want int) {
	w.t.Helper()
	if turns := w.agent.turnsSoFar(); len(turns) != want {
		w.t.Errorf("the agent had %d turns, want %d", len(turns), want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %q", part, text)
		}
	}
}

// job is a config with one schedule of that name, which reports to Ann.
func job(keys string) string { return office + "schedules:\n  job: {to: work/ann, " + keys + "}\n" }

// hourlyJobs is a config with a schedule for each of the cases, which are its keys besides the shared ones.
func hourlyJobs[Want any](cases map[string]Want, shared string) string {
	lines := []string{office + "schedules:"}
	for keys := range cases {
		lines = append(lines, fmt.Sprintf(`  %s: {cron: "@hourly", %s, %s}`, nameOf(keys), shared, keys))
	}
	return strings.Join(lines, "\n")
}

func nameOf(keys string) string { return regexp.MustCompile(`\W`).ReplaceAllString(keys, "-") }
