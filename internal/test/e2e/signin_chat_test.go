package e2e

import (
	"io"
	"strings"
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/client"
)

func TestWebCommandGivesALinkOfOnesOwn(t *testing.T) {
	onTelegramAndWeCom(t, func(t *testing.T, chat chatPlatform) {
		people := "url: https://errand.example.com\npeople:\n  ann: {ids: [chat/" + userAlice + "]}\n  vic: {role: viewer, ids: [chat/1003]}\n"
		srv := newFixture(t, people+chat.channelConfig("agent: echo")).serveHealthy()
		askForLink := func(user string) string {
			chat.Say(user, "/web")
			bubbles := chat.awaitText(user, "https://errand.example.com/signin?code=")
			return signInLinkPattern.FindString(bubbles[len(bubbles)-1].Text)
		}
		link := askForLink(userAlice)
		_, code, _ := strings.Cut(link, "=")

		response, page := srv.browserRequest("GET", link, "User-Agent", "Mozilla/5.0")
		wantEqual(t, "the cookie of a GET", response.Header.Get("Set-Cookie"), "")
		wantContains(t, page, `<form method="post">`, "ann")
		wantEqual(t, "the code as a token", srv.requestWith(client.NewToken{Secret: code}, "GET", "/api/me", "").StatusCode, 401)
		wantEqual(t, "the host of url", srv.request("GET", "/api/me", "", "Host", "errand.example.com").StatusCode, 200)

		chat.Say(userAlice, "what is "+link+" for?")
		chat.awaitText(userAlice, "code=[secret] for?")
		run := srv.awaitRuns(1)[0]
		for _, path := range []string{"/api/runs/" + run, "/api/runs/" + run + "/trace", "/api/tokens", "/api/audit"} {
			body, err := io.ReadAll(srv.request("GET", path, "").Body)
			check(t, err)
			wantAbsent(t, string(body)+srv.stderr.String(), code)
		}

		response, _ = srv.browserRequest("POST", link, "Origin", "https://errand.example.com")
		session := srv.sessionOf(response)
		wantEqual(t, "who is signed in", decodeBody[client.Me](t, srv.requestIn(session, "GET", "/api/me", ""), 200).Name, "ann")
		response, _ = srv.browserRequest("POST", link)
		wantEqual(t, "the second use", response.StatusCode, 401)
		body, err := io.ReadAll(srv.requestIn(session, "POST", "/api/conversations/c/messages", `{"text":"/web"}`).Body)
		check(t, err)
		wantContains(t, string(body), english.WebInPrivate)

		response, _ = srv.browserRequest("POST", askForLink("1003"))
		wantEqual(t, "a viewer's link", decodeBody[client.Me](t, srv.requestIn(srv.sessionOf(response), "GET", "/api/me", ""), 200).Role, "viewer")
		chat.Say(userBob, "/web")
		wantContains(t, toJSON(chat.awaitText(userBob, "You need a name")), "chat/"+userBob)
		chat.Post(channeltest.Post{Chat: chat.Group(), User: userAlice, Text: "/web"})
		wantAbsent(t, toJSON(chat.awaitText(chat.Group(), "for you alone")), "/signin")
	})
}
