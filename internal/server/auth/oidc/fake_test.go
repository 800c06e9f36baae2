package oidc_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"errand/internal/server/auth/oidc"
)

const (
	issuer      = "https://id.example.com"
	redirectURL = "https://errand.example.com/callback"
	clientID    = "errand"

	// secretMark begins every code, token and secret, so that a test can find them in an error.
	secretMark   = "PRIVATE"
	clientSecret = secretMark + " a+b/c"

	discoveryPath = "/.well-known/openid-configuration"
)

// An object is a JSON object, in which tests put missing and wrongly typed values.
type object = map[string]any

var firstKey, secondKey = sync.OnceValue(newKey), sync.OnceValue(newKey)

func newKey() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
}

// fakeProvider refuses an unknown scope, a wrong client, redirect URL or verifier, and a used code. Tests change
// its fields to make it misbehave.
type fakeProvider struct {
	t        *testing.T
	settings oidc.Settings

	discovery, idToken, userInfo object
	algorithm                    string
	signingKey, publishedKey     *rsa.PrivateKey
	secret                       string
	secretInForm                 bool
	handlers                     map[string]http.HandlerFunc // by path

	mu          sync.Mutex
	requests    map[string]int        // by path
	codes       map[string]url.Values // the authorization request of each unused code
	accessToken string
}

func newFakeProvider(t *testing.T) *fakeProvider {
	p := &fakeProvider{
		t:        t,
		settings: oidc.Settings{Issuer: issuer, ClientID: clientID, ClientSecret: clientSecret, Groups: true},
		discovery: object{
			"issuer": issuer, "authorization_endpoint": issuer + "/authorize", "token_endpoint": issuer + "/token",
			"jwks_uri": issuer + "/keys", "userinfo_endpoint": issuer + "/userinfo",
			"scopes_supported":                      []string{"openid", "email", "profile", "groups"},
			"id_token_signing_alg_values_supported": []string{"RS256", "none"},
		},
		idToken: object{
			"iss": issuer, "aud": clientID, "sub": "42", "iat": time.Now().Unix(), "exp": time.Now().Add(24 * time.Hour).Unix(),
			"email": "member@example.com", "email_verified": true, "name": "Team Member", "preferred_username": "member", "groups": []string{"a", "b"},
		},
		userInfo:  object{"sub": "42"},
		algorithm: "RS256", signingKey: firstKey(), publishedKey: firstKey(), secret: clientSecret,
		requests: map[string]int{}, codes: map[string]url.Values{},
	}
	p.handlers = map[string]http.HandlerFunc{
		discoveryPath: func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, p.discovery) },
		"/keys":       p.serveKeys, "/token": p.serveToken, "/userinfo": p.serveUserInfo,
	}
	return p
}

func (p *fakeProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.requests[r.URL.Path]++
	p.mu.Unlock()
	if handler := p.handlers[r.URL.Path]; handler != nil {
		handler(w, r)
	} else {
		http.NotFound(w, r)
	}
}

func (p *fakeProvider) count(path string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests[path]
}

// authorize returns the query with which the browser comes back from this address.
func (p *fakeProvider) authorize(address string) url.Values {
	p.t.Helper()
	endpoint, rawQuery, _ := strings.Cut(address, "?")
	query, _ := url.ParseQuery(rawQuery)
	scopes := strings.Fields(query.Get("scope"))
	unknown := func(scope string) bool { return !slices.Contains(p.discovery["scopes_supported"].([]string), scope) }
	if endpoint != issuer+"/authorize" || query.Get("response_type") != "code" || query.Get("client_id") != clientID ||
		query.Get("redirect_uri") != redirectURL || query.Get("code_challenge_method") != "S256" ||
		len(query.Get("state")) < 22 || len(query.Get("nonce")) < 22 || strings.Contains(address, secretMark) ||
		!slices.Contains(scopes, "openid") || slices.ContainsFunc(scopes, unknown) {
		p.t.Fatalf("bad authorization request: %s", address)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	code := secretMark + rand.Text()
	p.codes[code] = query
	return url.Values{"code": {code}, "state": {query.Get("state")}}
}

func (p *fakeProvider) serveToken(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	id, secret, inHeader := r.BasicAuth()
	secret, _ = url.QueryUnescape(secret)
	if !inHeader {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	if id != clientID || secret != p.secret || inHeader == p.secretInForm {
		writeJSON(w, http.StatusUnauthorized, object{"error": "invalid_client", "error_description": "got " + secret})
		return
	}
	code := r.PostFormValue("code")
	request := p.codes[code]
	delete(p.codes, code)
	challenge := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	if request == nil || r.PostFormValue("grant_type") != "authorization_code" ||
		r.PostFormValue("redirect_uri") != request.Get("redirect_uri") || encode(challenge[:]) != request.Get("code_challenge") {
		writeJSON(w, http.StatusBadRequest, object{"error": "invalid_grant", "error_description": "got " + code})
		return
	}
	claims := object{"nonce": request.Get("nonce")}
	maps.Copy(claims, p.idToken)
	p.accessToken = secretMark + rand.Text()
	writeJSON(w, http.StatusOK, object{"token_type": "Bearer", "access_token": p.accessToken, "id_token": p.sign(claims)})
}

func (p *fakeProvider) serveUserInfo(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Header.Get("Authorization") != "Bearer "+p.accessToken {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	writeJSON(w, http.StatusOK, p.userInfo)
}

func (p *fakeProvider) serveKeys(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, object{"keys": []object{{"kty": "RSA", "kid": "1", "e": "AQAB", "n": encode(p.publishedKey.N.Bytes())}}})
}

func (p *fakeProvider) sign(claims object) string {
	header, _ := json.Marshal(object{"alg": p.algorithm, "kid": "1"})
	payload, _ := json.Marshal(claims)
	signed := encode(header) + "." + encode(payload)
	if p.algorithm == "none" {
		return signed + "."
	}
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, p.signingKey, crypto.SHA256, digest[:])
	if err != nil {
		p.t.Error(err)
	}
	return signed + "." + encode(signature)
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

func writeJSON(w http.ResponseWriter, status int, value object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}
