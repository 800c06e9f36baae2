package slack_test

import (
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/slack"
	"errand/internal/channel/slack/slacktest"
	"errand/internal/test/testkit/memnet"
)

const (
	ann, bob = "1001", "1002"
	general  = "C0GENERAL"
	fakeURL  = "http://slack.test"
	// retriesOver is longer than Slack keeps retrying an event.
	retriesOver = 7 * time.Minute
)

// A world is a bot and its fake, on a fake clock.
type world struct {
	*testing.T
	*slacktest.Server
	client *http.Client
	bot    *slack.Channel
	inbox  *channeltest.Listener
}

// unconnected runs a test with a bot that is not listening yet.
func unconnected(t *testing.T, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, Server: slacktest.New()}
		w.client = memnet.Serve(t, w.Server)
		w.bot = newBot(fakeURL, slacktest.BotToken, w.client)
		test(w)
	})
}

func connected(t *testing.T, test func(*world)) {
	unconnected(t, func(w *world) {
		w.listen()
		test(w)
	})
}

func (w *world) listen() {
	w.inbox = channeltest.Listen(w, w.bot)
	w.inbox.WaitConnected()
}

// restart stops the bot, calls meanwhile, and starts a new bot after Slack has stopped retrying the events.
func (w *world) restart(meanwhile func()) {
	synctest.Wait()
	w.bot = newBot(fakeURL, slacktest.BotToken, w.client)
	w.inbox = w.inbox.Restart(w.bot, func() {
		meanwhile()
		time.Sleep(retriesOver)
	})
	w.inbox.WaitConnected()
}

// mention posts a message that mentions the bot in the channel, and returns what the bot receives.
func (w *world) mention(user, thread, text string) channel.Message {
	w.Post(channeltest.Post{User: user, Chat: general, Thread: thread, Text: text})
	return w.inbox.NextMessage()
}

// chat posts a message without a mention in the channel, and returns its id.
func (w *world) chat(user, thread, text string) string {
	return w.Post(channeltest.Post{User: user, Chat: general, Thread: thread, Text: text, Ambient: true}).ID
}

// send sends a message from the bot, and returns its id.
func (w *world) send(to channel.Address, text string) string {
	w.Helper()
	_, err := w.bot.Send(w.Context(), channel.Post{To: to, Content: channel.Content{Markdown: text}})
	must(w, err)
	bubbles := w.Bubbles(to.Chat)
	return bubbles[len(bubbles)-1].ID
}

// heard waits until the bot is idle, and returns the texts of the messages that it has received.
func (w *world) heard() (texts []string) {
	for synctest.Wait(); w.inbox.Unseen() > 0; {
		texts = append(texts, w.inbox.NextMessage().Text)
	}
	return texts
}

func (w *world) wantHeard(want ...string) {
	w.Helper()
	if got := w.heard(); !slices.Equal(got, want) {
		w.Errorf("heard %q, want %q", got, want)
	}
}

func (w *world) wantCount(method string, want int) {
	w.Helper()
	if got := w.MethodCalls(method); got != want {
		w.Errorf("%s was called %d times, want %d", method, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
