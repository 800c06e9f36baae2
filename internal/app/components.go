package app

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/preset"
	"errand/internal/channel"
	"errand/internal/channel/forge"
	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/budget"
	"errand/internal/engine/checkout"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/engine/telemetry"
	"errand/internal/host/browser"
	"errand/internal/host/sandbox"
	"errand/internal/server/a2a"
	"errand/internal/server/api"
	"errand/internal/server/auth"
	"errand/internal/server/mcp"
	"errand/internal/server/metrics"
	"errand/internal/server/openaiapi"
	"errand/internal/server/web"
	"errand/internal/source/chat"
	"errand/internal/source/draft"
	"errand/internal/source/schedule"
	"errand/internal/source/trigger"
	"errand/internal/storage/backup"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// components are the services that live as long as the process. What depends on the config is in a snapshot.
type components struct {
	adapterDeps
	serving     bool
	db          *store.DB
	redactor    *redact.Redactor
	runner      *runner.Runner
	deployment  deployment
	flows       *flowrepo.Repo
	files       *blob.Store
	access      *access.Directory
	credentials *auth.Credentials
	budgets     *budget.Guard
	chat        *chat.Service
	schedules   *schedule.Scheduler
	triggers    *trigger.Service
	sandbox     *sandbox.Manager
	checkouts   *checkout.Manager
	browser     *browser.Browser
	tools       *mcp.Server
	toolsServer *toolsServer
	metrics     *metrics.Recorder
	drafter     *draft.Drafter
	// traces is nil unless the environment names a collector.
	traces *telemetry.Exporter
	// url and port are where the API listens.
	url  string
	port int
	// protected are the protected paths of the config at the start. Its data directory stays in use until a restart.
	protected []string

	applied atomic.Pointer[snapshot]
	// started is the config at the start. reloading is held while the config's files are read and applied, or edited.
	started   *config.Config
	reloading sync.Mutex
	// configProblem says why the config file is not fully applied: an edit was refused, or needs a restart.
	configProblem atomic.Pointer[error]

	// ctx is cancelled when the shutdown begins, which ends the background tasks.
	ctx           context.Context
	cancel        context.CancelFunc
	tasks         sync.WaitGroup
	stopRequested chan struct{}
}

