package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// These constants come from the symmetric scheme of Standard Webhooks 1.0.0.
const (
	idHeader        = "Webhook-Id"
	timestampHeader = "Webhook-Timestamp"
	signatureHeader = "Webhook-Signature"

	minKeySize, maxKeySize = 24, 64
)

// timestampTolerance is the maximum difference between a request's timestamp and the local clock.
const timestampTolerance = 5 * time.Minute

type signingKey []byte

// parseSecret returns nil if the secret is malformed.
func parseSecret(secret string) signingKey {
	encoded, prefixed := strings.CutPrefix(secret, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(key) < minKeySize || len(key) > maxKeySize {
		return nil
	}
	return key
}

// A signer computes the signature of the payload that is written to it. The Standard Webhooks library takes
// the payload as one byte slice, which would be 67 MiB for a file of 50 MiB.
type signer struct {
	hash.Hash
	id, timestamp string
}

func (k signingKey) signer(id, timestamp string) signer {
	s := signer{hmac.New(sha256.New, k), id, timestamp}
	fmt.Fprintf(s, "%s.%s.", id, timestamp)
	return s
}

// signerForNow returns a signer with the current time as its timestamp.
func (k signingKey) signerForNow(id string) signer {
	return k.signer(id, strconv.FormatInt(time.Now().Unix(), 10))
}

func (s signer) signature() string { return "v1," + base64.StdEncoding.EncodeToString(s.Sum(nil)) }

func (s signer) header() http.Header {
	return http.Header{idHeader: {s.id}, timestampHeader: {s.timestamp}, signatureHeader: {s.signature()}}
}

// signerForRequest checks a request's headers before its body is read, and returns the signer for that body.
func (k signingKey) signerForRequest(header http.Header, now time.Time) (signer, error) {
	id, timestamp := header.Get(idHeader), header.Get(timestampHeader)
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	switch slack := int64(timestampTolerance / time.Second); {
	case k == nil:
		return signer{}, errors.New("the channel has no usable secret")
	case id == "" || timestamp == "" || header.Get(signatureHeader) == "":
		return signer{}, errors.New("a request needs the headers webhook-id, webhook-timestamp and webhook-signature")
	case strings.Contains(id, "."): // With a dot in the id, the signed text could be split in two ways.
		return signer{}, errors.New("webhook-id must have no full stop")
	case err != nil || seconds < now.Unix()-slack || seconds > now.Unix()+slack:
		return signer{}, fmt.Errorf("webhook-timestamp must be whole seconds since 1970, within %d of now (%d); sign each attempt anew, and check the clock", slack, now.Unix())
	}
	return k.signer(id, timestamp), nil
}

// verify checks that one of the request's signatures matches the payload.
func (s signer) verify(header http.Header) error {
	want := []byte(s.signature())
	for signature := range strings.FieldsSeq(header.Get(signatureHeader)) {
		if hmac.Equal([]byte(signature), want) {
			return nil
		}
	}
	return errors.New("no signature matches; check the secret, and that the bytes that were signed are those that were sent")
}
