package e2e

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"errand/internal/client"
	"errand/internal/server/auth"
)

// browserRequest makes a request without the token, as a browser would. It does not follow redirects or decompress the
// body. headers holds pairs of name and value.
func (s *server) browserRequest(method, path string, headers ...string) (apiResponse, string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, nil)
	check(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := (&http.Transport{DisableKeepAlives: true, DisableCompression: true}).RoundTrip(request)
	check(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(s.t, err)
	return apiResponse{response}, string(body)
}

// signIn follows the link that serve printed.
func (s *server) signIn() (cookie, key string) {
	s.t.Helper()
	var banner struct {
		SignIn string `json:"sign_in"`
	}
	check(s.t, json.Unmarshal([]byte(s.stdout.String()), &banner))
	wantAbsent(s.t, banner.SignIn, token)
	response, _ := s.browserRequest("GET", strings.TrimPrefix(banner.SignIn, s.url))
	wantEqual(s.t, "the link's status", response.StatusCode, http.StatusSeeOther)
	wantContains(s.t, response.Header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax")
	cookie, _, _ = strings.Cut(response.Header.Get("Set-Cookie"), ";")
	return cookie, strings.TrimPrefix(response.Header.Get("Location"), "/#key=")
}

func TestBrowserNeedsCookieAndKey(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, "").serve()
	cookie, key := srv.signIn()
	name, pass, _ := strings.Cut(cookie, "=")
	proof := pass[len(pass)-32:]
	_, code, _ := strings.Cut(auth.SignInLink("", token), "=")

	for _, c := range []struct {
		what, method, path, cookie, key string
		status                          int
	}{
		{"both", "GET", "/api/runs", cookie, key, 200},
		{"the page with the cookie", "GET", "/runs/any", cookie, "", 200},
		{"the page of channels", "GET", "/channels", cookie, "", 200},
		{"the page with nothing", "GET", "/", "", "", 401},
		{"the page below the callbacks", "GET", "/channels/a/b", "", "", 404},
		{"the key alone", "GET", "/api/runs", "", key, 401},
		{"the cookie alone", "GET", "/api/runs", cookie, "", 401},
		{"the cookie alone, to write", "POST", "/api/runs", cookie, "", 401},
		{"the cookie alone, with dots in an id", "GET", "/api/conversations/..%2F..%2Fx", cookie, "", 401},
		{"the cookie alone, for tools", "GET", "/mcp", cookie, "", 401},
		{"the cookie alone, for models", "GET", "/v1/models", cookie, "", 401},
		{"the cookie's proof as the key", "GET", "/api/runs", cookie, proof, 401},
		{"a changed cookie", "GET", "/", cookie + "A", "", 401},
		{"a link's code as the cookie", "GET", "/", name + "=" + code, "", 401},
		{"the cookie as a link's code", "GET", "/signin?code=" + pass, "", "", 401},
		{"a link of another token", "GET", auth.SignInLink("", "another-token"), "", "", 401},
		{"a link with no code", "GET", "/signin", cookie, key, 401},
	} {
		response, _ := srv.browserRequest(c.method, c.path, "Cookie", c.cookie, "X-Errand-Key", c.key)
		wantEqual(t, c.what, response.StatusCode, c.status)
	}

	response, _ := srv.browserRequest("DELETE", "/signin", "Cookie", cookie, "Origin", "http://127.0.0.1:1")
	wantEqual(t, "signing out from another port", response.StatusCode, http.StatusForbidden)
	response, _ = srv.browserRequest("DELETE", "/signin", "Cookie", cookie)
	wantContains(t, response.Header.Get("Set-Cookie"), name+"=;", "Max-Age=0")
	response, _ = srv.browserRequest("GET", "/api/runs", "Cookie", cookie, "X-Errand-Key", key)
	wantEqual(t, "a copy of the session after signing out", response.StatusCode, http.StatusUnauthorized)
	wantContains(t, srv.auditLog(), "owner session.start", "owner session.end")
	response, _ = srv.browserRequest("GET", auth.SignInLink("", token), "X-Forwarded-Proto", "https")
	wantContains(t, response.Header.Get("Set-Cookie"), "Secure")
	_, page := srv.browserRequest("GET", "/inbox", "Accept", "text/html")
	wantContains(t, page, "<code>errand status</code>")
	wantAbsent(t, srv.stderr.String(), key)
}

func TestBrowserStaysSignedInUntilTheTokenChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	cookie, key := srv.signIn()
	restart := func() int {
		srv.kill()
		srv = f.serve()
		response, _ := srv.browserRequest("GET", "/api/status", "Cookie", cookie, "X-Errand-Key", key)
		return response.StatusCode
	}
	wantEqual(t, "after a restart", restart(), http.StatusOK)
	f.write("errand.yaml", strings.Replace(f.read("errand.yaml"), token, "another-token", 1))
	wantEqual(t, "with another token", restart(), http.StatusUnauthorized)
	wantEqual(t, "the listed sessions", len(runJSON[client.Page[client.Token]](f, 0, "token", "list").Items), 0)
}

func TestWorkbenchFiles(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, "").serve()
	cookie, _ := srv.signIn()
	response, page := srv.browserRequest("GET", "/schedules/daily.report", "Cookie", cookie)
	wantContains(t, response.Header.Get("Content-Security-Policy"), "default-src 'self'", "frame-ancestors 'none'")
	wantEqual(t, "the page's caching", response.Header.Get("Cache-Control"), "no-store")

	files := regexp.MustCompile(`(?:src|href)="(.*?)"`).FindAllStringSubmatch(page, -1)
	if len(files) < 2 {
		t.Fatalf("the page names no script and style: %s", page)
	}
	for _, file := range files {
		response, plain := srv.browserRequest("GET", file[1], "Cookie", cookie)
		wantContains(t, response.Header.Get("Cache-Control"), "immutable")
		_, packed := srv.browserRequest("GET", file[1], "Cookie", cookie, "Accept-Encoding", "gzip, br")
		reader, err := gzip.NewReader(strings.NewReader(packed))
		check(t, err)
		unpacked, err := io.ReadAll(reader)
		check(t, err)
		wantEqual(t, file[1]+" is the same when compressed", string(unpacked) == plain, true)
	}
	for _, path := range []string{"/assets/gone.js", "/assets/", "/assets/..%2Findex.html"} {
		response, _ := srv.browserRequest("GET", path, "Cookie", cookie)
		wantEqual(t, path, response.StatusCode, http.StatusNotFound)
	}
}