// newComponents creates the components, which do nothing until configure is called.
func newComponents(options Options, d deployment, redactor *redact.Redactor, deps adapterDeps, s *server, tools *toolsServer) *components {
	cfg, log, db := options.Config, deps.log, d.database()
	c := &components{adapterDeps: deps, serving: options.Serve, deployment: d, db: db, redactor: redactor, url: s.address.URL, port: s.port()}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.toolsServer, c.stopRequested = tools, make(chan struct{})
	c.flows = flowrepo.New(db.Flows, c.flowCheckEnv)
	c.metrics = metrics.NewRecorder()
	if settings, err := telemetry.ReadSettings(os.Getenv); err != nil {
		log.Error("traces are not exported", "error", err)
	} else if settings != nil {
		c.traces = telemetry.Start(settings, telemetry.Deps{Version: Version(), Runs: db.Runs, Events: db.Events, Deliveries: db.Deliveries, HTTP: c.http, Log: log})
	}
	c.started, c.protected = cfg, protectedPaths(cfg)
	c.sandbox = sandbox.New(cfg.Data, preset.All(), log)
	c.procs.RestoreSandboxes(c.sandbox)
	c.browser = browser.New(c.procs, log)
	c.browser.Sandbox = c.sandbox.ForBrowser

	c.access = access.New(db.Senders, db.People, db.Runs)
	c.credentials = &auth.Credentials{Token: s.address.Token, ServerURL: s.address.URL, Store: db.Credentials, Audit: db.Audit, Access: c.access}
	c.budgets = budget.New(db.Spending, db.Inbox, c.access)
	c.checkouts = checkout.New(checkout.Deps{
		Dir: filepath.Join(cfg.Data, checkout.DirName), Store: db.Checkouts, Runs: db.Runs, Procs: c.procs, Sandbox: c.sandbox, Find: c.access.Find, Log: log,
		Forge: func(name string) channel.Forge { return adaptersOf[channel.Forge](c.current().bots)[name] },
	})
	c.files = blob.New(filepath.Join(cfg.Data, blob.DirName), d.remoteFiles(), c.fetcher)

	// The drafter and the tools start runs, so they are created after the runner, which reaches them through closures.
	dispatcher := d.attach(c)
	c.runner = runner.New(runner.Deps{
		Runs: db.Runs, Events: db.Events, Inbox: db.Inbox, Conversations: db.Conversations, Audit: db.Audit,
		Procs: c.procs, Sandbox: c.sandbox, Outbox: d, Dispatcher: dispatcher, Files: c.files, Access: c.access, Budgets: c.budgets, Redactor: redactor, Log: log,
		Checkouts: c.checkouts, Program: c.flows.Program, Workspace: cfg.Workspace, Protected: c.protected, RunFolders: filepath.Join(cfg.Data, runner.RunFoldersName),
		Review: func(ctx context.Context, r run.Run, answer string) (any, error) {
			return c.drafter.Review(ctx, r, answer)
		},
		OpenTools: func(turn *runner.Turn) (*agent.Tools, func()) { return c.tools.OpenTools(turn) },
		OpenSpareTools: func(agentName, session, project string) (*agent.Tools, func()) {
			return c.tools.OpenSpareTools(agentName, session, project)
		},
		OnEnd: c.onRunEnd, ExportsTraces: c.traces != nil, Transcriber: c.transcriber,
	})
	c.schedules = schedule.New(schedule.Deps{
		Runs: db.Runs, Schedules: db.Schedules, Audit: db.Audit, Runner: c.runner, Flows: c.flows, Access: c.access, Outbox: d, Log: log, Now: time.Now, Shared: dispatcher != nil,
	})
	c.triggers = trigger.New(trigger.Deps{Inbox: db.Inbox, Runner: c.runner, Flows: c.flows, Access: c.access, Redactor: redactor, Log: log, PublicWriters: forge.PublicWriters})
	c.chat = chat.New(chat.Deps{
		Runs: db.Runs, Inbox: db.Inbox, Senders: db.Senders, Conversations: db.Conversations, Deliveries: db.Deliveries,
		Access: c.access, Runner: c.runner, Flows: c.flows, Outbox: d, Files: c.files, Schedules: c.schedules, Redactor: redactor,
		Audit: db.Audit, Budgets: c.budgets, Checkouts: c.checkouts, SignInLink: c.credentials.PersonLink, Shared: dispatcher != nil,
	})
	c.drafter = &draft.Drafter{
		Runner: c.runner, Flows: c.flows, Drafts: flowrepo.NewFolder(cfg.Workspace), Files: c.files, Agents: c.draftAgents, Channels: c.channelNames,
	}
	c.tools = mcp.New(mcp.Deps{
		URL: tools.url(), Secret: tools.secret, Version: Version(),
		Runs: db.Runs, Events: db.Events, Access: c.access, Runner: c.runner, Flows: c.flows, Schedules: c.schedules,
		Send: c.chat.Send, Browser: c.browser, Procs: c.procs, Sandbox: c.sandbox, HTTP: c.http, Redactor: redactor, Log: log,
	})
	return c
}

