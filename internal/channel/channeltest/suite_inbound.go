package channeltest

import (
	"strconv"
	"time"

	"errand/internal/channel"
)

func (b *bench) wantMessage(post Post) channel.Message {
	b.Helper()
	m := b.inbox.NextMessage()
	if m.ID != post.ID || m.Sender != post.User || m.Text != post.Text || m.ReplyTo.Chat != post.Chat || m.ReplyTo.Group != (post.Chat != post.User) {
		b.Fatalf("got %+v for %+v", m, post)
	}
	return m
}

func (b *bench) wantQuiet() {
	b.Helper()
	time.Sleep(10 * time.Minute)
	if n := b.inbox.Unseen(); n > 0 {
		b.Fatalf("%d more connections, messages or ends came", n)
	}
}

func inboundOrder(b *bench) {
	var posts []Post
	for i := range 300 {
		posts = append(posts, b.platform.Say(user, "第 "+strconv.Itoa(i)+" 条 🙂"))
	}
	for _, post := range posts {
		b.wantMessage(post)
	}
	b.platform.Repeat(posts[0])
	b.wantMessage(posts[0])
	b.wantQuiet()
}

func inboundGroup(b *bench) {
	group := b.platform.Group()
	b.platform.Post(Post{User: other, Chat: group, Text: "among ourselves", Ambient: true})
	addressed := b.platform.Post(Post{User: user, Chat: group, Text: "1 < 2 && a_b > c"})
	m := b.inbox.NextMessage()
	if m.Ambient && m.Sender == other {
		m = b.inbox.NextMessage()
	}
	if m.ID != addressed.ID || m.Text != addressed.Text || m.Ambient || m.ReplyTo.Chat != group || !m.ReplyTo.Group {
		b.Fatalf("got %+v for %+v", m, addressed)
	}
	b.must(b.send(m.ReplyTo, "to the group"))
	b.wantTexts(group, "to the group")
}

func inboundQuote(b *bench) {
	const quote = "昨天的 report <draft>"
	for _, chat := range []string{user, b.platform.Group()} {
		if m := b.wantMessage(b.platform.Post(Post{User: user, Chat: chat, Text: "explain this", Quote: quote})); m.Quote != quote {
			b.Errorf("Quote = %q, want %q", m.Quote, quote)
		}
	}
}

func catchingUp(b *bench) {
	if !b.subject.CatchesUp {
		b.Skip("the platform keeps nothing for a bot that is away")
	}
	seen := map[string]bool{b.wantMessage(b.platform.Say(user, "before")).ID: true}
	var missed []Post
	b.restart(func() {
		missed = append(missed, b.platform.Say(user, "one"), b.platform.Say(user, "two"))
		time.Sleep(10 * time.Second)
	})
	for len(missed) > 0 {
		switch m := b.inbox.NextMessage(); {
		case m.ID == missed[0].ID && m.Text == missed[0].Text:
			seen[m.ID], missed = true, missed[1:]
		case !seen[m.ID]:
			b.Fatalf("got %+v, want %+v", m, missed[0])
		}
	}
}

func inboxFails(b *bench) {
	b.inbox.Failing.Store(true)
	first := b.platform.Say(user, "first")
	b.inbox.NextFailedBatch()
	b.inbox.NextFailedBatch()
	if b.platform.Drop(); !b.called() {
		b.inbox.WaitConnected()
	}
	second := b.platform.Say(user, "second")
	time.Sleep(time.Minute)

	b.inbox.Failing.Store(false)
	b.wantMessage(first)
	b.wantMessage(second)
}

func muteLink(b *bench) {
	if b.called() {
		b.Skip("the platform calls the bot, so there is no link")
	}
	b.platform.Mute(true)
	_ = b.discreet(b.inbox.WaitDisconnect())
	_ = b.discreet(b.inbox.WaitDisconnect()) // nor may a new connection wait for ever
	b.platform.Mute(false)
	b.inbox.WaitConnected()
	b.wantMessage(b.platform.Say(user, "are you there?"))
}

func quietLink(b *bench) {
	b.wantQuiet()
	b.inbox.Stop()
	_ = b.inbox.WaitDisconnect()
}

func badCredentials(b *bench) {
	to := b.greet()
	impostor := b.subject.NewChannel(fakeURL, b.subject.WrongSecret, b.client)
	if got, want := impostor.Account(), b.channel.Account(); got != want || want == "" {
		b.Errorf("Account is %q, and %q with a new secret", want, got)
	}
	inbox := Listen(b, impostor)
	if b.called() {
		b.callBack(impostor)
		b.platform.Say(user, "signed with another secret")
		if time.Sleep(time.Minute); len(inbox.stored) > 0 {
			b.Error("a message was taken with the wrong secret")
		}
	} else if _ = b.discreet(inbox.WaitDisconnect()); inbox.Unseen() > 0 {
		b.Error("Connected was called")
	}
	_, err := impostor.Send(b.Context(), b.post(to, "hello"))
	_ = WantRefusal(b, b.discreet(err), channel.Unavailable)
	b.wantTexts(user)
}
