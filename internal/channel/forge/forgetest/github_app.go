package forgetest

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"strings"
	"sync"
	"time"
)

// AppID is the id of the GitHub App whose name is Bot.
const AppID = "4711"

var appKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

// AppKey returns the App's private key, as GitHub gives it out.
func AppKey() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())}))
}

type app struct {
	// tokens holds when each installation token expires.
	tokens map[string]time.Time
}

func (g *GitHub) registerApp() {
	g.tokens = map[string]time.Time{}
	for pattern, answer := range map[string]func() (int, object){
		"GET /api/v3/app": func() (int, object) { return http.StatusOK, object{"slug": Bot} },
		"GET /api/v3/repos/" + Repo + "/installation": func() (int, object) {
			return http.StatusOK, object{"id": 99, "permissions": object{"contents": "write", "issues": "write", "pull_requests": "write"}}
		},
		"POST /api/v3/app/installations/99/access_tokens": func() (int, object) {
			token := "ghs_" + rand.Text()
			g.tokens[token] = time.Now().Add(time.Hour)
			return http.StatusCreated, object{"token": token, "expires_at": githubTime(g.tokens[token])}
		},
	} {
		g.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if !isValidJWT(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
				fail(w, http.StatusUnauthorized, "A JSON web token could not be decoded")
				return
			}
			g.mu.Lock()
			defer g.mu.Unlock()
			status, body := answer()
			respond(w, status, body)
		})
	}
}

func isValidJWT(token string) bool {
	var parts [][]byte
	for part := range strings.SplitSeq(token, ".") {
		decoded, _ := base64.RawURLEncoding.DecodeString(part)
		parts = append(parts, decoded)
	}
	var header struct{ Alg string }
	var claims struct {
		Iss      string
		Iat, Exp int64
	}
	if len(parts) != 3 || json.Unmarshal(parts[0], &header) != nil || json.Unmarshal(parts[1], &claims) != nil {
		return false
	}
	digest, now := sha256.Sum256([]byte(token[:strings.LastIndexByte(token, '.')])), time.Now().Unix()
	return header.Alg == "RS256" && claims.Iss == AppID && claims.Iat <= now && now < claims.Exp && claims.Exp <= now+600 &&
		rsa.VerifyPKCS1v15(&appKey().PublicKey, crypto.SHA256, digest[:], parts[2]) == nil
}
