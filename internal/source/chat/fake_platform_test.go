package chat_test

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/webhook/webhooktest"
	"errand/internal/source/chat"
	"errand/internal/test/testkit/memnet"
)

type post = channeltest.Post

// settleTime is long enough for all immediate effects of a message, including a streamed draft.
const settleTime = 2 * time.Second

// A platform is a fake webhook bridge, which supports every channel feature, and the bot behind it.
type platform struct {
	*webhooktest.Bridge
	t      *testing.T
	client *http.Client
	link   *channel.Link
	bot    *chat.Bot
}

func newPlatform(t *testing.T) *platform {
	p := &platform{Bridge: webhooktest.New(), t: t}
	p.client = memnet.Serve(t, p.Bridge)
	t.Cleanup(func() { _ = p.Close() })
	return p
}

// A transcript is the text of some messages, with methods that make assertions about it.
type transcript struct {
	t    *testing.T
	text string
}

// has checks that the text contains the parts in this order.
func (v transcript) has(parts ...string) transcript {
	v.t.Helper()
	rest := v.text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			v.t.Fatalf("want %q in %q", parts, v.text)
		}
	}
	return v
}

func (v transcript) lacks(parts ...string) transcript {
	v.t.Helper()
	if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(v.text, part) }) {
		v.t.Fatalf("want none of %q in %q", parts, v.text)
	}
	return v
}

// is checks that the transcript has exactly these messages.
func (v transcript) is(texts ...string) {
	v.t.Helper()
	if want := strings.Join(texts, separator); v.text != want {
		v.t.Fatalf("got %q, want %q", v.text, want)
	}
}

// find returns the last match of a pattern.
func (v transcript) find(pattern string) string {
	v.t.Helper()
	found := regexp.MustCompile(pattern).FindAllString(v.text, -1)
	if found == nil {
		v.t.Fatalf("want %s in %q", pattern, v.text)
	}
	return found[len(found)-1]
}

func (v transcript) question() string { v.t.Helper(); return v.find(`[0-9a-z]{16}-\d+`) }

const separator = " ¦ "

func (p *platform) transcript(bubbles []channeltest.Bubble) transcript {
	var texts []string
	for _, b := range bubbles {
		if b.File != nil {
			b.Text = "file " + b.File.Name + ": " + string(b.File.Data)
		}
		texts = append(texts, b.Text)
	}
	return transcript{p.t, strings.Join(texts, separator)}
}

func (p *platform) chat(name string) transcript { return p.transcript(p.Bubbles(name)) }

func (p *platform) last(name string) channeltest.Bubble {
	bubbles := p.Bubbles(name)
	return bubbles[len(bubbles)-1]
}

// after returns the messages that a chat receives within settleTime of an action.
func (p *platform) after(name string, action func()) transcript {
	before := len(p.Bubbles(name))
	action()
	advance(settleTime)
	return p.transcript(p.Bubbles(name)[before:])
}

func (p *platform) post(message post) transcript {
	return p.after(cmp.Or(message.Chat, message.User), func() { p.Post(message) })
}

func (p *platform) say(user, text string) transcript { return p.post(post{User: user, Text: text}) }

func (p *platform) sayInGroup(user, text string) transcript {
	return p.post(post{User: user, Chat: group, Text: text})
}

func (p *platform) click(user, name string, bubble channeltest.Bubble, label string) transcript {
	return p.after(name, func() { p.Click(user, name, bubble, label) })
}

// receive gives the bot a message from Ann directly, for messages that the bridge cannot produce.
func (p *platform) receive(m channel.Message) transcript {
	p.t.Helper()
	p.say(ann, "/whoami") // This makes her chat known to the bridge.
	m.ID, m.Sender, m.ReplyTo.Chat = time.Now().String(), ann, ann
	return p.after(ann, func() {
		if err := p.bot.Receive(p.t.Context(), []channel.Message{m}); err != nil {
			p.t.Fatal(err)
		}
	})
}
