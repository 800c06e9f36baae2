package oidc_test

import (
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"errand/internal/server/auth/oidc"
	"errand/internal/test/testkit/memnet"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newClient returns a client for which every address leads to the fake, in memory and without TLS.
func (p *fakeProvider) newClient() *oidc.Client {
	client := memnet.Serve(p.t, p)
	transport := client.Transport.(*http.Transport)
	transport.DialTLSContext = transport.DialContext
	return oidc.New(p.settings, client)
}

// A browser carries cookies between the calls of a client.
type browser struct {
	provider *fakeProvider
	client   *oidc.Client
	jar      http.CookieJar
}

func newBrowser(p *fakeProvider) *browser {
	return &browser{provider: p, client: p.newClient(), jar: newJar()}
}

func newJar() http.CookieJar {
	jar, _ := cookiejar.New(nil) // It never fails.
	return jar
}

func (b *browser) cookies() []*http.Cookie {
	u, _ := url.Parse(redirectURL)
	return b.jar.Cookies(u)
}

func (b *browser) visit(address string, handler http.HandlerFunc) http.Header {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, address, nil)
	for _, cookie := range b.cookies() {
		r.AddCookie(cookie)
	}
	handler(w, r)
	b.jar.SetCookies(r.URL, (&http.Response{Header: w.Header()}).Cookies())
	return w.Header()
}

// start begins a sign-in, and returns the query with which the provider sends the browser back.
func (b *browser) start() url.Values {
	b.provider.t.Helper()
	var err error
	header := b.visit("https://errand.example.com/start", func(w http.ResponseWriter, r *http.Request) { err = b.client.Start(w, r, redirectURL) })
	if err != nil {
		b.provider.t.Fatal(err)
	}
	return b.provider.authorize(header.Get("Location"))
}

func (b *browser) finish(query url.Values) (identity oidc.Identity, err error) {
	b.visit(redirectURL+"?"+query.Encode(), func(w http.ResponseWriter, r *http.Request) { identity, err = b.client.Finish(w, r, redirectURL) })
	return identity, err
}

func (b *browser) signIn() (oidc.Identity, error) { return b.finish(b.start()) }

func (b *browser) mustFinish(query url.Values) {
	b.provider.t.Helper()
	if identity, err := b.finish(query); err != nil || identity.Subject != "42" {
		b.provider.t.Fatalf("got %+v, %v", identity, err)
	}
}

// wantError also checks that the error is one short line with a next step, and has no secret and no JWT.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want %q", err, want)
	}
	text := err.Error()
	if strings.Contains(text, secretMark) || strings.Contains(text, "eyJ") {
		t.Errorf("the error has a secret: %s", text)
	}
	if !strings.Contains(text, "; ") || strings.Contains(text, "\n") || len(text) > 600 {
		t.Errorf("the error is not one short line with a next step: %s", text)
	}
}

func respond(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

func redirect(address string) http.HandlerFunc {
	return http.RedirectHandler(address, http.StatusTemporaryRedirect).ServeHTTP
}
