package chat_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"errand/internal/channel"
	"errand/internal/channel/webhook"
	"errand/internal/channel/webhook/webhooktest"
	"errand/internal/config"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/budget"
	"errand/internal/engine/delivery"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/host/proc"
	"errand/internal/source/chat"
	"errand/internal/source/schedule"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/test/testkit/memnet"
	"errand/internal/text/i18n"
	"errand/internal/text/redact"
)

// Ann and Bob are allowed, Ada is the admin, and Eve is a stranger. Each is also the name of a chat.
const ann, bob, ada, eve = "ann", "bob", "ada", "eve"

const (
	teamKeys    = "allow: [ann, bob], admins: [ada]"
	group       = "ops"
	placeholder = "Working on it…"
)

var (
	en         = i18n.For("en")
	discardLog = slog.New(slog.DiscardHandler)
)

// A fixture is an Errand that can crash, on a fake clock. It has the agents main, spare, hidden, own and
// remote, and the channels work and home. The embedded platform is the channel work.
type fixture struct {
	*testing.T
	*platform
	home *platform
	// workspace holds the config, and is the agents' folder.
	workspace, data string
	turnLog         *turnLog
	// speechServer is the client that reaches the config's transcribe server.
	speechServer *http.Client

	store     *store.DB
	runner    *runner.Runner
	outbox    *delivery.Outbox
	service   *chat.Service
	files     *blob.Store
	flows     *flowrepo.Repo
	access    *access.Directory
	budgets   *budget.Guard
	schedules *schedule.Scheduler
	config    *config.Config
	stop      func()
}

// withFixture runs a test with a fixture whose channel work has the given config keys.
func withFixture(t *testing.T, keys string, test func(*fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, platform: newPlatform(t), home: newPlatform(t), workspace: t.TempDir(), data: t.TempDir(), turnLog: &turnLog{}}
		f.load(keys, "")
		f.start()
		t.Cleanup(func() { f.stop() })
		test(f)
	})
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(name, content string) (path string) {
	path = filepath.Join(f.workspace, name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o700))
	f.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (f *fixture) load(keys, top string) {
	file := f.write("errand.yaml", fmt.Sprintf(`data: unused
zone: Asia/Shanghai
agents:
  main: {kind: fake, timeout: 2d, agent_commands: [compact]}
  spare: {kind: fake}
  writer: {kind: fake, instructions: Be brief., agent_commands: [compact]}
  hidden: {kind: fake, effects: [], repeatable: false}
  own: {kind: fake, dir: "chats/{{ conversation }}"}
  remote: {kind: fake}
  paid: {kind: fake, max_turns: 100, price: {input: 1, output: 2}}
  shared: {kind: fake, max_turns: 100, price: {input: 1, output: 2}, budget: {daily_usd: 10}}
channels:
  work: {%s, agent: main, %s}
  home: {%s, agent: main, allow: [ann]}
%s`, webhooktest.Keys("work.test"), keys, webhooktest.Keys("home.test"), top))
	none := func() any { return &struct{}{} }
	var err error
	f.config, err = config.Load(file, config.Kinds{
		Agents:   map[string]func() any{"fake": none, "echo": none},
		Channels: map[string]func() any{"webhook": func() any { return webhook.Defaults() }},
	})
	f.must(err)
}

func (f *fixture) platforms() map[string]*platform {
	return map[string]*platform{"work": f.platform, "home": f.home}
}

