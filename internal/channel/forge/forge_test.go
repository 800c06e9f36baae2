package forge_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/forge"
	"errand/internal/channel/forge/forgetest"
	"errand/internal/config"
	"errand/internal/test/testkit/memnet"
)

func TestAnAnswerPingsNobodyAndRunsNothing(t *testing.T) {
	onFakes(t, func(f *fixture) {
		for _, text := range []string{
			"@all", "_@all_ and \\@all", "&#64;all &#x40;all &commat;all", "x/@all [https://a.test/@all]", "é@all a@@all", "<b>@all</b>",
			"/close", "Done.\r\n\r/merge\r\n", "/clo\rse", "~~~\n/close\n~~~", "````\n```\n/assign me\n````",
		} {
			want(f, text+" has an effect as it is", len(forgetest.Triggered(text)) > 0, true)
			_, err := f.channel.Send(f.Context(), channel.Post{To: channel.Address{Chat: "ann/shop#7"}, Key: "k", Content: channel.Content{Markdown: text}})
			must(f, err)
			bubbles := f.fake.Bubbles("7")
			want(f, text+" triggers", fmt.Sprint(bubbles[len(bubbles)-1].Frames[0].Triggered), "[]")
		}

		const harmless = "Mail ann@example.com.\n\n```go\n// @deprecated\n/usr/bin/env\n```"
		_, err := f.channel.Send(f.Context(), channel.Post{To: channel.Address{Chat: "ann/shop#1001"}, Key: "k", Content: channel.Content{Markdown: harmless}})
		must(f, err)
		_, comments := f.fake.Issue(1001)
		want(f, "the comment", comments[0].Body, "<!-- errand k -->\n\n"+harmless)
		for _, chat := range []string{"ann", "eve/other#1", "ann/shop#0"} {
			_, err = f.channel.Send(f.Context(), channel.Post{To: channel.Address{Chat: chat}, Content: channel.Content{Markdown: "x"}})
			_ = channeltest.WantRefusal(f, err, channel.Rejected)
		}
	})
}

func TestABranchGetsOnePullRequest(t *testing.T) {
	onFakes(t, func(f *fixture) {
		forge := f.channel.(channel.Forge)
		_, forkChat := f.openPull(issue{Author: "eve", Title: "Mine", FromFork: true})
		fork, err := forge.Pull(f.Context(), forgetest.Repo, forkChat)
		must(f, err)
		want(f, "FromFork", fork.FromFork, true)
		none, err := forge.Pull(f.Context(), forgetest.Repo, "ann/shop#7")
		must(f, err)
		want(f, "an issue's pull request", none, nil)

		proposal := channel.Proposal{Repository: forgetest.Repo, Branch: fork.Branch, Base: "main", Issue: "ann/shop#7", Asker: "ann"}
		for _, step := range [][2]string{{"", "An old issue"}, {"", "An old issue"}, {"Ask\n@all", "Ask @\u200ball"}} {
			proposal.Title = step[0]
			pull, err := forge.Propose(f.Context(), proposal)
			must(f, err)
			want(f, "the chat", pull.Chat, "ann/shop"+f.pullSign+"14")
			opened, _ := f.fake.Issue(14)
			want(f, "the title", opened.Title, step[1])
			want(f, "the body", opened.Body, "<!-- errand pull -->\n\nCloses #7.\n\nAsked for by @ann.")
		}
		f.wantSilence()
	})
}

func TestAConfidentialIssueKeepsItsTitle(t *testing.T) {
	onFakes(t, func(f *fixture) {
		if f.pullSign != "!" {
			return
		}
		number := f.fake.Open(issue{Author: "ann", Title: "Anyone can sign in", Confidential: true})
		proposal := channel.Proposal{Repository: forgetest.Repo, Branch: "fix", Base: "main", Issue: fmt.Sprint("ann/shop#", number), DefaultTitle: "Change a.go"}
		_, err := f.channel.(channel.Forge).Propose(f.Context(), proposal)
		must(f, err)
		opened, _ := f.fake.Issue(number + 1)
		want(f, "the title", opened.Title, "Change a.go")
	})
}

