package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"errand/internal/client"
	"errand/internal/test/testkit/gitea"
)

// A providerSite is a server whose provider is a real Gitea. Its url names localhost, so the two are different sites.
// At Gitea, "listed" has the email of the listed person ann, "ann" is another user who is in a team, and "guest" has neither.
type providerSite struct {
	*server
	fixture   *fixture
	forge     *gitea.Server
	publicURL string
}

func startProviderSite(t *testing.T) providerSite {
	s := providerSite{forge: gitea.Start(t), fixture: newFixture(t, "")}
	s.server = s.fixture.serve()
	s.publicURL = strings.Replace(s.url, "127.0.0.1", "localhost", 1)
	s.forge.CreateUser(gitea.User{Username: "listed", Email: "ann@example.com"})
	s.forge.CreateUser(gitea.User{Username: "ann", Email: "other@example.com", FullName: "Another Ann"})
	s.forge.CreateUser(gitea.User{Username: "guest", Email: "guest@example.com"})
	s.forge.CreateOrganization("shop")
	s.forge.CreateTeam("shop", "sales", "ann")
	application := s.forge.CreateApplication("Errand", s.publicURL+"/signin/oidc/callback")
	s.fixture.writeConfig(fmt.Sprintf(`url: %s
people:
  ann: {email: Ann@example.com, role: owner}
signin:
  oidc:
    issuer: %s
    client_id: %s
    client_secret: %s
    groups: {"shop:sales": viewer, "shop:developers": member}
`, s.publicURL, s.forge.URL, application.ClientID, application.ClientSecret))
	pollUntil(t, "the page has a sign-in button", func() bool {
		_, page := s.browserRequest("GET", "/", "Accept", "text/html")
		return strings.Contains(page, `href="/signin/oidc"`)
	})
	return s
}

func (s providerSite) newClient() *http.Client {
	jar, err := cookiejar.New(nil)
	check(s.t, err)
	return &http.Client{Jar: jar, Timeout: waitTimeout}
}

// signInAs returns the session that a Gitea user gets, and the page at which they arrive.
func (s providerSite) signInAs(username string) (session browserSession, page string) {
	browser := s.newClient()
	response := s.forge.SignIn(browser, s.url+"/signin/oidc", username)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(s.t, err)
	return browserSession{response.Request.Header.Get("Cookie"), strings.TrimPrefix(response.Request.URL.Fragment, "key=")}, string(body)
}

func TestProviderGroupsGiveAndTakeRoles(t *testing.T) {
	t.Parallel()
	s := startProviderSite(t)
	me := func(session browserSession) client.Me {
		return decodeBody[client.Me](t, s.requestIn(session, "GET", "/api/me", ""), 200)
	}
	session, _ := s.signInAs("ann")
	first := me(session)
	if !regexp.MustCompile(`^ann-[0-9a-f]{8}$`).MatchString(first.Name) || first.Role != "viewer" || first.FullName != "Another Ann" {
		t.Fatalf("the provider's user ann is %+v", first)
	}

	s.forge.CreateTeam("shop", "developers", "ann")
	session, _ = s.signInAs("ann")
	wantEqual(t, "the same person, with the higher role", me(session).Name+" "+me(session).Role, first.Name+" member")

	wantProblem(t, s.requestIn(session, "POST", "/api/tokens", `{"expires":"8d"}`), 403, "provider's groups")
	issued := s.issueToken(first.Name, "")
	tokens, err := client.Collect(s.api.Tokens(t.Context()))
	check(t, err)
	wantEqual(t, "the credentials", len(tokens), 3)
	for _, c := range tokens {
		want := map[string]time.Duration{"session": 12 * time.Hour, "token": 7 * 24 * time.Hour}[c.Kind]
		wantEqual(t, "the lifetime of a "+c.Kind, c.Expires.Sub(c.Created).Round(time.Hour), want)
	}

	s.forge.RemoveMember("shop", "ann")
	_, page := s.signInAs("ann")
	wantContains(t, page, "none of your groups has a role")
	wantEqual(t, "the earlier session", s.requestIn(session, "GET", "/api/me", "").StatusCode, 401)
	wantEqual(t, "the earlier token", s.requestWith(issued, "GET", "/api/me", "").StatusCode, 401)
	wantContains(t, s.auditLog(), first.Name+" session.start", "session.refuse other@example.com",
		"person.save "+first.Name+" member", "person.remove "+first.Name)

	// The provider's error is shown as text.
	browser := s.newClient()
	browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	started, err := browser.Get(s.publicURL + "/signin/oidc/start")
	check(t, err)
	defer started.Body.Close()
	target, err := started.Location()
	check(t, err)
	answer := url.Values{"state": {target.Query().Get("state")}, "error": {"access_denied"}, "error_description": {"<b>no</b>"}}
	refused, err := browser.Get(s.publicURL + "/signin/oidc/callback?" + answer.Encode())
	check(t, err)
	defer refused.Body.Close()
	body, err := io.ReadAll(refused.Body)
	check(t, err)
	wantContains(t, string(body), "&lt;b&gt;no&lt;/b&gt;")
	wantContains(t, s.auditLog(), "cancelled or not allowed")

	stdout, _ := s.fixture.run(0, "doctor")
	wantContains(t, stdout, s.forge.URL+" answers", s.publicURL+"/signin/oidc/callback")
}

func TestDoctorReportsAProviderThatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	notAProvider := newFixture(t, "").serve()
	stdout, _ := newFixture(t, "signin:\n  oidc: {issuer: "+notAProvider.url+", client_id: errand}\n").run(1, "doctor")
	wantContains(t, stdout, "cannot read the settings of the provider")
}
