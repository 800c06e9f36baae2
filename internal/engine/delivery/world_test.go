package delivery_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/engine/delivery"
	"errand/internal/engine/runner"
	"errand/internal/storage/store"
	"errand/internal/test/testkit/memnet"
	"errand/internal/text/i18n"
	"errand/internal/text/redact"
)

// Two users, who are also the names of their chats.
const ann, bob = "101", "102"

const placeholder = "Working on it…"

var (
	phrases = i18n.For("en")
	queued  = "⏳ " + phrases.Queued
)

// A world is a platform and an Errand that can crash: a ledger, a runner, an outbox and a link.
type world struct {
	*testing.T
	channeltest.Platform
	on      platform
	client  *http.Client
	agent   *scripted
	gateway *channeltest.Gateway
	// unreachable makes every request fail as if the connection was refused.
	unreachable atomic.Bool
	// called is the bot that a platform reaches when it calls, or nil while there is none.
	called atomic.Pointer[http.Handler]

	dir        string
	store      *store.DB
	runner     *runner.Runner
	outbox     *delivery.Outbox
	link       *channel.Link
	disconnect func()

	mu   sync.Mutex
	runs map[string]string // by prompt
}

func newWorld(t *testing.T, on platform) *world {
	w := &world{T: t, Platform: on.fake(), on: on, agent: &scripted{}, dir: t.TempDir(), runs: map[string]string{}}
	w.gateway = channeltest.NewGateway(w.Platform)
	w.client = memnet.Serve(t, w.gateway)
	w.client.Transport = refusingTransport{w.client.Transport.(*http.Transport), &w.unreachable}
	w.layLedger()
	w.start()
	if caller, calls := w.Platform.(channeltest.CallbackPlatform); calls {
		caller.CallBack("http://bot.test/channels/bot", memnet.Serve(t, http.HandlerFunc(w.answerCall)))
	}
	t.Cleanup(func() {
		w.stop()
		if closer, ok := w.Platform.(io.Closer); ok {
			w.must(closer.Close())
		}
		w.Drop()
		time.Sleep(time.Hour) // for the fake's delayed receipts
	})
	return w
}

// refusingTransport fails to connect while unreachable is set.
type refusingTransport struct {
	*http.Transport
	unreachable *atomic.Bool
}

func (t refusingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if t.unreachable.Load() {
		refuse := func(context.Context, string, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }
		return (&http.Transport{DialContext: refuse}).RoundTrip(r)
	}
	return t.Transport.RoundTrip(r)
}

// emptyLedger has the database that a first world has migrated, which spares the others that.
var emptyLedger atomic.Pointer[[]byte]

func (w *world) layLedger() {
	file := filepath.Join(w.dir, "errand.db")
	if content := emptyLedger.Load(); content != nil {
		w.must(os.WriteFile(file, *content, 0o600))
		return
	}
	ledger, err := store.Open(w.dir)
	w.must(err)
	w.must(ledger.Close())
	content, err := os.ReadFile(file)
	w.must(err)
	emptyLedger.Store(&content)
}

func (w *world) answerCall(response http.ResponseWriter, request *http.Request) {
	bot := w.called.Load()
	if bot == nil {
		panic(http.ErrAbortHandler)
	}
	(*bot).ServeHTTP(response, request)
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) start() {
	var err error
	w.store, err = store.Open(w.dir)
	w.must(err)
	w.outbox = delivery.New(w.store.Deliveries, quiet)
	w.runner = runner.New(runner.Deps{Runs: w.store.Runs, Events: w.store.Events, Inbox: w.store.Inbox, Conversations: w.store.Conversations,
		Outbox: w.outbox, Redactor: redact.New(), Log: quiet, Workspace: w.dir})
	settings := &config.Agent{Dir: w.dir, MaxTurns: 8, Timeout: 24 * time.Hour, OnInterrupt: "recover"}
	w.runner.Configure(map[string]runner.Agent{"scripted": {Agent: w.agent, Config: settings}}, run.Env{Phrases: phrases})
	w.connect()
	w.must(w.outbox.Start())
	w.must(w.runner.Recover())
	synctest.Wait()
}

// connect gives the outbox a route over a new link.
func (w *world) connect() {
	link, ledger, submitTo := channel.NewLink(w.on.adapter(w.client), quiet), w.store, w.runner
	if bot, answers := link.Channel.(http.Handler); answers {
		w.called.Store(&bot)
	}
	w.link = link
	w.setRoute()
	ctx, cancel := context.WithCancel(context.Background())
	var listening sync.WaitGroup
	w.disconnect = func() { w.called.Store(nil); cancel(); listening.Wait() }
	listening.Go(func() {
		link.Run(ctx, bookmarked{ledger, func(messages []channel.Message) error {
			for _, m := range messages {
				to := run.Destination{Channel: "bot", Account: link.Account(), Address: m.ReplyTo}
				origin := run.Origin{Source: "chat", Sender: m.Sender, ReplyTo: &to, Conversation: to.Chat + "/" + to.Thread}
				id, _, err := submitTo.Submit(runner.Request{Key: to.Chat + "/" + m.ID, Origin: origin, Prompt: m.Text})
				if err != nil {
					return err
				}
				w.mu.Lock()
				w.runs[m.Text] = id
				w.mu.Unlock()
			}
			return nil
		}})
	})
	synctest.Wait()
}

