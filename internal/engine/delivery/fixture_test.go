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
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/delivery"
	"errand/internal/engine/runner"
	"errand/internal/host/proc"
	"errand/internal/storage/store"
	"errand/internal/test/testkit/memnet"
	"errand/internal/text/i18n"
	"errand/internal/text/redact"
)

// These are two user ids, which are also the ids of their direct chats.
const ann, bob = "101", "102"

const placeholder = "Working on it…"

var (
	allowEveryone = &config.Channel{Allow: []string{"*"}}
	phrases       = i18n.For("en")
	queued        = "⏳ " + phrases.Queued
)

// A fixture is a fake platform with the parts of Errand that send to it: a store, a runner, an outbox and a
// link. Tests can crash and restart these parts.
type fixture struct {
	*testing.T
	channeltest.Platform
	on      platform
	client  *http.Client
	agent   *scriptedAgent
	gateway *channeltest.Gateway
	// unreachable makes every request fail as if the connection was refused.
	unreachable atomic.Bool
	// callbackHandler receives the platform's callbacks. It is nil while Errand is down.
	callbackHandler atomic.Pointer[http.Handler]

	dir        string
	store      *store.DB
	runner     *runner.Runner
	outbox     *delivery.Outbox
	link       *channel.Link
	disconnect func()

	mu   sync.Mutex
	runs map[string]string // by prompt
}

func newFixture(t *testing.T, on platform) *fixture {
	f := &fixture{T: t, Platform: on.fake(), on: on, agent: &scriptedAgent{}, dir: t.TempDir(), runs: map[string]string{}}
	f.gateway = channeltest.NewGateway(f.Platform)
	f.client = memnet.Serve(t, f.gateway)
	f.client.Transport = refusingTransport{f.client.Transport.(*http.Transport), &f.unreachable}
	f.writeEmptyDatabase()
	f.start()
	if caller, calls := f.Platform.(channeltest.CallbackPlatform); calls {
		caller.CallBack("http://bot.test/channels/bot", memnet.Serve(t, http.HandlerFunc(f.serveCallback)))
	}
	t.Cleanup(func() {
		f.stop()
		if closer, ok := f.Platform.(io.Closer); ok {
			f.must(closer.Close())
		}
		f.Drop()
		time.Sleep(time.Hour) // Let the fake's delayed responses finish.
	})
	return f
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

// emptyDatabase caches a migrated database file, so that only the first fixture runs the migrations.
var emptyDatabase atomic.Pointer[[]byte]

func (f *fixture) writeEmptyDatabase() {
	file := filepath.Join(f.dir, "errand.db")
	if content := emptyDatabase.Load(); content != nil {
		f.must(os.WriteFile(file, *content, 0o600))
		return
	}
	db, err := store.Open(f.dir)
	f.must(err)
	f.must(db.Close())
	content, err := os.ReadFile(file)
	f.must(err)
	emptyDatabase.Store(&content)
}

func (f *fixture) serveCallback(response http.ResponseWriter, request *http.Request) {
	bot := f.callbackHandler.Load()
	if bot == nil {
		panic(http.ErrAbortHandler)
	}
	(*bot).ServeHTTP(response, request)
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) start() {
	var err error
	f.store, err = store.Open(f.dir)
	f.must(err)
	f.outbox = delivery.New(f.store.Deliveries, discardLog, sameFile)
	directory := access.New(f.store.Senders, f.store.People, f.store.Runs)
	directory.Configure(&config.Config{Channels: map[string]*config.Channel{"bot": allowEveryone}}, map[string]string{"bot": f.on.adapter(f.client).Account()})
	procs, err := proc.Open(filepath.Join(f.dir, proc.DirName), 0)
	f.must(err)
	f.runner = runner.New(runner.Deps{
		Procs: procs,
		Runs:  f.store.Runs, Events: f.store.Events, Inbox: f.store.Inbox, Conversations: f.store.Conversations, Audit: f.store.Audit,
		Access: directory, Outbox: f.outbox, Redactor: redact.New(), Log: discardLog, Workspace: f.dir,
	})
	settings := &config.Agent{Dir: f.dir, MaxTurns: 8, Timeout: 24 * time.Hour, OnInterrupt: "recover"}
	f.runner.Configure(map[string]runner.Agent{"scripted": {Agent: f.agent, Config: settings}}, run.Env{Phrases: phrases})
	f.connect()
	f.must(f.outbox.Start())
	f.must(f.runner.Recover())
	synctest.Wait()
}

// connect creates a new link and sets it as the route of the outbox.
func (f *fixture) connect() {
	link, db, submitTo := channel.NewLink(f.on.adapter(f.client), discardLog), f.store, f.runner
	if bot, answers := link.Channel.(http.Handler); answers {
		f.callbackHandler.Store(&bot)
	}
	f.link = link
	f.setRoute()
	ctx, cancel := context.WithCancel(context.Background())
	var listening sync.WaitGroup
	f.disconnect = func() { f.callbackHandler.Store(nil); cancel(); listening.Wait() }
	listening.Go(func() {
		link.Run(ctx, storeReceiver{db, func(messages []channel.Message) error {
			for _, m := range messages {
				to := run.Destination{Channel: "bot", Account: link.Account(), Address: m.ReplyTo}
				origin := run.Origin{Source: "chat", Sender: m.Sender, ReplyTo: &to, Conversation: to.Chat + "/" + to.Thread}
				by := identity.Sender("bot", m.Sender, allowEveryone)
				id, _, err := submitTo.Submit(runner.Request{Key: to.Chat + "/" + m.ID, By: by, Origin: origin, Prompt: m.Text})
				if err != nil {
					return err
				}
				f.mu.Lock()
				f.runs[m.Text] = id
				f.mu.Unlock()
			}
			return nil
		}})
	})
	synctest.Wait()
}

// storeReceiver is a receiver that keeps its bookmark in the store, where it survives a crash.
type storeReceiver struct {
	db *store.DB
	channeltest.ReceiverFunc
}

func (b storeReceiver) Bookmark() (string, error) { return b.db.Inbox.Bookmark("bot") }
func (b storeReceiver) State() channel.State {
	return channel.State{Durable: b.db.Inbox.BotValues("bot"), Volatile: new(channel.MemoryValues)}
}

func (b storeReceiver) SetBookmark(bookmark string) error {
	return b.db.Inbox.SetBookmark("bot", bookmark)
}

func (f *fixture) setRoute() {
	route := f.on.route
	route.Name, route.Link, route.Phrases = "bot", f.link, phrases
	f.outbox.SetRoutes([]delivery.Route{route})
}

// stop shuts down without waiting for pending messages.
func (f *fixture) stop() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	f.outbox.Close(now)
	f.runner.Shutdown(now)
	f.disconnect()
	f.must(f.store.Close())
}

