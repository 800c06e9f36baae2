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

// moment is long enough for whatever a message sets off at once, a draft included.
const moment = 2 * time.Second

// A platform is a bridge, which has every feature that a channel can have, and the bot behind it.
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

// A view is the text of some messages.
type view struct {
	t    *testing.T
	text string
}

// has checks for parts that come in this order.
func (v view) has(parts ...string) view {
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

func (v view) lacks(parts ...string) view {
	v.t.Helper()
	if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(v.text, part) }) {
		v.t.Fatalf("want none of %q in %q", parts, v.text)
	}
	return v
}

// is checks for these messages and no others.
func (v view) is(texts ...string) {
	v.t.Helper()
	if want := strings.Join(texts, between); v.text != want {
		v.t.Fatalf("got %q, want %q", v.text, want)
	}
}

// find returns the last match of a pattern.
func (v view) find(pattern string) string {
	v.t.Helper()
	found := regexp.MustCompile(pattern).FindAllString(v.text, -1)
	if found == nil {
		v.t.Fatalf("want %s in %q", pattern, v.text)
	}
	return found[len(found)-1]
}

func (v view) question() string { v.t.Helper(); return v.find(`[0-9a-z]{16}-\d+`) }

const between = " ¦ "

func (p *platform) view(bubbles []channeltest.Bubble) view {
	var texts []string
	for _, b := range bubbles {
		if b.File != nil {
			b.Text = "file " + b.File.Name + ": " + string(b.File.Data)
		}
		texts = append(texts, b.Text)
	}
	return view{p.t, strings.Join(texts, between)}
}

func (p *platform) chat(name string) view { return p.view(p.Bubbles(name)) }

func (p *platform) last(name string) channeltest.Bubble {
	bubbles := p.Bubbles(name)
	return bubbles[len(bubbles)-1]
}

// after returns the messages that a chat gains within a moment of an act.
func (p *platform) after(name string, act func()) view {
	before := len(p.Bubbles(name))
	act()
	pass(moment)
	return p.view(p.Bubbles(name)[before:])
}

func (p *platform) post(message post) view {
	return p.after(cmp.Or(message.Chat, message.User), func() { p.Post(message) })
}

func (p *platform) say(user, text string) view { return p.post(post{User: user, Text: text}) }

func (p *platform) sayInGroup(user, text string) view {
	return p.post(post{User: user, Chat: group, Text: text})
}

func (p *platform) click(user, name string, bubble channeltest.Bubble, label string) view {
	return p.after(name, func() { p.Click(user, name, bubble, label) })
}

// receive hands the bot a message from Ann that no bridge would pass on.
func (p *platform) receive(m channel.Message) view {
	p.t.Helper()
	p.say(ann, "/whoami") // so that the bridge knows her chat
	m.ID, m.Sender, m.ReplyTo.Chat = time.Now().String(), ann, ann
	return p.after(ann, func() {
		if err := p.bot.Receive(p.t.Context(), []channel.Message{m}); err != nil {
			p.t.Fatal(err)
		}
	})
}
