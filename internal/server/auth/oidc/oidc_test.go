package oidc_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/server/auth/oidc"
)

func TestProvidersThatDiffer(t *testing.T) {
	t.Parallel()
	same := func(*oidc.Identity) {}
	unverified := func(id *oidc.Identity) { id.EmailVerified = false }
	noGroups := func(id *oidc.Identity) { id.Groups = nil }
	cases := map[string]struct {
		change func(*fakeProvider)
		want   func(*oidc.Identity)
	}{
		"by the standard":         {func(*fakeProvider) {}, same},
		"verified as a string":    {func(p *fakeProvider) { p.idToken["email_verified"] = "true" }, same},
		"unverified as a string":  {func(p *fakeProvider) { p.idToken["email_verified"] = "false" }, unverified},
		"verified not mentioned":  {func(p *fakeProvider) { delete(p.idToken, "email_verified") }, unverified},
		"verified domain":         {func(p *fakeProvider) { p.idToken["email_verified"], p.idToken["xms_edov"] = nil, true }, same},
		"only the domain is true": {func(p *fakeProvider) { p.idToken["email_verified"], p.idToken["xms_edov"] = false, true }, unverified},
		"one group as a string":   {func(p *fakeProvider) { p.idToken["groups"] = "CN=a, OU=b" }, func(id *oidc.Identity) { id.Groups = []string{"CN=a, OU=b"} }},
		"no group as a string":    {func(p *fakeProvider) { p.idToken["groups"] = "" }, func(id *oidc.Identity) { id.Groups = []string{} }},
		"no groups scope":         {func(p *fakeProvider) { p.discovery["scopes_supported"] = []string{"openid", "email", "profile"} }, same},
		"groups not wanted":       {func(p *fakeProvider) { p.settings.Groups, p.idToken["groups"] = false, 7 }, noGroups},
		"no userinfo endpoint":    {func(p *fakeProvider) { p.discovery["userinfo_endpoint"], p.idToken["groups"] = nil, nil }, noGroups},
		"several audiences":       {func(p *fakeProvider) { p.idToken["aud"], p.idToken["azp"] = []string{"project", clientID}, clientID }, same},
		"secret only in the form": {func(p *fakeProvider) { p.secretInForm = true }, same},
		"public client":           {func(p *fakeProvider) { p.secretInForm, p.secret, p.settings.ClientSecret = true, "", "" }, same},
		"slash in the settings":   {func(p *fakeProvider) { p.settings.Issuer += "/" }, same},
		"slash at the provider": {
			func(p *fakeProvider) { p.discovery["issuer"], p.idToken["iss"] = issuer+"/", issuer+"/" },
			func(id *oidc.Identity) { id.Issuer += "/" },
		},
		"keys have moved": {func(p *fakeProvider) {
			p.handlers["/keys"], p.handlers["/moved"] = redirect("/moved"), p.serveKeys
		}, same},
		"all in userinfo": {func(p *fakeProvider) {
			for _, name := range []string{"email", "email_verified", "name", "preferred_username", "groups"} {
				p.userInfo[name] = p.idToken[name]
				delete(p.idToken, name)
			}
		}, same},
		"the token comes first": {func(p *fakeProvider) {
			p.idToken["email_verified"], p.idToken["name"] = false, nil
			maps.Copy(p.userInfo, object{"email": "member@example.com", "email_verified": true, "name": "Team Member", "groups": "c"})
		}, unverified},
		"userinfo verifies the address": {func(p *fakeProvider) {
			p.idToken["email_verified"], p.userInfo["email"], p.userInfo["email_verified"] = nil, "member@example.com", "true"
		}, same},
		"userinfo verifies another address": {func(p *fakeProvider) {
			p.idToken["email_verified"], p.userInfo["email"], p.userInfo["email_verified"] = nil, "other@example.com", true
		}, unverified},
		"the token verifies no address": {func(p *fakeProvider) {
			p.idToken["email"], p.userInfo["email"] = nil, "member@example.com"
		}, unverified},
		"userinfo fails and only a name is missing": {func(p *fakeProvider) {
			p.idToken["name"], p.handlers["/userinfo"] = nil, respond(http.StatusUnauthorized, "")
		}, func(id *oidc.Identity) { id.Name = "" }},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			p := newFakeProvider(t)
			c.change(p)
			want := oidc.Identity{
				Issuer: issuer, Subject: "42", Email: "member@example.com", EmailVerified: true,
				Name: "Team Member", Username: "member", Groups: []string{"a", "b"},
			}
			c.want(&want)
			if got, err := newBrowser(p).signIn(); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %v; want %+v", got, err, want)
			}
		})
	}
}

