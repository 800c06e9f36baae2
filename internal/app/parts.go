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
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// parts last as long as the process does. What the config decides is in an arrangement.
type parts struct {
	supplies
	serving   bool
	store     *store.DB
	redactor  *redact.Redactor
	runner    *runner.Runner
	stand     stand
	library   *flowrepo.Repo
	files     *blob.Store
	access    *access.Directory
	chat      *chat.Service
	schedules *schedule.Scheduler
	browser   *browser.Browser
	tools     *mcp.Server
	metrics   *metrics.Recorder
	drafter   *draft.Drafter
	// url and port are the API's.
	url  string
	port int

	arranged atomic.Pointer[arrangement]
	// configProblem says why the config file is not fully in force: an edit was refused, or needs a restart.
	configProblem atomic.Pointer[error]

	// life ends when the shutdown begins, and with it the tasks.
	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup
}

// assemble makes the parts, which do nothing until they are configured.
func assemble(options Options, stand stand, redactor *redact.Redactor, with supplies, s *server) *parts {
	c, log, ledger := options.Config, with.log, stand.ledger()
	p := &parts{supplies: with, serving: options.Serve, stand: stand, store: ledger, redactor: redactor, url: s.address.URL, port: s.port()}
	p.life, p.end = context.WithCancel(context.Background())
	p.library = flowrepo.New(ledger.Flows, p.flowSurroundings)
	p.metrics = metrics.NewRecorder()
	p.browser = browser.New(p.procs, log)

	p.access = access.New(ledger.Senders, ledger.Runs)
	p.files = blob.New(filepath.Join(c.Data, blob.DirName), stand.remoteFiles(), p.fetcher)

	// The drafter and the tools start runs, so they are made after the runner that calls them.
	peers, ended := stand.enlist(p)
	p.runner = runner.New(runner.Deps{
		Runs: ledger.Runs, Events: ledger.Events, Inbox: ledger.Inbox, Conversations: ledger.Conversations,
		Procs: p.procs, Outbox: stand, Cluster: peers, Files: p.files, Access: p.access, Redactor: redactor, Log: log,
		Program: p.library.Program, Workspace: c.Workspace, Protected: ownFiles(c),
		Review: func(ctx context.Context, r run.Run, answer string) (any, error) {
			return p.drafter.Review(ctx, r, answer)
		},
		OpenTools: func(turn *runner.Turn) (*agent.Tools, func()) { return p.tools.OpenTools(turn) },
		OnEnd:     func(r run.Run) { ended(r); p.metrics.RecordRun(r) },
	})
	p.schedules = schedule.New(schedule.Deps{
		Runs: ledger.Runs, Schedules: ledger.Schedules, Runner: p.runner, Flows: p.library, Access: p.access, Outbox: stand, Log: log, Now: time.Now,
	})
	p.chat = chat.New(chat.Deps{
		Runs: ledger.Runs, Inbox: ledger.Inbox, Senders: ledger.Senders, Conversations: ledger.Conversations, Deliveries: ledger.Deliveries,
		Access: p.access, Runner: p.runner, Flows: p.library, Outbox: stand, Files: p.files, Schedules: stand.schedules(), Redactor: redactor,
	})
	p.drafter = &draft.Drafter{
		Runner: p.runner, Flows: p.library, Drafts: flowrepo.NewFolder(c.Workspace), Files: p.files, Agents: p.draftAgents, Channels: p.channelNames,
	}
	p.tools = mcp.New(mcp.Deps{
		URL: s.address.URL, Version: Version(), Runs: ledger.Runs, Events: ledger.Events, Access: p.access, Runner: p.runner, Flows: p.library, Schedules: stand.schedules(),
		Send: p.chat.Send, Browser: p.browser, Procs: p.procs, HTTP: p.http, Redactor: redactor, Log: log,
	})
	return p
}

// handler returns all that is served over HTTP, under the config that is in force now.
func (p *parts) handler(s *server) http.Handler {
	health := monitor{p, s.data, p.current().config.Database != "", time.Now()}
	return api.New(api.Deps{
		Version: Version(), Auth: s.authenticator(p.current().config, p.tools.HasSessionToken, p.store.Inbox.UseOnce), Data: s.data,
		DB: p.store, Runner: p.runner, Flows: p.library, Chat: p.chat, Files: p.files, Schedules: p.stand.schedules(), Redactor: p.redactor,
		Resend: p.stand.Resend, Drafts: p.drafter.Drafts, Drafter: p.drafter,
		Monitor: health, Metrics: p.metrics.Handler(health.Status), Tools: p.tools, Page: web.Handler(), Callback: p.callback,
		Models: openaiapi.Handler(openaiapi.Deps{
			Store: p.store, Runner: p.runner, Library: p.library, Files: p.files,
			Agents: func() map[string]runner.Agent { return p.current().agents },
		}),
	})
}

// ended takes note of a run that has ended on any node.
func (p *parts) ended(r run.Run) {
	p.schedules.OnRunEnd(r)
	p.tools.OnRunEnd(r)
}

// ownFiles are those that no effect may grant, whether they exist yet or not.
func ownFiles(c *config.Config) []string {
	own := []string{c.Data}
	for _, name := range []string{"errand.yaml", "errand.yml", ".env"} {
		own = append(own, filepath.Join(c.Workspace, name))
	}
	if c.File != "" {
		own = append(own, c.File)
	}
	return own
}
