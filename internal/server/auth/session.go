package auth

import (
	"crypto/hmac"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"errand/internal/server/httplimit"
	"errand/internal/text/redact"
)

// A browser's session has two parts: a cookie, which gives access to the page's files, and a key, which
// the page stores and sends in a header. The API requires both, because a browser also sends the cookie to
// other ports of the host and with requests that other sites cause. Both are signed with the API token,
// so they survive a restart, and changing the API token ends every session.
const (
	signInPath = "/signin"
	keyHeader  = "X-Errand-Key"

	linkLifetime    = time.Hour
	sessionLifetime = 30 * 24 * time.Hour
)

// SignInLink returns a link that signs one browser in to the server with this URL and API token.
// The link works once, within an hour.
func SignInLink(url, token string) string {
	return url + signInPath + "?code=" + Authenticator{Token: token}.issueToken("link", linkLifetime)
}

// cookieName differs between servers on the same host.
func (a Authenticator) cookieName() string { return "errand-" + a.sign("name", "")[:8] }

// sessionKey returns the key that belongs to a session cookie.
func (a Authenticator) sessionKey(cookie string) string {
	return redact.TokenPrefix + a.sign("key", cookie)
}

// checkSession reports whether a request has a valid session cookie, and whether it also has that session's key.
func (a Authenticator) checkSession(r *http.Request) (hasCookie, hasKey bool) {
	cookie, err := r.Cookie(a.cookieName())
	if err != nil || !a.verifyToken("session", cookie.Value) {
		return false, false
	}
	return true, hmac.Equal([]byte(r.Header.Get(keyHeader)), []byte(a.sessionKey(cookie.Value)))
}

// handleSignIn exchanges a link's code for a session. DELETE signs out.
func (a Authenticator) handleSignIn(w http.ResponseWriter, r *http.Request) {
	code := r.URL.Query().Get("code")
	switch {
	case r.Method == http.MethodDelete:
		a.setCookie(w, r, "", -1)
		w.WriteHeader(http.StatusNoContent)
	case !a.verifyToken("link", code):
		writeUnauthorized(w, r)
	case isPreview(r):
		writePage(w, http.StatusOK, confirmPage)
	default:
		a.startSession(w, r, code)
	}
}

func (a Authenticator) startSession(w http.ResponseWriter, r *http.Request, code string) {
	isNew, err := a.UseOnce("signin/" + a.sign("used", code))
	switch {
	case err != nil:
		httplimit.WriteProblem(w, http.StatusServiceUnavailable, "the database cannot record the use of this link; errand status shows why")
	case !isNew:
		writeUnauthorized(w, r)
	default:
		session := a.issueToken("session", sessionLifetime)
		a.setCookie(w, r, session, int(sessionLifetime.Seconds()))
		w.Header().Set("Referrer-Policy", "no-referrer")
		http.Redirect(w, r, "/#key="+a.sessionKey(session), http.StatusSeeOther)
	}
}

func (a Authenticator) setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: a.cookieName(), Value: value, MaxAge: maxAge, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// previewAgents are words in the User-Agent of the programs that fetch a link to show a preview of it.
var previewAgents = []string{"bot", "spider", "crawler", "preview", "facebookexternalhit", "whatsapp"}

// isPreview reports whether a link seems to be fetched before a person has opened it. Such a request must not
// use up the link or get a session. A person who is mistaken for a preview only has to press a button.
func isPreview(r *http.Request) bool {
	if r.Method != http.MethodGet {
		return r.Method != http.MethodPost
	}
	userAgent := strings.ToLower(r.UserAgent())
	return r.Header.Get("Sec-Purpose") != "" || r.Header.Get("Purpose") != "" ||
		slices.ContainsFunc(previewAgents, func(word string) bool { return strings.Contains(userAgent, word) })
}

const (
	pageStart = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>Errand</title><link rel="icon" href="data:,">
<body style="font:16px/1.6 system-ui,sans-serif;max-width:34em;margin:20vh auto;padding:0 1.5em"><main><h1>Errand</h1>
`
	confirmPage   = `<form method="post"><button style="font:inherit">Sign in · <span lang="zh">登录</span></button></form>`
	signedOutPage = `<p>To sign in, open the link that <code>errand serve</code> printed. It works once, within an hour, and <code>errand status</code> prints a new one.
<p lang="zh">请打开 <code>errand serve</code> 输出的链接登录。链接一小时内有效，只能使用一次，<code>errand status</code> 会给出新的链接。`
)

func writePage(w http.ResponseWriter, status int, content string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, pageStart+content+"</main>\n")
}

func writeUnauthorized(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	switch {
	case strings.HasPrefix(r.Header.Get("Accept"), "text/html"):
		writePage(w, http.StatusUnauthorized, signedOutPage)
	case r.URL.Path == signInPath:
		httplimit.WriteProblem(w, http.StatusUnauthorized, "a sign-in link works once, within an hour; errand status prints a new one")
	default:
		httplimit.WriteProblem(w, http.StatusUnauthorized, "send Authorization: Bearer TOKEN, with the token from errand.yaml or from the file named token in the data directory")
	}
}
