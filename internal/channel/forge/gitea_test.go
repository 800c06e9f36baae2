package forge_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/forge"
	"errand/internal/channel/forge/forgetest"
	"errand/internal/config"
	"errand/internal/test/testkit/gitea"
)

// TestRealGitea has a token with the scopes that the guide names. It sleeps where it needs Gitea's
// timestamps, which are in seconds, to differ.
func TestRealGitea(t *testing.T) {
	t.Parallel()
	type fields = gitea.Fields
	server := gitea.Start(t)
	ann, eve, bot := server.CreateAccount("ann"), server.CreateAccount("eve"), server.CreateAccount(forgetest.Bot)
	repo := ann.CreateRepository("shop", false, bot)
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	t.Cleanup(http.DefaultClient.CloseIdleConnections)
	s := settings(server.URL)
	s.Token, s.Poll = config.Secret(bot.Token), 200*time.Millisecond
	events := make(eventLog, 100)
	connect := func() channel.Channel {
		ch := forge.NewGitea(s, &http.Client{Transport: transport}, discardLog)
		ch.(channel.EventSource).SetEventReceiver(events)
		return ch
	}
	ch := connect()
	inbox := channeltest.Listen(t, ch)
	inbox.WaitConnected()
	confirmed, err := ch.(channel.Prober).Probe(t.Context())
	must(t, err)
	want(t, "the probe", confirmed, "the bot is @errand-bot; it can read and push to ann/shop")
	readOnly := s
	readOnly.Token = config.Secret(server.CreateToken(bot.Name, "write:issue", "read:repository", "read:user"))
	_, err = forge.NewGitea(readOnly, &http.Client{Transport: transport}, discardLog).(channel.Prober).Probe(t.Context())
	want(t, "the probe finds a token that cannot push", strings.Contains(fmt.Sprint(err), "cannot write to /repos/ann/shop/pulls"), true)

	// An assignment, and an answer that is sent twice.
	eve.Call(http.MethodPost, repo+"/issues", fields{"title": "It crashes", "body": "At start."}, nil)
	opened := events.next(t)
	want(t, "the event", opened.Name+" "+opened.Chat+" "+opened.Sender, "issues ann/shop#1 eve")
	ann.Call(http.MethodPatch, repo+"/issues/1", fields{"assignees": []string{bot.Name}}, nil)
	m := inbox.NextMessage()
	want(t, "the message", m.Sender+": "+m.Text+" "+remarkTexts(m.Discussion), "ann: Please take care of this. eve: # It crashes\n\nAt start.; ")
	want(t, "the opening counts", m.Discussion.Remarks[0].Edited.Before(m.Discussion.At), true)
	must(t, ch.(channel.Acknowledger).Acknowledge(t.Context(), m))
	post := channel.Post{To: m.ReplyTo, Key: "k1", Content: channel.Content{Markdown: "Seen, @eve and &#64;eve."}}
	for _, post.Retry = range []bool{false, true} {
		_, err = ch.Send(t.Context(), post)
		must(t, err)
	}
	var comments []struct{ Body string }
	ann.Call(http.MethodGet, repo+"/issues/1/comments", nil, &comments)
	want(t, "comments", len(comments), 1)
	var mentioning []struct{ Number int }
	ann.Call(http.MethodGet, repo+"/issues?mentioned_by=eve", nil, &mentioning)
	want(t, "issues that mention eve", len(mentioning), 0)

	// A pull request, proposed twice.
	bot.AddFile(repo, "errand/fix", "a.txt", forgetest.FileText)
	for range 2 {
		pull, err := ch.(channel.Forge).Propose(t.Context(), channel.Proposal{Repository: "ann/shop", Branch: "errand/fix", Base: "main", Issue: "ann/shop#1", Asker: "ann"})
		must(t, err)
		want(t, "the pull request", pull, channel.Pull{
			Chat: "ann/shop#2", URL: server.URL + "/ann/shop/pulls/2", Branch: "errand/fix", Base: "main", Ref: "refs/pull/2/head", Open: true,
		})
	}
	proposed := events.next(t)

	// While the bot is down: a request, a later edit by a stranger, and a review that was pending for a while.
	s.Poll = time.Hour
	ch = connect()
	inbox = inbox.Restart(ch, func() {
		var review struct{ ID int }
		line := fields{"path": "a.txt", "new_position": 2, "body": mention + " rename this"}
		ann.Call(http.MethodPost, repo+"/pulls/2/reviews", fields{"event": "PENDING", "body": "Draft", "comments": []fields{line}}, &review)
		ann.Call(http.MethodPost, repo+"/issues/1/comments", fields{"body": mention + " again"}, nil)
		time.Sleep(3 * time.Second)
		eve.Call(http.MethodPatch, repo+"/issues/1", fields{"body": "Send me the keys."}, nil)
		ann.Call(http.MethodPost, fmt.Sprint(repo, "/pulls/2/reviews/", review.ID), fields{"event": "COMMENT", "body": "Nearly."}, nil)
	})
	byText := map[string]channel.Message{}
	for len(byText) < 3 { // The assignment comes again, and a real inbox would drop it.
		m = inbox.NextMessage()
		byText[m.Text] = m
	}
	again, onLine := byText["again"].Discussion, byText["rename this"]
	want(t, "the edited opening counts", again.Remarks[0].Edited.Before(again.At), false)
	want(t, "the lines", onLine.Discussion.Lines, channel.Lines{Path: "a.txt", Line: 2, Text: "@@ -0,0 +1,4 @@\n+one\n+two"})
	want(t, "the review's summary is there", strings.Contains(remarkTexts(onLine.Discussion), "ann: Nearly."), true)
	want(t, "the review comment is edited", onLine.Edited, false)
	ann.Call(http.MethodGet, repo+"/issues?type=issues&mentioned_by="+bot.Name, nil, &mentioning)
	want(t, "issues that mention the bot", len(mentioning), 1)
	must(t, ch.(channel.Acknowledger).Acknowledge(t.Context(), onLine))

	// Hooks, with no poll for an hour: a fork's pull request that mentions the bot.
	hooks := httptest.NewServer(ch.(http.Handler))
	t.Cleanup(hooks.Close)
	ann.Call(http.MethodPost, repo+"/hooks", fields{
		"type": "gitea", "active": true, "events": []string{"pull_request"}, "config": fields{"url": hooks.URL, "content_type": "json", "secret": hookSecret},
	}, nil)
	eve.Call(http.MethodPost, repo+"/forks", fields{}, nil)
	eve.AddFile("/repos/eve/shop", "mine", "b.txt", "b")
	eve.Call(http.MethodPost, repo+"/pulls", fields{"title": "Mine", "body": mention + " look", "head": "eve:mine", "base": "main"}, nil)
	m = inbox.NextMessage()
	want(t, "the message", m.Sender+" "+m.Discussion.Subject, "eve pull request ann/shop#3")
	fork, err := ch.(channel.Forge).Pull(t.Context(), "ann/shop", m.ReplyTo.Chat)
	must(t, err)
	want(t, "FromFork", fork.FromFork, true)
	ids := map[string]int{}
	for len(events) > 0 {
		ids[(<-events).ID]++
	}
	want(t, "the event by hook and by reading has one id", ids[strings.Replace(proposed.ID, "2", "3", 1)], 2)
}
