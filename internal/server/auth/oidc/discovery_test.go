package oidc_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/server/auth/oidc"
)

func start(ctx context.Context, client *oidc.Client) error {
	return client.Start(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/start", nil), redirectURL)
}

func TestBadSettingsStopCheckAndStart(t *testing.T) {
	t.Parallel()
	setIssuer := func(address string) func(*fakeProvider) {
		return func(p *fakeProvider) { p.settings.Issuer = address }
	}
	publish := func(name string, value any) func(*fakeProvider) {
		return func(p *fakeProvider) { p.discovery[name] = value }
	}
	handle := func(handler http.HandlerFunc) func(*fakeProvider) {
		return func(p *fakeProvider) { p.handlers[discoveryPath] = handler }
	}
	cases := map[string]struct {
		change func(*fakeProvider)
		want   string
	}{
		"http":                 {setIssuer("http://id.example.com"), "does not use https"},
		"only like loopback":   {setIssuer("http://localhost.example.com"), "does not use https"},
		"no scheme":            {setIssuer("id.example.com"), "not a plain URL"},
		"a password":           {setIssuer("https://a:" + secretMark + "@id.example.com"), "not a plain URL"},
		"the document's URL":   {setIssuer(issuer + discoveryPath), "remove /.well-known"},
		"wrong path":           {setIssuer(issuer + "/other"), "status 404"},
		"no client id":         {func(p *fakeProvider) { p.settings.ClientID = "" }, "client_id is empty"},
		"another issuer":       {publish("issuer", issuer+"/other"), `calls itself "https://id.example.com/other"`},
		"endpoint on http":     {publish("token_endpoint", "http://id.example.com/token"), "token_endpoint"},
		"endpoint on loopback": {publish("userinfo_endpoint", "http://127.0.0.1/userinfo"), "userinfo_endpoint"},
		"endpoint missing":     {publish("authorization_endpoint", nil), "authorization_endpoint"},
		"no S256":              {publish("code_challenge_methods_supported", []string{"plain"}), "PKCE"},
		"not JSON":             {handle(respond(http.StatusOK, "<html>")), "cannot read the settings"},
		"huge":                 {handle(respond(http.StatusOK, strings.Repeat(" ", 2<<20))), "longer than 1048576 bytes"},
		"redirect to http":     {handle(redirect("http://id.example.com/other")), "without https"},
		"endless redirects":    {handle(redirect(discoveryPath)), "more than 3 redirects"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			p := newFakeProvider(t)
			c.change(p)
			client, w := p.newClient(), httptest.NewRecorder()
			wantError(t, client.Check(t.Context()), c.want)
			wantError(t, client.Start(w, httptest.NewRequest(http.MethodGet, "/start", nil), redirectURL), c.want)
			if len(w.Header()) != 0 || w.Body.Len() != 0 {
				t.Errorf("Start wrote %v and %q", w.Header(), w.Body)
			}
		})
	}
}

func TestLoopbackNeedsNoHTTPS(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"http://localhost:3000", "http://127.0.0.1:3000", "http://[::1]:3000"} {
		p := newFakeProvider(t)
		p.settings.Issuer, p.discovery["issuer"], p.discovery["jwks_uri"] = address, address, address+"/keys"
		if err := p.newClient().Check(t.Context()); err != nil {
			t.Error(err)
		}
	}
}

func TestCheckAsksTheProviderEveryTime(t *testing.T) {
	t.Parallel()
	p := newFakeProvider(t)
	b := newBrowser(p)
	b.mustFinish(b.start())
	p.handlers["/keys"] = respond(http.StatusOK, `{"keys":[]}`)
	wantError(t, b.client.Check(t.Context()), "publishes no keys")
	delete(p.handlers, "/keys")
	wantError(t, b.client.Check(t.Context()), "cannot read the keys")
	delete(p.handlers, discoveryPath)
	wantError(t, b.client.Check(t.Context()), "cannot read the settings")
}

func TestDiscoveryIsRepeatedAfterAFailureAndThenShared(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p := newFakeProvider(t)
		working, client := p.handlers[discoveryPath], p.newClient()
		p.handlers[discoveryPath] = respond(http.StatusServiceUnavailable, "")
		wantError(t, start(t.Context(), client), "status 503")

		p.handlers[discoveryPath] = func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(2 * time.Second)
			working(w, r)
		}
		// The caller that began the discovery leaves, and the others still get its result.
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantError(t, start(impatient, client), "wait for the provider")
		var callers sync.WaitGroup
		for range 5 {
			callers.Go(func() {
				for range 2 {
					if err := start(t.Context(), client); err != nil {
						t.Error(err)
					}
				}
			})
		}
		callers.Wait()
		if n := p.count(discoveryPath); n != 2 {
			t.Errorf("%d discoveries, want one failure and one success", n)
		}
	})
}

func TestChangedKeys(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p := newFakeProvider(t)
		b := newBrowser(p)
		b.mustFinish(b.start())
		synctest.Wait()

		p.signingKey, p.publishedKey = secondKey(), secondKey()
		b.mustFinish(b.start())

		p.publishedKey = firstKey() // The key that signs is withdrawn.
		time.Sleep(time.Hour)
		_, err := b.signIn()
		wantError(t, err, "failed to verify signature")
	})
}
