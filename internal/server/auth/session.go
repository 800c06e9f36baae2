package auth

import (
	"crypto/hmac"
	"errors"
	"net/http"
	"strings"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/text/redact"
)

// A browser's session has two parts: a cookie, which gives access to the page's files, and a key, which
// the page stores and sends in a header. The API requires both, because a browser also sends the cookie to
// other ports of the host and with requests that other sites cause. The cookie is a stored credential, and the
// key is its signature. Changing the API token ends every session.
const (
	keyHeader       = "X-Errand-Key"
	sessionLifetime = 30 * 24 * time.Hour
)

// cookieName differs between servers on the same host, and changes with the API token.
func (c *Credentials) cookieName() string { return "errand-" + c.signer().sign("name", "")[:8] }

// cookie returns the request's session cookie, or "".
func (a *Authenticator) cookie(r *http.Request) string {
	if cookie, err := r.Cookie(a.cookieName()); err == nil {
		return cookie.Value
	}
	return ""
}

func (a *Authenticator) findSession(r *http.Request) (holder, error) {
	return a.find(domain.CredentialSession, a.cookie(r))
}

// sessionKey returns the key that belongs to a session cookie.
func (a *Authenticator) sessionKey(cookie string) string {
	return redact.TokenPrefix + a.signer().sign("key", cookie)
}

func (a *Authenticator) hasSessionKey(r *http.Request) bool {
	return hmac.Equal([]byte(r.Header.Get(keyHeader)), []byte(a.sessionKey(a.cookie(r))))
}

// startSession signs a browser in, and sends it to the page. method says how the person proved who they are.
func (a *Authenticator) startSession(w http.ResponseWriter, r *http.Request, who identity.Principal, method string, lifetime time.Duration) error {
	session, cookie, err := a.issue(domain.Credential{Kind: domain.CredentialSession, Person: who.String(), Note: method, Expires: time.Now().Add(lifetime)})
	if err != nil {
		return err
	}
	if err := a.Audit.Add(session.Person, "session.start", session.ID, method); err != nil {
		return err
	}
	a.setCookie(w, r, cookie, int(lifetime.Seconds()))
	w.Header().Set("Referrer-Policy", "no-referrer")
	http.Redirect(w, r, "/#key="+a.sessionKey(cookie), http.StatusSeeOther)
	return nil
}

// signOut ends the request's session for good, if it has one.
func (a *Authenticator) signOut(w http.ResponseWriter, r *http.Request) error {
	session, err := a.findSession(r)
	if err == nil {
		err = a.remove(session.principal, session.Credential)
	}
	if err != nil && !errors.Is(err, errNoCredential) {
		return err
	}
	a.setCookie(w, r, "", -1)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (a *Authenticator) setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: a.cookieName(), Value: value, MaxAge: maxAge, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" || strings.EqualFold(a.baseURL(), "https://"+r.Host),
	})
}