func TestWhichURLsAreTheChannelsRepositories(t *testing.T) {
	t.Parallel()
	s := settings("https://git.example.com/code/api/v1")
	for gitURL, name := range map[string]string{
		"https://git.example.com/code/Ann/shop.git": "ann/shop", "https://GIT.example.com/code/ann/shop/": "ann/shop",
		"git@git.example.com:ann/shop.git": "ann/shop", "ssh://git@git.example.com:2222/ann/shop": "ann/shop",
		"https://other.example.com/code/ann/shop": "", "https://git.example.com/code/ann/other": "", "/srv/ann/shop": "",
	} {
		got, err := s.Repository(gitURL)
		want(t, gitURL, fmt.Sprint(got, " ", err == nil), fmt.Sprint(name, " ", name != ""))
	}
}

func TestARepositoryThatCannotBeReadIsReportedAndHoldsUpNoOther(t *testing.T) {
	onFakes(t, func(f *fixture) {
		confirmed, err := f.channel.(channel.Prober).Probe(f.Context())
		must(f, err)
		want(f, "the probe", confirmed, "the bot is @errand-bot; it can read and push to ann/shop")

		s := settings("http://forge.test")
		s.Repos = []string{"ann/typo", forgetest.Repo}
		ch := f.newChannel(s, f.client, discardLog)
		_, err = ch.(channel.Prober).Probe(f.Context())
		want(f, "the probe names the repository", strings.Contains(fmt.Sprint(err), "errand-bot cannot read the issues of ann/typo"), true)
		f.inbox = f.inbox.Restart(ch, func() { f.fake.Say("1001", "hello") })
		want(f, "the message", f.inbox.NextMessage().Text, "hello")
	})
}

func TestAGitHubAppRenewsItsToken(t *testing.T) {
	t.Parallel()
	s := forge.GitHubSettings{Settings: settings("http://forge.test"), AppID: forgetest.AppID, PrivateKey: config.Secret(forgetest.AppKey())}
	s.Token = ""
	synctest.Test(t, func(t *testing.T) {
		fake := forgetest.NewGitHub()
		client := memnet.Serve(t, fake)
		ch := forge.NewGitHub(s, client, discardLog)
		inbox := channeltest.Listen(t, ch)
		inbox.WaitConnected()
		confirmed, err := ch.(channel.Prober).Probe(t.Context())
		must(t, err)
		want(t, "the probe", confirmed, "the bot is @errand-bot; it can read and push to ann/shop")
		time.Sleep(3 * time.Hour)
		fake.Say("1001", "hello")
		_, err = ch.Send(t.Context(), channel.Post{To: inbox.NextMessage().ReplyTo, Key: "k", Content: channel.Content{Markdown: "Hi."}})
		must(t, err)
		want(t, "reconnections", inbox.Unseen(), 0)

		s.AppID = "1"
		_, err = forge.NewGitHub(s, client, discardLog).(channel.Prober).Probe(t.Context())
		want(t, "the error for another App's key", strings.Contains(fmt.Sprint(err), "check app_id"), true)
	})
}

func TestSettingsThatAreRefused(t *testing.T) {
	t.Parallel()
	for i, c := range []struct {
		key    string
		change func(*forge.GitHubSettings)
	}{
		{"", func(*forge.GitHubSettings) {}},
		{"token", func(s *forge.GitHubSettings) { s.Token = "" }},
		{"token", func(s *forge.GitHubSettings) { s.AppID = "1" }},
		{"private_key", func(s *forge.GitHubSettings) { s.Token, s.AppID, s.PrivateKey = "", "1", "key.pem" }},
		{"repos", func(s *forge.GitHubSettings) { s.Repos = []string{"https://github.com/ann/shop"} }},
		{"repos", func(s *forge.GitHubSettings) { s.Repos = []string{"ann/.."} }},
		{"secret", func(s *forge.GitHubSettings) { s.Secret = "short" }},
		{"poll", func(s *forge.GitHubSettings) { s.Poll = 0 }},
	} {
		s, faults := forge.GitHubSettings{Settings: settings("https://github.com")}, ""
		c.change(&s)
		s.Check(func(key, _ string) { faults += key })
		want(t, fmt.Sprint("case ", i), faults, c.key)
	}
}
