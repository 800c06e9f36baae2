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

	"errand/internal/channel"
	"errand/internal/channel/webhook"
	"errand/internal/channel/webhook/webhooktest"
	"errand/internal/config"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/delivery"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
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
	team        = "allow: [ann, bob], admins: [ada]"
	group       = "ops"
	placeholder = "Working on it…"
)

var (
	en    = i18n.For("en")
	quiet = slog.New(slog.DiscardHandler)
)

// A world is an Errand that can crash, on a fake clock, with the agents main, spare and hidden, and
// the channels work and home. Its own chat methods are those of work.
type world struct {
	*testing.T
	*platform
	home *platform
	// workspace holds the config, and is the agents' folder.
	workspace, data string
	stage           *stage

	store     *store.DB
	runner    *runner.Runner
	outbox    *delivery.Outbox
	desk      *chat.Service
	files     *blob.Store
	flows     *flowrepo.Repo
	access    *access.Directory
	schedules *schedule.Scheduler
	config    *config.Config
	stop      func()
}

// play runs a test in a world whose channel work has these keys.
func play(t *testing.T, keys string, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, platform: newPlatform(t), home: newPlatform(t), workspace: t.TempDir(), data: t.TempDir(), stage: &stage{}}
		w.load(keys, "")
		w.start()
		t.Cleanup(func() { w.stop() })
		test(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(name, content string) (path string) {
	path = filepath.Join(w.workspace, name)
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (w *world) load(keys, top string) {
	file := w.write("errand.yaml", fmt.Sprintf(`data: unused
zone: Asia/Shanghai
agents:
  main: {kind: puppet, timeout: 2d, agent_commands: [compact]}
  spare: {kind: puppet}
  hidden: {kind: puppet, effects: [], repeatable: false}
  own: {kind: puppet, dir: "chats/{{ conversation }}"}
  remote: {kind: puppet}
channels:
  work: {%s, agent: main, %s}
  home: {%s, agent: main, allow: [ann]}
%s`, webhooktest.Keys("work.test"), keys, webhooktest.Keys("home.test"), top))
	none := func() any { return &struct{}{} }
	var err error
	w.config, err = config.Load(file, config.Kinds{
		Agents:   map[string]func() any{"puppet": none, "echo": none},
		Channels: map[string]func() any{"webhook": func() any { return webhook.Defaults() }},
	})
	w.must(err)
}

func (w *world) platforms() map[string]*platform {
	return map[string]*platform{"work": w.platform, "home": w.home}
}

func (w *world) start() {
	var err error
	w.store, err = store.Open(w.data)
	w.must(err)
	redactor := redact.New(w.config.Secrets...)
	flows := flowrepo.New(w.store.Flows, func() flow.CheckEnv {
		return flow.CheckEnv{Agents: map[string][]string{"main": {"read"}}, Channels: []string{"work", "home"}}
	})
	w.outbox = delivery.New(w.store.Deliveries, quiet)
	w.flows, w.access = flows, access.New(w.store.Senders, w.store.Runs)
	w.files = blob.New(filepath.Join(w.data, "files"), nil, func(account string) channel.Fetcher {
		if account == w.home.link.Account() {
			return w.home.link.Channel.(channel.Fetcher)
		}
		return w.link.Channel.(channel.Fetcher)
	})
	w.runner = runner.New(runner.Deps{
		Runs: w.store.Runs, Events: w.store.Events, Inbox: w.store.Inbox, Conversations: w.store.Conversations,
		Outbox: w.outbox, Files: w.files, Access: w.access, Redactor: redactor, Log: quiet, Program: flows.Program,
		Workspace: w.workspace, Protected: []string{w.data, w.config.File, filepath.Join(w.workspace, ".env")},
	})
	w.schedules = schedule.New(schedule.Deps{
		Runs: w.store.Runs, Schedules: w.store.Schedules, Runner: w.runner, Flows: flows, Outbox: w.outbox, Log: quiet, Access: w.access, Now: time.Now,
	})
	w.desk = chat.New(chat.Deps{
		Runs: w.store.Runs, Inbox: w.store.Inbox, Senders: w.store.Senders, Conversations: w.store.Conversations, Deliveries: w.store.Deliveries,
		Access: w.access, Runner: w.runner, Flows: flows, Outbox: w.outbox, Files: w.files, Schedules: w.schedules, Redactor: redactor,
	})
	for name, p := range w.platforms() {
		adapter := webhook.New(*w.config.Channels[name].Settings.(*webhook.Settings), p.client, quiet)
		p.link, p.bot = channel.NewLink(adapter, quiet), w.desk.NewBot(name, adapter, quiet)
	}
	w.configure()
	w.must(w.outbox.Start())
	w.must(w.runner.Recover())

	ctx, cancel := context.WithCancel(context.Background())
	var listening sync.WaitGroup
	for _, p := range w.platforms() {
		listening.Go(func() { p.link.Run(ctx, p.bot) })
		p.CallBack("http://errand.test/", memnet.Serve(w, p.link.Channel.(http.Handler)))
	}
	w.stop = func() {
		cancel()
		listening.Wait()
		w.outbox.Close(ctx)
		w.runner.Shutdown(ctx)
		w.files.Close()
		synctest.Wait()
		w.must(w.store.Close())
	}
	pass(time.Second)
}

func (w *world) configure() {
	phrases := i18n.For(w.config.Language)
	around, bots, agents := run.Env{Phrases: phrases, Admins: map[string][]string{}}, map[string]*chat.Bot{}, map[string]runner.Agent{}
	var routes []delivery.Route
	for name, p := range w.platforms() {
		rules := w.config.Channels[name]
		around.Admins[name], bots[name] = identity.Admins(rules), p.bot
		routes = append(routes, delivery.Route{Name: name, Link: p.link, Phrases: phrases, Placeholder: rules.Placeholder})
	}
	for name, entry := range w.config.Agents {
		agents[name] = runner.Agent{Agent: puppet{name, w.stage}, Config: entry}
	}
	w.access.Configure(w.config, map[string]string{"work": w.link.Account(), "home": w.home.link.Account()})
	w.runner.Configure(agents, around)
	w.outbox.SetRoutes(routes)
	w.desk.Configure(w.config, bots)
	w.schedules.Configure(w.config, around)
}

// edit puts a config in force in which work has these keys, and the file any others at its top level.
func (w *world) edit(keys string, top ...string) {
	w.load(keys, cmp.Or(top...))
	w.configure()
}

// crash starts again from the data as it is on disk now.
func (w *world) crash() {
	synctest.Wait()
	copied := w.TempDir()
	w.must(os.CopyFS(copied, os.DirFS(w.data)))
	w.stop()
	w.data = copied
	w.start()
}

func (w *world) publish(name, source string) {
	_, _, err := w.flows.Publish(name+".yaml", source)
	w.must(err)
}

// runs returns them all, the latest first.
func (w *world) runs() []run.Run {
	runs, err := w.store.Runs.List(w.t.Context(), store.RunFilter{}, "", 500)
	w.must(err)
	return runs
}

func (w *world) wantStatuses(oldestFirst ...run.Status) {
	w.Helper()
	var statuses []run.Status
	for _, r := range w.runs() {
		statuses = append([]run.Status{r.Status}, statuses...)
	}
	if fmt.Sprint(statuses) != fmt.Sprint(oldestFirst) {
		w.Errorf("the runs are %v, want %v", statuses, oldestFirst)
	}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}
