package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"errand/internal/test/testkit/gitea"
)

// A shop is the repository ann/shop on a real Gitea. The bot can write there, and eve is a stranger.
type shop struct {
	t             *testing.T
	url, path     string
	ann, eve, bot *gitea.Account
}

func newShop(t *testing.T, private bool) *shop {
	server := gitea.Start(t)
	s := &shop{t: t, url: server.URL, ann: server.CreateAccount("ann"), eve: server.CreateAccount("eve"), bot: server.CreateAccount("errand-bot")}
	s.path = s.ann.CreateRepository("shop", private, s.bot)
	return s
}

// config returns the project shop, and then the channels section with the channel code.
func (s *shop) config(url, projectKeys, channelKeys string) string {
	return fmt.Sprintf(`projects: {shop: {repo: "%[1]s/ann/shop.git", forge: code, %[2]s}}
channels:
  code: {kind: gitea, url: %[1]q, token: %[3]s, repos: [ann/shop], project: shop, allow: [ann], %[4]s}
`, url, projectKeys, s.bot.Token, channelKeys)
}

func (s *shop) addHook(srv *server) {
	s.ann.Call(http.MethodPost, s.path+"/hooks", gitea.Fields{
		"type": "gitea", "active": true, "events": []string{"issues", "issue_comment", "pull_request"},
		"config": gitea.Fields{"url": srv.url + "/channels/code", "content_type": "json", "secret": triggerSecret},
	}, nil)
}

// open opens an issue or, with the key head, a pull request. It returns the number.
func (s *shop) open(by *gitea.Account, fields gitea.Fields) int {
	var opened struct{ Number int }
	list := "/issues"
	if fields["head"] != nil {
		list, fields["base"] = "/pulls", "main"
	}
	by.Call(http.MethodPost, s.path+list, fields, &opened)
	return opened.Number
}

// answers returns the bot's comments on an issue.
func (s *shop) answers(number int) (bodies []string) {
	var comments []struct {
		Body string
		User struct{ Login string }
	}
	s.ann.Call(http.MethodGet, fmt.Sprint(s.path, "/issues/", number, "/comments"), nil, &comments)
	for _, c := range comments {
		if c.User.Login == s.bot.Name {
			bodies = append(bodies, c.Body)
		}
	}
	return bodies
}

// awaitAnswer waits for the bot's nth comment on an issue, counted from 1.
func (s *shop) awaitAnswer(number, n int) string {
	s.t.Helper()
	pollUntil(s.t, fmt.Sprintf("#%d has %d answers", number, n), func() bool { return len(s.answers(number)) >= n })
	return s.answers(number)[n-1]
}

func (s *shop) comment(number int, text string) {
	s.ann.Call(http.MethodPost, fmt.Sprint(s.path, "/issues/", number, "/comments"), gitea.Fields{"body": text}, nil)
}

// ask comments as ann, and returns the bot's next comment.
func (s *shop) ask(number int, text string) string {
	s.t.Helper()
	before := len(s.answers(number))
	s.comment(number, text)
	return s.awaitAnswer(number, before+1)
}

type giteaPull struct {
	Number      int
	Title, Body string
	Head, Base  struct{ Ref string }
}

// pulls lists the pull requests, oldest first.
func (s *shop) pulls() (pulls []giteaPull) {
	s.ann.Call(http.MethodGet, s.path+"/pulls?state=all", nil, &pulls)
	slices.SortFunc(pulls, func(a, b giteaPull) int { return a.Number - b.Number })
	return pulls
}

// log returns the author and the subject of each commit on a branch, newest first.
func (s *shop) log(branch string) string {
	var commits []struct {
		Commit struct {
			Author  struct{ Name string }
			Message string
		}
	}
	s.ann.Call(http.MethodGet, s.path+"/commits?stat=false&sha="+branch, nil, &commits)
	var lines []string
	for _, c := range commits[:len(commits)-1] {
		lines = append(lines, c.Commit.Author.Name+": "+strings.TrimSpace(c.Commit.Message))
	}
	return strings.Join(lines, "; ")
}
