package e2e

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
	"errand/internal/server/auth"
	"errand/internal/test/testkit/postgres"
)

var signInLinkPattern = regexp.MustCompile(`/signin\?code=\S+`)

// newSignInLink returns the path and query of the link that `errand status` prints.
func newSignInLink(f *fixture) string {
	stdout, _ := f.run(0, "status")
	return signInLinkPattern.FindString(stdout)
}

func TestSignInLinkWorksOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	status := func(link string) int {
		response, _ := srv.browserRequest("GET", link)
		return response.StatusCode
	}
	used, unused := newSignInLink(f), newSignInLink(f)
	wantEqual(t, "the first use", status(used), http.StatusSeeOther)
	wantEqual(t, "the second use", status(used), http.StatusUnauthorized)
	wantEqual(t, "another spelling", status(used+"%0A"), http.StatusUnauthorized)

	srv = f.killAndRestart(srv)
	wantEqual(t, "the used link after a restart", status(used), http.StatusUnauthorized)
	wantEqual(t, "the unused link after a restart", status(unused), http.StatusSeeOther)
}

func TestSignInLinkWorksOnceAcrossNodes(t *testing.T) {
	t.Parallel()
	database := postgres.Start(t).Database()
	a, b := startNode(t, "a", database, ""), startNode(t, "b", database, "")
	link := auth.SignInLink("", token)
	first, _ := a.browserRequest("GET", link)
	second, _ := b.browserRequest("GET", link)
	wantEqual(t, "the first node", first.StatusCode, http.StatusSeeOther)
	wantEqual(t, "the second node", second.StatusCode, http.StatusUnauthorized)
}

func TestLinkPreviewDoesNotSignIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	link := newSignInLink(f)
	for _, c := range [][3]string{
		{"HEAD", "Accept", "*/*"},
		{"GET", "Sec-Purpose", "prefetch;prerender"},
		{"GET", "User-Agent", "TelegramBot (like TwitterBot)"},
		{"GET", "User-Agent", "Slackbot-LinkExpanding 1.0"},
		{"GET", "User-Agent", "WhatsApp/2.23.20.0"},
	} {
		response, page := srv.browserRequest(c[0], link, c[1], c[2])
		wantEqual(t, c[2]+": cookie", response.Header.Get("Set-Cookie"), "")
		wantEqual(t, c[2]+": has a button", strings.Contains(page, `<form method="post">`), c[0] == "GET")
	}
	response, _ := srv.browserRequest("POST", link, "User-Agent", "Mozilla/5.0 (Linux; Android 13; CUBOT)", "Origin", srv.url)
	wantEqual(t, "pressing the button", response.StatusCode, http.StatusSeeOther)
}

func TestSignInCredentialsAreMasked(t *testing.T) {
	t.Parallel()
	answers := make(chan string, 1)
	chat := fakeTelegram(t)
	model := openaitest.Start(t, func(openaitest.Request) openaitest.Reply {
		return openaitest.Reply{Chunks: strings.Split(<-answers, "")}
	})
	f := newFixture(t, botConfig(modelEntry(model, ""))+chat.channelConfig(""))
	srv := f.serveHealthy()
	cookie, key := srv.signIn()
	_, session, _ := strings.Cut(cookie, "=")
	link := newSignInLink(f)
	_, code, _ := strings.Cut(link, "=")
	answers <- strings.Join([]string{srv.url + link, cookie, key, token, "finished"}, " ")

	chat.Say(userAlice, "status?")
	seen := toJSON(chat.awaitText(userAlice, "finished"))
	id := runJSON[client.Page[client.Run]](f, 0, "runs").Items[0].ID
	seen += string(srv.awaitSettled(id).Output)
	events, err := io.ReadAll(srv.request("GET", "/api/runs/"+id+"/events", "").Body)
	check(t, err)
	wantContains(t, seen, "code=[secret] ")
	for _, secret := range []string{code[len(code)-12:], session, key, token} {
		wantAbsent(t, seen+string(events)+srv.stderr.String(), secret)
	}
}
