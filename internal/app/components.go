package app

import (
	"context"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/host/browser"
	"errand/internal/server/api"
	"errand/internal/server/mcp"
	"errand/internal/server/metrics"
	"errand/internal/server/openaiapi"
	"errand/internal/server/web"
	"errand/internal/source/chat"
	"errand/internal/source/draft"
	"errand/internal/source/schedule"
	"errand/internal/storage/backup"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// components are the services that live as long as the process. What depends on the config is in a snapshot.
type components struct {
	adapterDeps
	serving    bool
	db         *store.DB
	redactor   *redact.Redactor
	runner     *runner.Runner
	deployment deployment
	flows      *flowrepo.Repo
	files      *blob.Store
	access     *access.Directory
	chat       *chat.Service
	schedules  *schedule.Scheduler
	browser    *browser.Browser
	tools      *mcp.Server
	metrics    *metrics.Recorder
	drafter    *draft.Drafter
	// url and port are where the API listens.
	url  string
	port int

	applied atomic.Pointer[snapshot]
	// configProblem says why the config file is not fully applied: an edit was refused, or needs a restart.
	configProblem atomic.Pointer[error]

	// ctx is cancelled when the shutdown begins, which ends the background tasks.
	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup
}

// newComponents creates the components, which do nothing until configure is called.
func newComponents(options Options, d deployment, redactor *redact.Redactor, deps adapterDeps, s *server) *components {
	c, log, db := options.Config, deps.log, d.database()
	p := &components{adapterDeps: deps, serving: options.Serve, deployment: d, db: db, redactor: redactor, url: s.address.URL, port: s.port()}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.flows = flowrepo.New(db.Flows, p.flowCheckEnv)
	p.metrics = metrics.NewRecorder()
	p.browser = browser.New(p.procs, log)

	p.access = access.New(db.Senders, db.Runs)
	p.files = blob.New(filepath.Join(c.Data, blob.DirName), d.remoteFiles(), p.fetcher)

	// The drafter and the tools start runs, so they are created after the runner, which reaches them through closures.
	peers, onRunEnd := d.attach(p)
	p.runner = runner.New(runner.Deps{
		Runs: db.Runs, Events: db.Events, Inbox: db.Inbox, Conversations: db.Conversations,
		Procs: p.procs, Outbox: d, Cluster: peers, Files: p.files, Access: p.access, Redactor: redactor, Log: log,
		Program: p.flows.Program, Workspace: c.Workspace, Protected: protectedPaths(c),
		Review: func(ctx context.Context, r run.Run, answer string) (any, error) {
			return p.drafter.Review(ctx, r, answer)
		},
		OpenTools: func(turn *runner.Turn) (*agent.Tools, func()) { return p.tools.OpenTools(turn) },
		OnEnd:     func(r run.Run) { onRunEnd(r); p.metrics.RecordRun(r) },
	})
	p.schedules = schedule.New(schedule.Deps{
		Runs: db.Runs, Schedules: db.Schedules, Runner: p.runner, Flows: p.flows, Access: p.access, Outbox: d, Log: log, Now: time.Now,
	})
	p.chat = chat.New(chat.Deps{
		Runs: db.Runs, Inbox: db.Inbox, Senders: db.Senders, Conversations: db.Conversations, Deliveries: db.Deliveries,
		Access: p.access, Runner: p.runner, Flows: p.flows, Outbox: d, Files: p.files, Schedules: d.schedules(), Redactor: redactor,
	})
	p.drafter = &draft.Drafter{
		Runner: p.runner, Flows: p.flows, Drafts: flowrepo.NewFolder(c.Workspace), Files: p.files, Agents: p.draftAgents, Channels: p.channelNames,
	}
	p.tools = mcp.New(mcp.Deps{
		URL: s.address.URL, Version: Version(), Runs: db.Runs, Events: db.Events, Access: p.access, Runner: p.runner, Flows: p.flows, Schedules: d.schedules(),
		Send: p.chat.Send, Browser: p.browser, Procs: p.procs, HTTP: p.http, Redactor: redactor, Log: log,
	})
	return p
}

// handler returns the handler of all HTTP routes. The allowed hosts and the storage location are fixed at this call.
func (p *components) handler(s *server) http.Handler {
	c := p.current().config
	status := statusReporter{
		current: p.current, configError: p.configError, agentLoad: p.runner.AgentLoad, deployment: p.deployment, db: p.db, redactor: p.redactor,
		serving: p.serving, url: p.url, dataDir: s.dataDir, since: time.Now(),
	}
	doctor := doctor{
		current: p.current, configError: p.configError, probeMCP: p.tools.Probe, checkDatabase: p.db.Check, deployment: p.deployment,
		flows: p.flows, redactor: p.redactor, log: p.log, databaseLocation: s.dataDir,
	}
	if c.Database != "" {
		doctor.databaseLocation = "PostgreSQL"
	}
	return api.New(api.Deps{
		Version: Version(), Auth: s.authenticator(c, p.tools.HasSessionToken, p.db.Inbox.UseOnce),
		Runs: p.db.Runs, Events: p.db.Events, Deliveries: p.db.Deliveries, Inbox: p.db.Inbox, Conversations: p.db.Conversations, Schedules: p.db.Schedules,
		Runner: p.runner, Flows: p.flows, Chat: p.chat, Files: p.files, Scheduler: p.deployment.schedules(), Redactor: p.redactor,
		Resend: p.deployment.Resend, Drafter: p.drafter,
		Backup: func(ctx context.Context) (*backup.Backup, error) { return backup.Take(ctx, p.db, s.dataDir) },
		Health: status.health, Status: status.report, Checkup: doctor.checkAll,
		Metrics: p.metrics.Handler(status.report), MCP: p.tools, Page: web.Handler(), Callback: p.callback,
		OpenAI: openaiapi.Handler(openaiapi.Deps{
			Store: p.db, Runner: p.runner, Library: p.flows, Files: p.files,
			Agents: func() map[string]runner.Agent { return p.current().agents },
		}),
	})
}

// configError returns the reason why the config file is not fully applied, or nil.
func (p *components) configError() error {
	if err := p.configProblem.Load(); err != nil {
		return *err
	}
	return nil
}

// onRunEnd is called when a run has ended on any node.
func (p *components) onRunEnd(r run.Run) {
	p.schedules.OnRunEnd(r)
	p.tools.OnRunEnd(r)
}

// protectedPaths returns the data directory and then the config files, whether they exist or not.
// No effect grants an agent access to them.
func protectedPaths(c *config.Config) []string {
	own := []string{c.Data}
	for _, name := range []string{"errand.yaml", "errand.yml", ".env"} {
		own = append(own, filepath.Join(c.Workspace, name))
	}
	if c.File != "" {
		own = append(own, c.File)
	}
	return own
}
