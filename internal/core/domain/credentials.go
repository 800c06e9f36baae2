package domain

import "time"

// A CredentialKind says how a credential's secret is presented.
type CredentialKind string

// The kinds of credential.
const (
	CredentialToken   CredentialKind = "token"   // a bearer token
	CredentialSession CredentialKind = "session" // a browser's cookie
	CredentialLink    CredentialKind = "link"    // the code of a sign-in link, which works once
)

// A Credential lets its holder act as a person. Only the hash of its secret is kept.
type Credential struct {
	ID, Hash string
	Kind     CredentialKind
	// Person is a name, or config.OwnerName.
	Person, Note string
	// Expires is zero for never, and Used is zero until the first use.
	Created, Expires, Used time.Time
}
