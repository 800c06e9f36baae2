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
	// retryPeriod is longer than Slack keeps retrying an event.
	retryPeriod = 7 * time.Minute
)

// A fixture is a bot and its fake, on a fake clock.
type fixture struct {
	*testing.T
	*slacktest.Server
	client *http.Client
	bot    *slack.Channel
	inbox  *channeltest.Listener
}

// runOffline runs a test with a bot that is not listening yet.
func runOffline(t *testing.T, test func(*fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, Server: slacktest.New()}
		f.client = memnet.Serve(t, f.Server)
		f.bot = newBot(fakeURL, slacktest.BotToken, f.client)
		test(f)
	})
}

func runConnected(t *testing.T, test func(*fixture)) {
	runOffline(t, func(f *fixture) {
		f.listen()
		test(f)
	})
}

func (f *fixture) listen() {
	f.inbox = channeltest.Listen(f, f.bot)
	f.inbox.WaitConnected()
}

// restart stops the bot, calls meanwhile, and starts a new bot after Slack has stopped retrying the events.
func (f *fixture) restart(meanwhile func()) {
	synctest.Wait()
	f.bot = newBot(fakeURL, slacktest.BotToken, f.client)
	f.inbox = f.inbox.Restart(f.bot, func() {
		meanwhile()
		time.Sleep(retryPeriod)
	})
	f.inbox.WaitConnected()
}

// mention posts a message that mentions the bot in the channel, and returns what the bot receives.
func (f *fixture) mention(user, thread, text string) channel.Message {
	f.Post(channeltest.Post{User: user, Chat: general, Thread: thread, Text: text})
	return f.inbox.NextMessage()
}

// postAmbient posts a message without a mention in the channel, and returns its id.
func (f *fixture) postAmbient(user, thread, text string) string {
	return f.Post(channeltest.Post{User: user, Chat: general, Thread: thread, Text: text, Ambient: true}).ID
}

// send sends a message from the bot, and returns its id.
func (f *fixture) send(to channel.Address, text string) string {
	f.Helper()
	_, err := f.bot.Send(f.Context(), channel.Post{To: to, Content: channel.Content{Markdown: text}})
	must(f, err)
	bubbles := f.Bubbles(to.Chat)
	return bubbles[len(bubbles)-1].ID
}

// received waits until the bot is idle, and returns the texts of the messages that it has received.
func (f *fixture) received() (texts []string) {
	for synctest.Wait(); f.inbox.Unseen() > 0; {
		texts = append(texts, f.inbox.NextMessage().Text)
	}
	return texts
}

func (f *fixture) wantReceived(want ...string) {
	f.Helper()
	if got := f.received(); !slices.Equal(got, want) {
		f.Errorf("heard %q, want %q", got, want)
	}
}

func (f *fixture) wantCount(method string, want int) {
	f.Helper()
	if got := f.MethodCalls(method); got != want {
		f.Errorf("%s was called %d times, want %d", method, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
