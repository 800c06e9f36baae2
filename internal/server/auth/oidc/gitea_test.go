package oidc_test

import (
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"testing"

	"errand/internal/server/auth/oidc"
	"errand/internal/test/testkit/gitea"
)

// giteaSite is an application that is registered with a Gitea. One node starts its sign-ins, and another finishes them.
type giteaSite struct {
	startURL string
	settings oidc.Settings
	results  chan result
}

type result struct {
	identity oidc.Identity
	err      error
}

func newGiteaSite(t *testing.T, forge *gitea.Server) *giteaSite {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	callback := server.URL + "/callback"
	application := forge.CreateApplication("Errand", callback)
	site := &giteaSite{
		startURL: server.URL + "/start", results: make(chan result, 1),
		settings: oidc.Settings{Issuer: forge.URL, ClientID: application.ClientID, ClientSecret: application.ClientSecret, Groups: true},
	}
	mux.HandleFunc("/start", func(w http.ResponseWriter, r *http.Request) {
		if err := oidc.New(site.settings, nil).Start(w, r, callback); err != nil {
			site.results <- result{err: err}
		}
	})
	mux.HandleFunc("/callback", func(w http.ResponseWriter, r *http.Request) {
		identity, err := oidc.New(site.settings, nil).Finish(w, r, callback)
		slices.Sort(identity.Groups)
		site.results <- result{identity, err}
	})
	return site
}

func TestWithGitea(t *testing.T) {
	t.Parallel()
	forge := gitea.Start(t)
	forge.CreateUser(gitea.User{Username: "member", Email: "member@example.com", FullName: "Team Member"})
	forge.CreateUser(gitea.User{Username: "guest", Email: "guest@example.com"})
	forge.CreateOrganization("shop")
	forge.CreateTeam("shop", "developers", "member")
	forge.CreateTeam("shop", "sales")
	member := oidc.Identity{
		Issuer: forge.URL, Subject: "2", Email: "member@example.com", EmailVerified: true,
		Name: "Team Member", Username: "member", Groups: []string{"shop", "shop:developers"},
	}
	signIn := func(site *giteaSite, browser *http.Client, username string) (oidc.Identity, error) {
		forge.SignIn(browser, site.startURL, username).Body.Close()
		got := <-site.results
		return got.identity, got.err
	}

	t.Run("a member, with consent and then without", func(t *testing.T) {
		site, browser := newGiteaSite(t, forge), &http.Client{Jar: newJar()}
		for range 2 {
			if got, err := signIn(site, browser, "member"); err != nil || !reflect.DeepEqual(got, member) {
				t.Errorf("got %+v, %v; want %+v", got, err, member)
			}
		}
	})
	t.Run("a person in no group", func(t *testing.T) {
		got, err := signIn(newGiteaSite(t, forge), &http.Client{Jar: newJar()}, "guest")
		if err != nil || got.Email != "guest@example.com" || !got.EmailVerified || len(got.Groups) != 0 {
			t.Errorf("got %+v, %v", got, err)
		}
	})
	t.Run("a slash after the issuer", func(t *testing.T) {
		site := newGiteaSite(t, forge)
		site.settings.Issuer += "/"
		if got, err := signIn(site, &http.Client{Jar: newJar()}, "member"); err != nil || !reflect.DeepEqual(got, member) {
			t.Errorf("got %+v, %v; want %+v", got, err, member)
		}
	})
	t.Run("groups turned on after consent", func(t *testing.T) {
		site, browser := newGiteaSite(t, forge), &http.Client{Jar: newJar()}
		site.settings.Groups = false
		if got, err := signIn(site, browser, "member"); err != nil || len(got.Groups) != 0 {
			t.Fatalf("got %+v, %v", got, err)
		}
		site.settings.Groups = true
		if got, err := signIn(site, browser, "member"); err != nil || !reflect.DeepEqual(got, member) {
			t.Errorf("got %+v, %v; want %+v", got, err, member)
		}
	})
	t.Run("no consent", func(t *testing.T) {
		site := newGiteaSite(t, forge)
		forge.Decline(&http.Client{Jar: newJar()}, site.startURL, "member").Body.Close()
		wantError(t, (<-site.results).err, "cancelled or not allowed (access_denied")
	})
	t.Run("a wrong secret", func(t *testing.T) {
		site := newGiteaSite(t, forge)
		site.settings.ClientSecret = secretMark + "wrong"
		_, err := signIn(site, &http.Client{Jar: newJar()}, "member")
		wantError(t, err, "check client_id and client_secret")
	})
	t.Run("check", func(t *testing.T) {
		if err := oidc.New(newGiteaSite(t, forge).settings, nil).Check(t.Context()); err != nil {
			t.Error(err)
		}
	})
}