// crash simulates a crash. After the downtime, Errand starts again from the database files as they are now.
func (f *fixture) crash(downtime time.Duration) {
	synctest.Wait()
	copied := f.TempDir()
	f.must(os.CopyFS(copied, os.DirFS(f.dir)))
	f.callbackHandler.Store(nil)
	f.stop()
	f.dir = copied
	f.advance(downtime)
	f.start()
}

func (f *fixture) advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// ask sends a user's prompt. The agent runs the steps, or echoes the prompt if there are no steps.
func (f *fixture) ask(user, prompt string, steps ...step) {
	f.agent.scripts.Store(prompt, steps)
	f.Post(channeltest.Post{User: user, Thread: f.on.thread, Text: prompt})
	synctest.Wait()
}

// greet makes a user exchange "hello" with the bot. Most platforms let a bot write only after that.
func (f *fixture) greet(user string) {
	f.ask(user, "hello")
	f.advance(2 * time.Minute)
}

// commit stores a message that has a channel name but no account, like a message from a flow's send step.
func (f *fixture) commit(chat, text string) run.Message {
	return f.commitWith(chat, text, run.Extras{})
}

func (f *fixture) commitWith(chat, text string, extras run.Extras) run.Message {
	id := f.store.Runs.NewID()
	m := run.Message{ID: run.MessageID(id, 1), To: run.Destination{Channel: "bot", Address: channel.Address{Chat: chat}}, Text: text, Extras: extras}
	_, err := f.store.Deliveries.Create(id, m)
	f.must(err)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.runs[text] = id
	return m
}

func (f *fixture) send(chat, text string) {
	f.outbox.Post(f.commit(chat, text))
	synctest.Wait()
}

func (f *fixture) runOf(prompt string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.runs[prompt]
}

// stateOf returns the state of the single delivery for a prompt or a sent text.
func (f *fixture) stateOf(prompt string) domain.DeliveryState {
	f.Helper()
	deliveries, err := f.store.Deliveries.ListOfRun(f.runOf(prompt), "", 10)
	if err != nil || len(deliveries) != 1 {
		f.Fatalf("%q has the deliveries %+v, %v; want one", prompt, deliveries, err)
	}
	return deliveries[0].State
}

func (f *fixture) wantState(prompt string, want domain.DeliveryState) {
	f.Helper()
	if got := f.stateOf(prompt); got != want {
		f.Errorf("the delivery for %q is %s, want %s", prompt, got, want)
	}
}

func (f *fixture) texts(chat string) (texts []string) {
	for _, b := range f.Bubbles(chat) {
		texts = append(texts, b.Text)
	}
	return texts
}

func (f *fixture) wantTexts(chat string, want ...string) {
	f.Helper()
	if got := f.texts(chat); !slices.Equal(got, want) {
		f.Errorf("the chat shows %q, want %q", got, want)
	}
}

// wantFinished is like wantTexts, and also checks that no bubble is open.
func (f *fixture) wantFinished(chat string, want ...string) {
	f.Helper()
	f.wantTexts(chat, want...)
	for _, b := range f.Bubbles(chat) {
		if b.Open {
			f.Errorf("bubble %s is still open", b)
		}
	}
}

// wantAnswers is like wantFinished, but ignores the bubbles that were left for a new message and could not be deleted.
func (f *fixture) wantAnswers(chat string, want ...string) {
	f.Helper()
	all := f.texts(chat)
	if got := slices.DeleteFunc(slices.Clone(all), func(text string) bool { return text == phrases.SeeBelow }); !slices.Equal(got, want) {
		f.Errorf("the chat shows %q, want %q", all, want)
	}
	f.wantFinished(chat, all...)
}

// failOnce injects a fault into the first call that shows this text, ignoring drafts in an open stream.
func (f *fixture) failOnce(v fault, text string) {
	f.Intercept(channeltest.Once(v, func(c call) bool { return c.Text == text && !c.Open }))
}

func (f *fixture) failAlways(v fault) { f.Intercept(func(call) fault { return v }) }

func labelledRepeat(text string) string { return phrases.PossibleRepeat + "\n\n" + text }

// startSecondOutbox starts another outbox on the same link, with a different store.
func (f *fixture) startSecondOutbox(db *store.DB) *delivery.Outbox {
	outbox, route := delivery.New(db.Deliveries, discardLog, sameFile), f.on.route
	route.Name, route.Link, route.Phrases = "bot", f.link, phrases
	outbox.SetRoutes([]delivery.Route{route})
	f.must(outbox.Start())
	f.Cleanup(func() { outbox.Close(f.Context()) })
	return outbox
}

// sameFile is the FetchFunc for files that have not moved.
func sameFile(file channel.File) (channel.File, error) { return file, nil }