func (f *fixture) start() {
	var err error
	f.store, err = store.Open(f.data)
	f.must(err)
	redactor := redact.New(f.config.Secrets...)
	flows := flowrepo.New(f.store.Flows, func() flow.CheckEnv {
		return flow.CheckEnv{Agents: map[string][]string{"main": {"read"}, "writer": {"read"}}, Channels: []string{"work", "home"}}
	})
	f.outbox = delivery.New(f.store.Deliveries, discardLog, func(file channel.File) (channel.File, error) { return f.files.Fetch(file) })
	f.flows, f.access = flows, access.New(f.store.Senders, f.store.People, f.store.Runs)
	f.budgets = budget.New(f.store.Spending, f.store.Inbox, f.access)
	f.must(f.access.Reload())
	f.files = blob.New(filepath.Join(f.data, "files"), nil, func(account string) channel.Fetcher {
		if account == f.home.link.Account() {
			return f.home.link.Channel.(channel.Fetcher)
		}
		return f.link.Channel.(channel.Fetcher)
	})
	procs, err := proc.Open(filepath.Join(f.data, proc.DirName), 0)
	f.must(err)
	f.runner = runner.New(runner.Deps{
		Procs: procs, Audit: f.store.Audit, Budgets: f.budgets,
		Runs: f.store.Runs, Events: f.store.Events, Inbox: f.store.Inbox, Conversations: f.store.Conversations,
		Outbox: f.outbox, Files: f.files, Access: f.access, Redactor: redactor, Log: discardLog, Program: flows.Program,
		Transcriber: f.transcriber,
		Workspace:   f.workspace, Protected: []string{f.data, f.config.File, filepath.Join(f.workspace, ".env")},
	})
	f.schedules = schedule.New(schedule.Deps{
		Runs: f.store.Runs, Schedules: f.store.Schedules, Audit: f.store.Audit, Runner: f.runner, Flows: flows, Outbox: f.outbox, Log: discardLog, Access: f.access, Now: time.Now,
	})
	f.service = chat.New(chat.Deps{
		Runs: f.store.Runs, Inbox: f.store.Inbox, Senders: f.store.Senders, Conversations: f.store.Conversations, Deliveries: f.store.Deliveries,
		Access: f.access, Runner: f.runner, Flows: flows, Outbox: f.outbox, Files: f.files, Schedules: f.schedules, Redactor: redactor,
		Audit: f.store.Audit, Budgets: f.budgets,
	})
	for name, p := range f.platforms() {
		adapter := webhook.New(*f.config.Channels[name].Settings.(*webhook.Settings), p.client, discardLog)
		p.link, p.bot = channel.NewLink(adapter, discardLog), f.service.NewBot(name, adapter, discardLog)
	}
	f.configure()
	f.must(f.outbox.Start())
	f.must(f.runner.Recover())

	ctx, cancel := context.WithCancel(context.Background())
	var listening sync.WaitGroup
	listening.Go(func() { f.runner.FollowRights(ctx) })
	for _, p := range f.platforms() {
		listening.Go(func() { p.link.Run(ctx, p.bot) })
		p.CallBack("http://errand.test/", memnet.Serve(f, p.link.Channel.(http.Handler)))
	}
	f.stop = func() {
		cancel()
		listening.Wait()
		f.outbox.Close(ctx)
		f.runner.Shutdown(ctx)
		f.files.Close()
		synctest.Wait()
		f.must(f.store.Close())
	}
	advance(time.Second)
}

func (f *fixture) configure() {
	phrases := i18n.For(f.config.Language)
	env, bots, agents := run.Env{Phrases: phrases, FilesDir: f.files.Dir(), People: f.access, Admins: map[string][]string{}}, map[string]*chat.Bot{}, map[string]runner.Agent{}
	var routes []delivery.Route
	for name, p := range f.platforms() {
		rules := f.config.Channels[name]
		env.Admins[name], bots[name] = identity.Admins(rules), p.bot
		routes = append(routes, delivery.Route{Name: name, Link: p.link, Phrases: phrases, Placeholder: rules.Placeholder})
	}
	for name, entry := range f.config.Agents {
		agents[name] = runner.Agent{Agent: fakeAgent{name, f.turnLog}, Config: entry}
	}
	agents["writer"] = runner.Agent{Agent: codingAgent{fakeAgent{"writer", f.turnLog}}, Config: f.config.Agents["writer"]}
	f.access.Configure(f.config, map[string]string{"work": f.link.Account(), "home": f.home.link.Account()})
	f.runner.Configure(agents, env)
	f.outbox.SetRoutes(routes)
	f.service.Configure(f.config, bots)
	f.schedules.Configure(f.config, env)
}

// edit applies a new config. keys are for the channel work, and top is added at the top level.
func (f *fixture) edit(keys string, top ...string) {
	f.load(keys, cmp.Or(top...))
	f.configure()
}

// crash restarts Errand from a copy of the data as it is on disk.
func (f *fixture) crash() {
	synctest.Wait()
	copied := f.TempDir()
	f.must(os.CopyFS(copied, os.DirFS(f.data)))
	f.stop()
	f.data = copied
	f.start()
}

func (f *fixture) publish(name, source string) {
	_, _, err := f.flows.Publish(name+".yaml", source)
	f.must(err)
}

// runs returns all runs, newest first.
func (f *fixture) runs() []run.Run {
	runs, err := f.store.Runs.List(f.t.Context(), store.RunFilter{Scope: identity.Owner().Scope()}, "", 500)
	f.must(err)
	return runs
}

func (f *fixture) wantStatuses(oldestFirst ...run.Status) {
	f.Helper()
	var statuses []run.Status
	for _, r := range f.runs() {
		statuses = append([]run.Status{r.Status}, statuses...)
	}
	if fmt.Sprint(statuses) != fmt.Sprint(oldestFirst) {
		f.Errorf("the runs are %v, want %v", statuses, oldestFirst)
	}
}

func advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
