package e2e

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/host/browser"
	"errand/internal/host/proc"
	"errand/internal/test/testkit/gitea"
	"errand/internal/test/testkit/outside"
)

func TestSignInWithChromiumAndGitea(t *testing.T) {
	t.Parallel()
	outside.Gitea(t)
	if !outside.Isolate(t) {
		return
	}
	s := startProviderSite(t)
	procs, err := proc.Open(t.TempDir(), 0)
	check(t, err)
	t.Cleanup(procs.Close)
	chromium := browser.New(procs, slog.New(slog.DiscardHandler))
	t.Cleanup(chromium.Close)
	var allow []string
	for _, address := range []string{s.url, s.publicURL, s.forge.URL} {
		allow = append(allow, strings.TrimPrefix(address, "http://"))
	}
	chromium.Configure(config.Browser{Allow: allow}, 0)

	// signIn does what a person does, in a new profile. It returns once the last page is as wanted.
	signIn := func(username string, arrived func(browser.Page) bool) {
		tab, ctx := chromium.Session(nil), t.Context()
		defer tab.Close()
		step := func(_ browser.Page, err error) { t.Helper(); check(t, err) }
		await := func(what string, matches func(browser.Page) bool) {
			pollUntil(t, username+" sees "+what, func() bool {
				page, err := tab.Read(ctx)
				return err == nil && matches(page)
			})
		}
		step(tab.Open(ctx, s.url))
		step(tab.Click(ctx, `a[href="/signin/oidc"]`))
		await("Gitea's form", func(p browser.Page) bool { return strings.Contains(p.URL, "/user/login") })
		step(tab.Type(ctx, "#user_name", username, false))
		step(tab.Type(ctx, "#password", gitea.Password, true))
		await("Gitea's request for consent", func(p browser.Page) bool { return strings.Contains(p.URL, "/login/oauth/authorize") })
		step(tab.Click(ctx, "#authorize-app"))
		await("Errand", func(p browser.Page) bool { return strings.HasPrefix(p.URL, s.publicURL) && arrived(p) })
	}
	// A session counts as used once the page has called the API with both the cookie and the key.
	usedSessions := func() (people []string) {
		all, err := client.Collect(s.api.Tokens(t.Context()))
		check(t, err)
		for _, session := range slices.Backward(all) {
			if !session.Used.IsZero() {
				people = append(people, session.Person)
			}
		}
		return people
	}

	signIn("listed", func(browser.Page) bool { return len(usedSessions()) == 1 })
	signIn("ann", func(browser.Page) bool { return len(usedSessions()) == 2 })
	signIn("guest", func(p browser.Page) bool { return strings.Contains(p.Markdown, "nobody here has the email") })
	people := usedSessions()
	if len(people) != 2 || people[0] != "ann" || !strings.HasPrefix(people[1], "ann-") {
		t.Errorf("signed in: %q", people)
	}
	wantContains(t, s.auditLog(), "session.refuse guest@example.com")
}
