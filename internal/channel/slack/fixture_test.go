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
	// retriesOver is longer than Slack repeats an event for.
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

// unconnected runs a test in which the bot does not listen yet.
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

// restart has the bot be away until Slack has given up on whatever happens meanwhile.
func (w *world) restart(meanwhile func()) {
	synctest.Wait()
	w.bot = newBot(fakeURL, slacktest.BotToken, w.client)
	w.inbox = w.inbox.Restart(w.bot, func() {
		meanwhile()
		time.Sleep(retriesOver)
	})
	w.inbox.WaitConnected()
}

// mention has a user address the bot in the channel, and returns what arrives.
func (w *world) mention(user, thread, text string) channel.Message {
	w.Post(channeltest.Post{User: user, Chat: general, Thread: thread, Text: text})
	return w.inbox.NextMessage()
}

// chat has a user write in the channel without a mention, and returns the post's id.
func (w *world) chat(user, thread, text string) string {
	return w.Post(channeltest.Post{User: user, Chat: general, Thread: thread, Text: text, Ambient: true}).ID
}

// send has the bot write, and returns the message's id.
func (w *world) send(to channel.Address, text string) string {
	w.Helper()
	_, err := w.bot.Send(w.Context(), channel.Post{To: to, Content: channel.Content{Markdown: text}})
	must(w, err)
	bubbles := w.Bubbles(to.Chat)
	return bubbles[len(bubbles)-1].ID
}

// heard returns the texts of the messages that have come, once the bot is idle.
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
	if got := w.Count(method); got != want {
		w.Errorf("%s was called %d times, want %d", method, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