func TestBadAnswersOfTheProviderAreRefused(t *testing.T) {
	t.Parallel()
	claim := func(name string, value any) func(*fakeProvider) {
		return func(p *fakeProvider) { p.idToken[name] = value }
	}
	handle := func(path string, handler http.HandlerFunc) func(*fakeProvider) {
		return func(p *fakeProvider) { p.idToken["groups"], p.handlers[path] = nil, handler }
	}
	echo := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		writeJSON(w, http.StatusBadRequest, object{"error": "invalid_request", "error_description": r.Header.Get("Authorization") + "\n" + string(body)})
	}
	huge := respond(http.StatusOK, strings.Repeat(" ", 2<<20))
	cases := map[string]struct {
		change func(*fakeProvider)
		want   string
	}{
		"wrong nonce":       {claim("nonce", "other"), "nonce of another sign-in"},
		"no nonce":          {claim("nonce", nil), "nonce of another sign-in"},
		"wrong audience":    {claim("aud", "other"), "expected audience"},
		"wrong party":       {claim("azp", "other"), "another application"},
		"wrong issuer":      {claim("iss", "https://other.example.com"), "different provider"},
		"expired":           {claim("exp", time.Now().Add(-time.Minute).Unix()), "check the clocks"},
		"not yet valid":     {claim("nbf", time.Now().Add(time.Hour).Unix()), "not before"},
		"no subject":        {claim("sub", ""), "no subject"},
		"long name":         {claim("name", strings.Repeat("a", 1025)), "longer than 1024 bytes"},
		"unreadable groups": {claim("groups", []object{{"name": "a"}}), "neither a name nor a list"},
		"bad signature":     {func(p *fakeProvider) { p.signingKey = secondKey() }, "failed to verify signature"},
		"no signature":      {func(p *fakeProvider) { p.algorithm = "none" }, "unexpected signature algorithm"},
		"wrong secret":      {func(p *fakeProvider) { p.secret = "other" }, "refused the application"},
		"no ID token":       {handle("/token", respond(http.StatusOK, `{"access_token":"PRIVATE1"}`)), "no ID token"},
		"malformed token":   {handle("/token", respond(http.StatusOK, `{"access_token":"PRIVATE1","id_token":"PRIVATE2"}`)), "malformed jwt"},
		"token in an error": {handle("/token", respond(http.StatusBadGateway, `{"access_token":"PRIVATE1"}`)), "status 502"},
		"request repeated":  {handle("/token", echo), "Basic [secret] code=[secret]&code_verifier=[secret]"},
		"token redirected":  {handle("/token", redirect("/other")), "is not redirected"},
		"huge token":        {handle("/token", huge), "cannot get a token"},
		"huge keys":         {handle("/keys", huge), "longer than 1048576 bytes"},
		"huge userinfo":     {handle("/userinfo", huge), "longer than 1048576 bytes"},
		"userinfo fails":    {handle("/userinfo", echo), "status 400"},
		"another's details": {handle("/userinfo", respond(http.StatusOK, `{"sub":"43","groups":"a"}`)), "another subject"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			p := newFakeProvider(t)
			c.change(p)
			b := newBrowser(p)
			identity, err := b.signIn()
			wantError(t, err, c.want)
			if !reflect.DeepEqual(identity, oidc.Identity{}) || len(b.cookies()) != 0 {
				t.Errorf("got %+v, and the cookies %v", identity, b.cookies())
			}
		})
	}
}

