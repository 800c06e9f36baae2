package oidc

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

const (
	attemptLifetime = 15 * time.Minute
	// maxAttempts limits the unfinished sign-ins of a browser, so that their cookies cannot make its requests too large.
	maxAttempts = 8
)

// An attempt holds the random values of one sign-in.
type attempt struct{ state, nonce, verifier string }

func newAttempt() attempt {
	return attempt{state: rand.Text(), nonce: rand.Text(), verifier: oauth2.GenerateVerifier()}
}

// attemptCookies keeps each attempt in a cookie of its own, so that sign-ins in two tabs can both finish.
type attemptCookies struct {
	prefix, origin string
	secure         bool
}

func newAttemptCookies(redirectURL string) (attemptCookies, error) {
	u, err := url.Parse(redirectURL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return attemptCookies{}, fmt.Errorf("the redirect URL %q is not a full http or https URL; check the server's address", redirectURL)
	}
	cookies := attemptCookies{prefix: "errand-oidc-", origin: u.Scheme + "://" + u.Host, secure: u.Scheme == "https"}
	if cookies.secure {
		// With this prefix, a browser does not let another host of the domain set the cookie.
		cookies.prefix = "__Host-" + cookies.prefix
	}
	return cookies, nil
}

// add stores an attempt, and removes the oldest ones beyond maxAttempts. Browsers send older cookies first.
func (c attemptCookies) add(w http.ResponseWriter, r *http.Request, a attempt) {
	earlier := slices.DeleteFunc(r.Cookies(), func(cookie *http.Cookie) bool { return !strings.HasPrefix(cookie.Name, c.prefix) })
	for _, cookie := range earlier[:max(0, len(earlier)+1-maxAttempts)] {
		c.set(w, cookie.Name, "", -1)
	}
	c.set(w, c.name(a.state), a.state+"."+a.nonce+"."+a.verifier, int(attemptLifetime.Seconds()))
}

// take returns the attempt that has this state, and removes its cookie.
func (c attemptCookies) take(w http.ResponseWriter, r *http.Request, state string) (attempt, error) {
	if cookie, err := r.Cookie(c.name(state)); err == nil {
		c.set(w, cookie.Name, "", -1)
		parts := strings.Split(cookie.Value, ".")
		if len(parts) == 3 && !slices.Contains(parts, "") && equal(parts[0], state) {
			return attempt{state: parts[0], nonce: parts[1], verifier: parts[2]}, nil
		}
	}
	return attempt{}, fmt.Errorf("this sign-in was not started in this browser, was already used, or is older than %.0f minutes; allow cookies and sign in again at %s",
		attemptLifetime.Minutes(), c.origin)
}

func (c attemptCookies) name(state string) string {
	sum := sha256.Sum256([]byte(state))
	return fmt.Sprintf("%s%x", c.prefix, sum[:6])
}

func (c attemptCookies) set(w http.ResponseWriter, name, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, MaxAge: maxAge, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: c.secure,
	})
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
