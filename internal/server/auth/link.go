package auth

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
)

const (
	signInPath = "/signin"

	ownerLinkLifetime = time.Hour
	// A person's link passes through a chat platform, so it is short-lived.
	personLinkLifetime = 10 * time.Minute
)

// SignInLink returns a link that signs one browser in as the holder of the API token. The link works once,
// within an hour. It is signed and not stored, so making it needs no server.
func SignInLink(url, token string) string {
	return url + signInPath + "?code=" + signer(token).issueToken("link", ownerLinkLifetime)
}

// PersonLink returns a link that signs one browser in as a person, and says for how long it works.
func (c *Credentials) PersonLink(name string) (link string, lifetime time.Duration, err error) {
	if c.isFromProvider(name) {
		return "", 0, errs.Refuse(errs.ErrForbidden, "your role comes from the sign-in provider; sign in at %s", c.baseURL()+signInPath)
	}
	_, code, err := c.issue(domain.Credential{Kind: domain.CredentialLink, Person: name, Expires: time.Now().Add(personLinkLifetime)})
	if err != nil {
		return "", 0, err
	}
	return c.baseURL() + signInPath + "?code=" + code, personLinkLifetime, nil
}

// baseURL returns the address at which people open Errand.
func (c *Credentials) baseURL() string { return cmp.Or(c.Access.Config().URL, c.ServerURL) }

// handleLink exchanges a link's code for a session.
func (a *Authenticator) handleLink(w http.ResponseWriter, r *http.Request) error {
	code := r.URL.Query().Get("code")
	if a.signer().verifyToken("link", code) {
		return a.useOwnerLink(w, r, code)
	}
	link, err := a.find(domain.CredentialLink, code)
	if err != nil {
		return err
	}
	// Chat platforms fetch links, and some look like a browser. So only the button uses this link up.
	if r.Method != http.MethodPost {
		writeConfirmation(w, link.principal.String())
		return nil
	}
	if removed, err := a.Store.Remove(link.Credential); !removed {
		return cmp.Or(err, errNoCredential)
	}
	return a.startSession(w, r, link.principal, "a link from chat", sessionLifetime)
}

func (a *Authenticator) useOwnerLink(w http.ResponseWriter, r *http.Request, code string) error {
	if isPreview(r) {
		writeConfirmation(w, config.OwnerName)
		return nil
	}
	if isNew, err := a.UseOnce("signin/" + a.signer().sign("used", code)); err != nil || !isNew {
		return cmp.Or(err, errNoCredential)
	}
	return a.startSession(w, r, identity.Owner(), "a link from the terminal", sessionLifetime)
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