// handler returns the handler of all HTTP routes. The allowed hosts and the storage location are fixed at this call.
func (c *components) handler(s *server) http.Handler {
	cfg := c.current().config
	status := statusReporter{
		current: c.current, configError: c.configError, agentLoad: c.runner.AgentLoad, spares: c.runner.ReadySpares, deployment: c.deployment, db: c.db, redactor: c.redactor,
		serving: c.serving, url: c.url, dataDir: s.dataDir, since: time.Now(),
	}
	provider := &auth.Provider{HTTP: c.http}
	doctor := doctor{
		provider: provider, redirectURL: c.credentials.RedirectURL, http: c.http,
		current: c.current, configError: c.configError, probeMCP: c.tools.Probe, probeProject: c.checkouts.Probe, checkDatabase: c.db.Check, deployment: c.deployment,
		agents: agentChecker{c.sandbox, c.procs}, dataDir: s.dataDir, flows: c.flows, people: c.access.People, redactor: c.redactor, log: c.log, databaseLocation: s.dataDir,
	}
	if cfg.Database != "" {
		doctor.databaseLocation = "PostgreSQL"
	}
	var stop func()
	if c.serving {
		stop = sync.OnceFunc(func() { close(c.stopRequested) })
	}
	return api.New(api.Deps{
		Version: Version(), Auth: s.authenticator(cfg, c.credentials, provider, c.db.Inbox.UseOnce), Stop: stop,
		Runs: c.db.Runs, Events: c.db.Events, Deliveries: c.db.Deliveries, Inbox: c.db.Inbox, Conversations: c.db.Conversations, Schedules: c.db.Schedules,
		Access: c.access, Budgets: c.budgets, Runner: c.runner, Flows: c.flows, Chat: c.chat, Files: c.files, Scheduler: c.schedules, Redactor: c.redactor,
		Audit: c.db.Audit, Checkouts: c.checkouts, ResumeCommand: preset.ResumeCommand, Resend: c.deployment.Resend, Drafter: c.drafter, Triggers: c.triggers,
		Settings: c.settingsEditor(doctor),
		Backup:   func(ctx context.Context) (*backup.Backup, error) { return backup.Take(ctx, c.db, s.dataDir) },
		Health:   status.health, Status: status.report, Checkup: doctor.checkAll,
		Metrics: c.metrics.Handler(status.report), MCP: c.tools, Page: web.Handler(), Callback: c.callback,
		A2A: a2a.Handler(a2a.Deps{
			Version: Version(), Runs: c.db.Runs, Events: c.db.Events, Inbox: c.db.Inbox, Access: c.access, Runner: c.runner, Flows: c.flows, Files: c.files,
		}),
		Models: openaiapi.Handler(openaiapi.Deps{
			Runs: c.db.Runs, Events: c.db.Events, Inbox: c.db.Inbox, Conversations: c.db.Conversations, Published: c.db.Flows,
			Access: c.access, Runner: c.runner, Flows: c.flows, Files: c.files,
			Agents: func() map[string]runner.Agent { return c.current().agents },
		}),
	})
}

// revokeRemovedPeople revokes the credentials of each person who leaves the config, until shutdown.
func (c *components) revokeRemovedPeople() {
	revoke := func(before *config.Config) {
		if err := c.credentials.RevokeRemoved(before); err != nil {
			c.log.Warn("cannot revoke the tokens of people who are no longer in the config; errand token list shows them", "error", err)
		}
	}
	changed, before := c.access.Changed(), c.access.Config()
	if before.Database == "" { // In a cluster, a name may be unknown only because another node has a newer config.
		revoke(nil)
	}
	for {
		select {
		case <-changed:
			changed = c.access.Changed()
		case <-c.ctx.Done():
			return
		}
		if now := c.access.Config(); now != before {
			revoke(before)
			before = now
		}
	}
}

// configError returns the reason why the config file is not fully applied, or nil.
func (c *components) configError() error {
	if err := c.configProblem.Load(); err != nil {
		return *err
	}
	return nil
}

// onRunEnd is called when a run has ended on this node.
func (c *components) onRunEnd(r run.Run) {
	c.metrics.RecordRun(r)
	c.schedules.OnRunEnd(r)
	c.tools.OnRunEnd(r)
	c.chat.OnRunEnd(r)
	if c.traces != nil {
		c.traces.OnRunEnd(r)
	}
}

// protectedPaths returns the data directory and then the config files, whether they exist or not.
// No effect grants an agent access to them.
func protectedPaths(cfg *config.Config) []string {
	paths := []string{cfg.Data}
	for _, name := range []string{"errand.yaml", "errand.yml", ".env"} {
		paths = append(paths, filepath.Join(cfg.Workspace, name))
	}
	if cfg.File != "" {
		paths = append(paths, cfg.File)
	}
	return paths
}
