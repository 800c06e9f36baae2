package discord_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/discord"
	"errand/internal/config"
	"errand/internal/test/testkit/outside"
)

type crablineMessage struct {
	ID, Content     string
	MentionEveryone bool `json:"mention_everyone"`
	Components      []struct{ Components []struct{ Label string } }
	Quotes          struct{ ID string } `json:"referenced_message"`
}

func latestIn(t *testing.T, c *channeltest.Crabline, channelID string) crablineMessage {
	t.Helper()
	var page []crablineMessage
	must(t, json.Unmarshal(c.Call(http.MethodGet, c.BaseURL+"/api/v10/channels/"+channelID+"/messages?limit=1", ""), &page))
	return page[0]
}

func TestAgainstCrabline(t *testing.T) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	const userID, direct = "135000000000001001", "135000000000002001"
	guildID := channeltest.StartCrabline(t, "Discord")
	newBot := func() *discord.Channel {
		return discord.New(discord.Settings{Token: config.Secret(guildID.BotToken), URL: guildID.BaseURL}, &http.Client{}, slog.Default())
	}
	say := func(fields map[string]any) {
		fields["senderId"] = userID
		message, err := json.Marshal(fields)
		must(t, err)
		guildID.Inbound(string(message))
	}
	bot := newBot()
	if _, err := bot.Probe(t.Context()); err != nil || bot.Account() != "discord:"+guildID.BotUserID {
		t.Fatalf("the account is %s: %v", bot.Account(), err)
	}
	inbox := channeltest.Listen(t, bot)
	inbox.WaitConnected()

	// A mention in a thread is answered there, in one message that grows.
	say(map[string]any{"channelId": thread, "parentChannelId": guildID.Fixture.ChannelID, "guildId": guildID.Fixture.GuildID, "content": "<@" + guildID.BotUserID + "> 你好 🙂"})
	asked := inbox.NextMessage()
	if asked.Text != "你好 🙂" || asked.Sender != userID || asked.Ambient || asked.ReplyTo.Chat != guildID.Fixture.ChannelID || asked.ReplyTo.Thread != thread {
		t.Fatalf("got %+v", asked)
	}
	frame := channel.Frame{Post: channel.Post{To: asked.ReplyTo, Key: "key", Content: channel.Content{Markdown: "Working"}}}
	receipt, err := bot.Stream(t.Context(), frame)
	must(t, err)
	frame.Ref, frame.Done, frame.Markdown, frame.Buttons = receipt.Ref, true, "# Done\n@everyone", []channel.Button{{Label: "Yes", Value: "/allow 1"}}
	_, err = bot.Stream(t.Context(), frame)
	must(t, err)
	if m := latestIn(t, guildID, thread); m.ID != receipt.Ref || !strings.HasPrefix(m.Content, "**Done**") || m.MentionEveryone || m.Quotes.ID != asked.ID || len(m.Components) != 1 {
		t.Errorf("crabline has %+v", m)
	}

	// A file is sent, and comes back as the attachment of a quoted message.
	say(map[string]any{"channelId": direct, "content": "a file, please"})
	to, picture := inbox.NextMessage().ReplyTo, channeltest.Picture
	file := &channel.File{Name: picture.Name, MediaType: picture.MediaType, Path: filepath.Join(t.TempDir(), "file"), Size: int64(len(picture.Data))}
	must(t, os.WriteFile(file.Path, picture.Data, 0o600))
	_, err = bot.Send(t.Context(), channel.Post{To: to, Key: "file", File: file})
	must(t, err)
	say(map[string]any{"channelId": direct, "content": "this one?", "message_reference": map[string]string{"message_id": latestIn(t, guildID, direct).ID}})
	var data bytes.Buffer
	if m := inbox.NextMessage(); len(m.Attachments) != 1 || m.Attachments[0].Name != picture.Name {
		t.Fatalf("got %+v", m)
	} else if _, err := bot.Fetch(t.Context(), m.Attachments[0], &data); err != nil || !bytes.Equal(data.Bytes(), picture.Data) {
		t.Errorf("fetched %q: %v", data.Bytes(), err)
	}

	// The next process resumes the session.
	bookmark := func() (text, session string) {
		var mark struct{ Session struct{ ID string } }
		text, _ = inbox.Bookmark()
		must(t, json.Unmarshal([]byte(text), &mark))
		return text, mark.Session.ID
	}
	_, first := bookmark()
	inbox = inbox.Restart(newBot(), func() {})
	inbox.WaitConnected()
	if _, second := bookmark(); second != first {
		t.Errorf("session %s was followed by %s", first, second)
	}

	// crabline neither replays events nor lets a session expire, so the test puts an unknown session in the
	// bookmark. It also removes the record of starts, which would only make the test wait.
	inbox = inbox.Restart(newBot(), func() {
		text, session := bookmark()
		must(t, inbox.SetBookmark(strings.NewReplacer(session, "expired", `"starts"`, `"forgotten"`).Replace(text)))
		say(map[string]any{"channelId": direct, "content": "while down"})
	})
	if m := inbox.NextMessage(); m.Text != "while down" || m.ReplyTo != to {
		t.Errorf("got %+v", m)
	}

	for _, chat := range []string{userID, guildID.Fixture.ChannelID} {
		_, err = bot.Send(t.Context(), channel.Post{To: channel.Address{Chat: chat}, Key: chat, Content: channel.Content{Markdown: strings.Repeat("🙂", 1000)}})
		must(t, err)
	}
	_, err = bot.Send(t.Context(), channel.Post{To: to, Key: "long", Content: channel.Content{Markdown: strings.Repeat("x", 2001)}})
	_ = channeltest.WantRefusal(t, err, channel.Rejected)
}
