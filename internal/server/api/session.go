package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A browser is signed in by a cookie, which opens the page's files, and a key, which the page keeps and
// sends in a header. The API wants both: a cookie alone also goes to every other port of the host, and
// with requests that other sites cause. Both derive from the token, so they outlive a restart, and
// changing the token ends every session.
const (
	signInPath = "/signin"
	keyHeader  = "X-Errand-Key"

	linkLife    = time.Hour
	sessionLife = 30 * 24 * time.Hour
)

func (d Door) sign(purpose, text string) string {
	mac := hmac.New(sha256.New, []byte(d.Token))
	mac.Write([]byte(purpose + "\x00" + text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

// pass returns a proof that is good for one purpose, for some time.
func (d Door) pass(purpose string, life time.Duration) string {
	expiry := strconv.FormatInt(time.Now().Add(life).Unix(), 36)
	return expiry + "." + d.sign(purpose, expiry)
}

func (d Door) honours(purpose, pass string) bool {
	expiry, proof, _ := strings.Cut(pass, ".")
	seconds, err := strconv.ParseInt(expiry, 36, 64)
	return err == nil && time.Now().Unix() < seconds && hmac.Equal([]byte(proof), []byte(d.sign(purpose, expiry)))
}

// SignInLink returns an address that signs a browser in, for the next hour, to the server with this
// URL and token.
func SignInLink(url, token string) string {
	return url + signInPath + "?code=" + Door{Token: token}.pass("link", linkLife)
}

// cookieName differs between the servers of one host.
func (d Door) cookieName() string { return "errand-" + d.sign("name", "")[:8] }

// session reports whether a request has the cookie, and whether it has the key too.
func (d Door) session(r *http.Request) (cookie, key bool) {
	c, err := r.Cookie(d.cookieName())
	if err != nil || !d.honours("session", c.Value) {
		return false, false
	}
	return true, hmac.Equal([]byte(r.Header.Get(keyHeader)), []byte(d.sign("key", c.Value)))
}

// signIn takes a link's code, and with DELETE signs out.
func (d Door) signIn(w http.ResponseWriter, r *http.Request) {
	cookie := &http.Cookie{
		Name: d.cookieName(), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode, MaxAge: -1,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	}
	switch {
	case r.Method == http.MethodDelete:
		http.SetCookie(w, cookie)
		w.WriteHeader(http.StatusNoContent)
	case !d.honours("link", r.URL.Query().Get("code")):
		turnAway(w, r)
	default:
		cookie.Value, cookie.MaxAge = d.pass("session", sessionLife), int(sessionLife.Seconds())
		http.SetCookie(w, cookie)
		w.Header().Set("Referrer-Policy", "no-referrer")
		http.Redirect(w, r, "/#key="+d.sign("key", cookie.Value), http.StatusSeeOther)
	}
}

const signedOutPage = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>Errand</title><link rel="icon" href="data:,">
<body style="font:16px/1.6 system-ui,sans-serif;max-width:34em;margin:20vh auto;padding:0 1.5em"><main><h1>Errand</h1>
<p>To sign in, open the link that <code>errand serve</code> printed. It lasts an hour, and <code>errand status</code> prints a new one.
<p lang="zh">请打开 <code>errand serve</code> 输出的链接登录。链接一小时内有效，<code>errand status</code> 会给出新的链接。</main>
`

func turnAway(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	if !strings.HasPrefix(r.Header.Get("Accept"), "text/html") {
		writeProblem(w, http.StatusUnauthorized, "send Authorization: Bearer TOKEN, with the token from errand.yaml or from the file named token in the data directory")
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	w.WriteHeader(http.StatusUnauthorized)
	_, _ = w.Write([]byte(signedOutPage))
}
