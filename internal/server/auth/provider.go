package auth

import (
	"cmp"
	"fmt"
	"net/http"
	"sync"
	"time"

	"errand/internal/config"
	"errand/internal/core/errs"
	"errand/internal/server/auth/oidc"
)

const (
	providerPath = signInPath + "/oidc"
	startPath    = providerPath + "/start"
	redirectPath = providerPath + "/callback"

	// Anyone can make a sign-in fail before the provider has named them. So only maxUnnamedRefusals of those
	// are audited in each refusalPeriod.
	maxUnnamedRefusals = 10
	refusalPeriod      = 10 * time.Minute
)

// A Provider holds the client of the config's OpenID Connect provider. It is safe for concurrent use.
type Provider struct {
	HTTP *http.Client

	mu       sync.Mutex
	settings oidc.Settings
	client   *oidc.Client
	// refusals counts the refusals without a name since periodStart.
	refusals    int
	periodStart time.Time
}

// Client returns the client for a config. It keeps the client, and so its cache, until the settings change.
func (p *Provider) Client(c *config.OIDC) *oidc.Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	settings := oidc.Settings{Issuer: c.Issuer, ClientID: c.ClientID, ClientSecret: string(c.ClientSecret), Groups: len(c.Groups) > 0}
	if p.client == nil || settings != p.settings {
		p.settings, p.client = settings, oidc.New(settings, p.HTTP)
	}
	return p.client
}

func (p *Provider) mayAuditUnnamedRefusal() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.periodStart) > refusalPeriod {
		p.refusals, p.periodStart = 0, time.Now()
	}
	p.refusals++
	return p.refusals <= maxUnnamedRefusals
}

// RedirectURL returns the address to which the provider sends a browser back.
func (c *Credentials) RedirectURL() string { return c.baseURL() + redirectPath }

// handleProvider serves the steps of a sign-in through the provider.
func (a *Authenticator) handleProvider(w http.ResponseWriter, r *http.Request) error {
	settings := a.Access.Config().SignIn.OIDC
	if settings == nil || r.Method != http.MethodGet {
		return errNoCredential
	}
	switch r.URL.Path {
	case startPath:
		if err := a.Provider.Client(settings).Start(w, r, a.RedirectURL()); err != nil {
			a.writeSignInPage(w, http.StatusBadGateway, err.Error())
		}
	case redirectPath:
		return a.finishWithProvider(w, r, settings)
	default:
		// The browser may have used another of the server's names. The attempt's cookie must be set on the redirect URL's.
		http.Redirect(w, r, a.baseURL()+startPath, http.StatusSeeOther)
	}
	return nil
}

func (a *Authenticator) finishWithProvider(w http.ResponseWriter, r *http.Request, settings *config.OIDC) error {
	id, err := a.Provider.Client(settings).Finish(w, r, a.RedirectURL())
	if err != nil {
		if !a.Provider.mayAuditUnnamedRefusal() {
			a.writeSignInPage(w, http.StatusForbidden, err.Error())
			return nil
		}
		return a.refuse(w, "", err)
	}
	name, err := a.admit(id, settings.Groups)
	if errs.IsRefusal(err) {
		return a.refuse(w, fmt.Sprintf("%s (subject %s)", id.Email, id.Subject), err)
	} else if err != nil {
		return err
	}
	who, err := a.Access.SignedIn(name)
	if err != nil || who.Name == "" {
		return cmp.Or(err, errNoCredential)
	}
	return a.startSession(w, r, who, "the provider "+id.Issuer, providerSessionLifetime)
}

// refuse audits a failed sign-in, and tells the browser why it failed.
func (a *Authenticator) refuse(w http.ResponseWriter, account string, reason error) error {
	if err := a.Audit.Add("", "session.refuse", account, reason.Error()); err != nil {
		return err
	}
	a.writeSignInPage(w, http.StatusForbidden, reason.Error())
	return nil
}
