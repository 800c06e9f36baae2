package channeltest

import (
	"strconv"
	"time"

	"errand/internal/channel"
)

func (f *fixture) wantMessage(post Post) channel.Message {
	f.Helper()
	m := f.inbox.NextMessage()
	if m.ID != post.ID || m.Sender != post.User || m.Text != post.Text || m.ReplyTo.Chat != post.Chat || m.ReplyTo.Group != (post.Chat != post.User) {
		f.Fatalf("got %+v for %+v", m, post)
	}
	return m
}

func (f *fixture) wantNoEvents() {
	f.Helper()
	time.Sleep(10 * time.Minute)
	if n := f.inbox.Unseen(); n > 0 {
		f.Fatalf("%d more connections, messages or ends came", n)
	}
}

func testInboundOrder(f *fixture) {
	var posts []Post
	for i := range 300 {
		posts = append(posts, f.platform.Say(user, "第 "+strconv.Itoa(i)+" 条 🙂"))
	}
	for _, post := range posts {
		f.wantMessage(post)
	}
	f.platform.Repeat(posts[0])
	f.wantMessage(posts[0])
	f.wantNoEvents()
}

func testInboundGroup(f *fixture) {
	group := f.platform.Group()
	f.platform.Post(Post{User: otherUser, Chat: group, Text: "among ourselves", Ambient: true})
	addressed := f.platform.Post(Post{User: user, Chat: group, Text: "1 < 2 && a_b > c"})
	m := f.inbox.NextMessage()
	if m.Ambient && m.Sender == otherUser {
		m = f.inbox.NextMessage()
	}
	if m.ID != addressed.ID || m.Text != addressed.Text || m.Ambient || m.ReplyTo.Chat != group || !m.ReplyTo.Group {
		f.Fatalf("got %+v for %+v", m, addressed)
	}
	f.must(f.send(m.ReplyTo, "to the group"))
	f.wantTexts(group, "to the group")
}

func testInboundQuote(f *fixture) {
	const quote = "昨天的 report <draft>"
	for _, chat := range []string{user, f.platform.Group()} {
		if m := f.wantMessage(f.platform.Post(Post{User: user, Chat: chat, Text: "explain this", Quote: quote})); m.Quote != quote {
			f.Errorf("Quote = %q, want %q", m.Quote, quote)
		}
	}
}

func testCatchUp(f *fixture) {
	if !f.subject.CatchesUp {
		f.Skip("the platform keeps nothing for a bot that is away")
	}
	seen := map[string]bool{f.wantMessage(f.platform.Say(user, "before")).ID: true}
	var missed []Post
	f.restart(func() {
		missed = append(missed, f.platform.Say(user, "one"), f.platform.Say(user, "two"))
		time.Sleep(10 * time.Second)
	})
	for len(missed) > 0 {
		switch m := f.inbox.NextMessage(); {
		case m.ID == missed[0].ID && m.Text == missed[0].Text:
			seen[m.ID], missed = true, missed[1:]
		case !seen[m.ID]:
			f.Fatalf("got %+v, want %+v", m, missed[0])
		}
	}
}

func testInboxFailure(f *fixture) {
	f.inbox.Failing.Store(true)
	first := f.platform.Say(user, "first")
	f.inbox.NextFailedBatch()
	f.inbox.NextFailedBatch()
	f.platform.Drop()
	if !f.usesCallbacks() {
		f.inbox.WaitConnected()
	}
	second := f.platform.Say(user, "second")
	time.Sleep(time.Minute)

	f.inbox.Failing.Store(false)
	f.wantMessage(first)
	f.wantMessage(second)
}

func testUnresponsiveConnection(f *fixture) {
	if f.usesCallbacks() {
		f.Skip("the platform calls the bot, so there is no link")
	}
	f.platform.Mute(true)
	_ = f.checkNoSecret(f.inbox.WaitDisconnect())
	_ = f.checkNoSecret(f.inbox.WaitDisconnect()) // The next connection attempt must time out too.
	f.platform.Mute(false)
	f.inbox.WaitConnected()
	f.wantMessage(f.platform.Say(user, "are you there?"))
}

func testIdleConnection(f *fixture) {
	f.wantNoEvents()
	f.inbox.Stop()
	_ = f.inbox.WaitDisconnect()
}

func testBadCredentials(f *fixture) {
	to := f.greet()
	wrongSecretBot := f.subject.NewChannel(fakeURL, f.subject.WrongSecret, f.client)
	if got, want := wrongSecretBot.Account(), f.channel.Account(); got != want || want == "" {
		f.Errorf("Account is %q, and %q with a new secret", want, got)
	}
	inbox := Listen(f, wrongSecretBot)
	if f.usesCallbacks() {
		f.setCallback(wrongSecretBot)
		f.platform.Say(user, "signed with another secret")
		time.Sleep(time.Minute)
		if len(inbox.stored) > 0 {
			f.Error("a message was taken with the wrong secret")
		}
	} else {
		_ = f.checkNoSecret(inbox.WaitDisconnect())
		if inbox.Unseen() > 0 {
			f.Error("Connected was called")
		}
	}
	_, err := wrongSecretBot.Send(f.Context(), f.post(to, "hello"))
	_ = WantRefusal(f, f.checkNoSecret(err), channel.Unavailable)
	f.wantTexts(user)
}