// bookmarked is a receiver whose bookmark outlives a crash.
type bookmarked struct {
	ledger *store.DB
	channeltest.ReceiverFunc
}

func (b bookmarked) Bookmark() (string, error) { return b.ledger.Inbox.Bookmark("bot") }
func (b bookmarked) SetBookmark(bookmark string) error {
	return b.ledger.Inbox.SetBookmark("bot", bookmark)
}

func (w *world) setRoute() {
	route := w.on.route
	route.Name, route.Link, route.Phrases = "bot", w.link, phrases
	w.outbox.SetRoutes([]delivery.Route{route})
}

// stop shuts down with no time to drain.
func (w *world) stop() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	w.outbox.Close(now)
	w.runner.Shutdown(now)
	w.disconnect()
	w.must(w.store.Close())
}

// crash starts again, after some time, from the ledger as it is on disk now.
func (w *world) crash(downtime time.Duration) {
	synctest.Wait()
	copied := w.TempDir()
	w.must(os.CopyFS(copied, os.DirFS(w.dir)))
	w.called.Store(nil)
	w.stop()
	w.dir = copied
	w.pass(downtime)
	w.start()
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// ask has a user write a prompt, which the agent answers by the steps or else repeats.
func (w *world) ask(user, prompt string, steps ...step) {
	w.agent.scripts.Store(prompt, steps)
	w.Post(channeltest.Post{User: user, Thread: w.on.thread, Text: prompt})
	synctest.Wait()
}

// introduce has a user write to the bot and be answered, so that the bot may write to them.
func (w *world) introduce(user string) {
	w.ask(user, "hello")
	w.pass(2 * time.Minute)
}

// commit stores a message that names only its channel, as a flow's send does.
func (w *world) commit(chat, text string) run.Message { return w.commitWith(chat, text, run.Extras{}) }

func (w *world) commitWith(chat, text string, extras run.Extras) run.Message {
	id := w.store.Runs.NewID()
	m := run.Message{ID: run.MessageID(id, 1), To: run.Destination{Channel: "bot", Address: channel.Address{Chat: chat}}, Text: text, Extras: extras}
	_, err := w.store.Deliveries.Create(id, m)
	w.must(err)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.runs[text] = id
	return m
}

func (w *world) send(chat, text string) {
	w.outbox.Post(w.commit(chat, text))
	synctest.Wait()
}

func (w *world) runOf(prompt string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.runs[prompt]
}

// stateOf returns the state of the one delivery that came of a prompt or a send.
func (w *world) stateOf(prompt string) domain.DeliveryState {
	w.Helper()
	deliveries, err := w.store.Deliveries.ListOfRun(w.runOf(prompt), "", 10)
	if err != nil || len(deliveries) != 1 {
		w.Fatalf("%q has the deliveries %+v, %v; want one", prompt, deliveries, err)
	}
	return deliveries[0].State
}

func (w *world) wantState(prompt string, want domain.DeliveryState) {
	w.Helper()
	if got := w.stateOf(prompt); got != want {
		w.Errorf("the delivery for %q is %s, want %s", prompt, got, want)
	}
}

func (w *world) texts(chat string) (texts []string) {
	for _, b := range w.Bubbles(chat) {
		texts = append(texts, b.Text)
	}
	return texts
}

func (w *world) wantTexts(chat string, want ...string) {
	w.Helper()
	if got := w.texts(chat); !slices.Equal(got, want) {
		w.Errorf("the chat shows %q, want %q", got, want)
	}
}

// wantFinished is wantTexts for a chat with no bubble open.
func (w *world) wantFinished(chat string, want ...string) {
	w.Helper()
	w.wantTexts(chat, want...)
	for _, b := range w.Bubbles(chat) {
		if b.Open {
			w.Errorf("bubble %s is still open", b)
		}
	}
}

// once passes a verdict on the first call that shows text and is not a draft in an open stream.
func (w *world) once(v verdict, text string) {
	w.Intercept(channeltest.Once(v, func(c call) bool { return c.Text == text && !c.Open }))
}

func (w *world) always(v verdict) { w.Intercept(func(call) verdict { return v }) }

func repeated(text string) string { return phrases.PossibleRepeat + "\n\n" + text }

// outboxOver starts a second outbox on the same link.
func (w *world) outboxOver(ledger *store.DB) *delivery.Outbox {
	outbox, route := delivery.New(ledger.Deliveries, quiet), w.on.route
	route.Name, route.Link, route.Phrases = "bot", w.link, phrases
	outbox.SetRoutes([]delivery.Route{route})
	w.must(outbox.Start())
	w.Cleanup(func() { outbox.Close(w.Context()) })
	return outbox
}