func TestBadCallbacksAreRefusedBeforeTheCodeIsUsed(t *testing.T) {
	t.Parallel()
	const notStarted = "not started in this browser"
	set := func(rawQuery string) func(*browser, url.Values) {
		changes, _ := url.ParseQuery(rawQuery)
		return func(_ *browser, query url.Values) { maps.Copy(query, changes) }
	}
	setCookie := func(value string) func(*browser, url.Values) {
		return func(b *browser, _ url.Values) {
			cookies := b.cookies()
			cookies[0].Value, cookies[0].Path = value, "/"
			u, _ := url.Parse(redirectURL)
			b.jar.SetCookies(u, cookies)
		}
	}
	cases := map[string]struct {
		change func(*browser, url.Values)
		want   string
	}{
		"wrong state":             {set("state=other"), notStarted},
		"no state":                {set("state="), notStarted},
		"no cookie":               {func(b *browser, _ url.Values) { b.jar = newJar() }, notStarted},
		"damaged cookie":          {setCookie("a"), notStarted},
		"cookie of another state": {setCookie("a.b.c"), notStarted},
		"no code":                 {set("code="), "has no code"},
		"long code":               {set("code=" + strings.Repeat("a", 16<<10)), "longer than 16384 bytes"},
		"another issuer":          {set("iss=https://other.example.com"), "another provider"},
		"cancelled":               {set("error=access_denied"), "cancelled"},
		"another error":           {set("error=invalid_scope&error_description=not%0Aknown" + strings.Repeat("+a", 2000)), "invalid_scope not known"},
		"a stranger's error":      {set("state=other&error=" + secretMark), notStarted},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			b := newBrowser(newFakeProvider(t))
			query := b.start()
			c.change(b, query)
			_, err := b.finish(query)
			wantError(t, err, c.want)
			if n := b.provider.count("/token"); n != 0 {
				t.Errorf("%d requests for a token", n)
			}
		})
	}
}

func TestACodeWorksOnceAndOnlyInItsOwnSignIn(t *testing.T) {
	t.Parallel()
	b := newBrowser(newFakeProvider(t))
	used := b.start()
	used.Set("iss", issuer)
	b.mustFinish(used)
	_, err := b.finish(used)
	wantError(t, err, "already used")

	for _, code := range []string{used.Get("code"), b.start().Get("code")} {
		query := b.start()
		query.Set("code", code)
		_, err = b.finish(query)
		wantError(t, err, "refused the code")
	}
	if n := b.provider.count("/token"); n != 3 {
		t.Errorf("%d requests for a token, want one for each of three attempts", n)
	}
}

func TestSignInsInSeveralTabs(t *testing.T) {
	t.Parallel()
	b := newBrowser(newFakeProvider(t))
	var tabs []url.Values
	for range 9 {
		tabs = append(tabs, b.start())
	}
	b.client = b.provider.newClient() // Another node finishes them.
	_, err := b.finish(tabs[0])
	wantError(t, err, "not started in this browser")
	for _, i := range []int{8, 1, 2, 3, 7, 6, 5, 4} {
		b.mustFinish(tabs[i])
	}
	if left := b.cookies(); len(left) != 0 {
		t.Errorf("cookies are left: %v", left)
	}
}

func TestTheCookie(t *testing.T) {
	t.Parallel()
	client := newFakeProvider(t).newClient()
	for address, secure := range map[string]bool{redirectURL: true, "http://127.0.0.1:8080/callback": false} {
		w := httptest.NewRecorder()
		if err := client.Start(w, httptest.NewRequest(http.MethodGet, "/start", nil), address); err != nil {
			t.Fatal(err)
		}
		cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
		if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.MaxAge != 900 || cookie.Path != "/" ||
			cookie.Secure != secure || strings.HasPrefix(cookie.Name, "__Host-") != secure {
			t.Errorf("%s: got %v, %v", address, cookie, err)
		}
		if w.Code != http.StatusSeeOther || w.Header().Get("Cache-Control") != "no-store" {
			t.Errorf("%s: got %d, %v", address, w.Code, w.Header())
		}
	}
	wantError(t, client.Start(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/start", nil), "/callback"), "not a full http or https URL")
}

func TestEveryRequestHasATimeLimit(t *testing.T) {
	t.Parallel()
	for _, path := range []string{discoveryPath, "/token", "/keys", "/userinfo"} {
		t.Run(path, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newFakeProvider(t)
				p.idToken["groups"] = nil
				b := newBrowser(p)
				query := b.start()
				p.handlers[path] = func(w http.ResponseWriter, r *http.Request) {
					_ = r.ParseForm()
					_ = http.NewResponseController(w).Flush() // The body never ends.
					<-r.Context().Done()
				}
				b.client = p.newClient()
				start := time.Now()
				_, err := b.finish(query)
				wantError(t, err, "")
				if waited := time.Since(start); waited != 10*time.Second {
					t.Errorf("gave up after %s: %v", waited, err)
				}
			})
		})
	}
}
