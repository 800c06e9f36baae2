package auth

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/engine/access"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

const (
	// maxOfKind limits a person's tokens, and also their sessions and their unused links. Past it a new token
	// is refused, and a new session or link replaces the oldest.
	maxOfKind = 50
	// usedInterval is how often the use of a credential is stored.
	usedInterval = time.Hour
)

// errNoCredential means that a request has no credential that is valid now.
var errNoCredential = errors.New("no valid credential")

// Credentials issues, finds and revokes people's tokens, sessions and links. It keeps nothing in memory, so a
// change is in force on every node as soon as it is stored.
type Credentials struct {
	// Token is the API token. It also signs the owner's links and the keys of sessions.
	Token string
	// ServerURL is where the server listens. Links use it if the config has no url.
	ServerURL string
	Store     store.Credentials
	Audit     store.Audit
	Access    *access.Directory
}

// A holder is a valid credential with the principal that it stands for.
type holder struct {
	domain.Credential
	principal identity.Principal
}

func (c *Credentials) signer() signer { return signer(c.Token) }

// hash returns what is stored in place of a secret. Secrets are long and random, so a fast hash is enough.
func (c *Credentials) hash(kind domain.CredentialKind, secret string) string {
	return fmt.Sprintf("%s%x", c.hashPrefix(kind), sha256.Sum256([]byte(secret)))
}

// hashPrefix keeps the kinds apart. It also ties sessions to the API token, so that they end when it changes.
func (c *Credentials) hashPrefix(kind domain.CredentialKind) string {
	if kind == domain.CredentialSession {
		return c.cookieName() + ":"
	}
	return string(kind) + ":"
}

// issue stores a credential with a new secret. The secret has the form that every Redactor masks.
func (c *Credentials) issue(credential domain.Credential) (_ domain.Credential, secret string, err error) {
	secret = redact.TokenPrefix + rand.Text() + rand.Text()
	credential.Hash = c.hash(credential.Kind, secret)
	var whenFull error
	if credential.Kind == domain.CredentialToken {
		whenFull = errs.Refuse(errs.ErrConflict, "%s has %d tokens, which is the limit; revoke one first", credential.Person, maxOfKind)
	}
	credential, replaced, err := c.Store.Add(credential, maxOfKind, whenFull)
	if err == nil && replaced {
		err = c.Access.Reload()
	}
	return credential, secret, err
}

// find returns the holder of a secret, or errNoCredential.
func (c *Credentials) find(kind domain.CredentialKind, secret string) (holder, error) {
	if !strings.HasPrefix(secret, redact.TokenPrefix) {
		return holder{}, errNoCredential
	}
	return c.findHash(c.hash(kind, secret))
}

func (c *Credentials) findHash(hash string) (holder, error) {
	credential, err := c.Store.ByHash(hash)
	if err != nil || credential.ID == "" {
		return holder{}, cmp.Or(err, errNoCredential)
	}
	principal, err := c.Access.SignedIn(credential.Person)
	if err != nil || !principal.Can(identity.UseAPI) {
		return holder{}, cmp.Or(err, errNoCredential)
	}
	return holder{credential, principal}, nil
}

func (c *Credentials) markUsed(credential domain.Credential) {
	if time.Since(credential.Used) > usedInterval {
		_ = c.Store.MarkUsed(credential.ID) // Reading must still work when the disk is full.
	}
}

// List lists the tokens and sessions that a principal may revoke, newest first.
func (c *Credentials) List(by identity.Principal) ([]domain.Credential, error) {
	person := by.String()
	if by.Can(identity.Administer) {
		person = ""
	}
	all, err := c.Store.List(person)
	return slices.DeleteFunc(all, func(credential domain.Credential) bool {
		return credential.Kind == domain.CredentialLink || !strings.HasPrefix(credential.Hash, c.hashPrefix(credential.Kind))
	}), err
}

// Revoke ends a token or a session, with its open requests.
func (c *Credentials) Revoke(by identity.Principal, id string) error {
	credential, err := c.Store.ByID(id)
	if err != nil {
		return err
	}
	if credential.ID == "" || !by.CanManageCredentials(credential.Person) {
		return errs.Refuse(errs.ErrNotFound, "you have no token or session %q; `errand token list` shows them", id)
	}
	return c.remove(by, credential)
}

func (c *Credentials) remove(by identity.Principal, credential domain.Credential) error {
	if removed, err := c.Store.Remove(credential); err != nil || !removed {
		return err
	}
	action := "token.revoke"
	if credential.Kind == domain.CredentialSession {
		action = "session.end"
	}
	// Reload makes this node's open requests check their credentials. The store tells the other nodes.
	return errors.Join(c.Access.Reload(), c.Audit.Add(by.String(), action, credential.ID, "of "+credential.Person))
}
