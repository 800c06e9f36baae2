package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strconv"
	"time"

	"errand/internal/text/redact"
)

// A signed token is redact.TokenPrefix, a random part, the expiry in Unix seconds, and a signature.
// It has only capital letters and digits, so no escaping can hide it from the redactor.
const (
	expiryLength    = 10
	signatureLength = 32
)

// A signer makes and checks signatures with the API token.
type signer string

// sign returns the signature of text. A signature for one purpose is not valid for another.
func (s signer) sign(purpose, text string) string {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(purpose + "\x00" + text))
	return base32.StdEncoding.EncodeToString(mac.Sum(nil))[:signatureLength]
}

// issueToken returns a new token that is valid for one purpose until its lifetime ends.
func (s signer) issueToken(purpose string, lifetime time.Duration) string {
	claim := fmt.Sprintf("%s%s%0*d", redact.TokenPrefix, rand.Text(), expiryLength, time.Now().Add(lifetime).Unix())
	return claim + s.sign(purpose, claim)
}

// verifyToken reports whether issueToken made the token for this purpose, and it has not expired.
// A token has only one valid spelling.
func (s signer) verifyToken(purpose, token string) bool {
	if len(token) < expiryLength+signatureLength {
		return false
	}
	claim, signature := token[:len(token)-signatureLength], token[len(token)-signatureLength:]
	expiry, err := strconv.ParseInt(claim[len(claim)-expiryLength:], 10, 64)
	return err == nil && time.Now().Unix() < expiry && hmac.Equal([]byte(signature), []byte(s.sign(purpose, claim)))
}
