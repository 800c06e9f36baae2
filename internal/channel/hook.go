package channel

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	// MaxHookSize is the size limit of a hook's body, in bytes.
	MaxHookSize = 4 << 20

	hookReadTimeout = 30 * time.Second
	// maxHookAge is how far a signed timestamp may be from this machine's clock.
	maxHookAge = 5 * time.Minute
)

var errBadSignature = errors.New("the secret or the signature does not match; check the secret on both sides")

// A Hook is a POST whose sender has shown that it knows a secret.
type Hook struct {
	Payload []byte
	// OnlyPayloadSigned means that the headers may not be the sender's, and that the request may be old.
	OnlyPayloadSigned bool
}

// ReadHook reads and verifies a request. The request has the secret as a bearer token, or is signed in the header
// X-Hub-Signature-256, or as in Standard Webhooks. With an error, status is the HTTP status to answer with.
func ReadHook(w http.ResponseWriter, r *http.Request, secret string) (hook Hook, status int, err error) {
	token, hasToken := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	hubSignature, signatures := r.Header.Get("X-Hub-Signature-256"), r.Header.Get("Webhook-Signature")
	knowsSecret := hasToken && hmac.Equal([]byte(token), []byte(secret))
	switch {
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return hook, http.StatusMethodNotAllowed, errors.New("send a POST")
	case secret == "" || !hasToken && hubSignature == "" && signatures == "":
		return hook, http.StatusUnauthorized, errors.New("send the secret as a bearer token, or sign the body with it")
	case !knowsSecret && hubSignature == "" && signatures == "":
		return hook, http.StatusUnauthorized, errBadSignature
	}

	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(hookReadTimeout)) // Not every writer has deadlines.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxHookSize))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return hook, http.StatusRequestEntityTooLarge, fmt.Errorf("the body is over the limit of %d MiB", MaxHookSize>>20)
	} else if err != nil {
		return hook, http.StatusRequestTimeout, errors.New("the body did not arrive whole; send it again")
	}

	switch {
	case knowsSecret:
	case hubSignature != "":
		hook.OnlyPayloadSigned = true
		if want := "sha256=" + hex.EncodeToString(sign([]byte(secret), "", body)); !hmac.Equal([]byte(hubSignature), []byte(want)) {
			err = errBadSignature
		}
	default:
		err = verifyStandardWebhook(r.Header, body, secret)
	}
	if err != nil {
		return Hook{}, http.StatusUnauthorized, err
	}
	hook.Payload = body
	if encoded, isForm := strings.CutPrefix(string(body), "payload="); isForm { // Some senders wrap their JSON in a form.
		decoded, _ := url.QueryUnescape(encoded) // The caller refuses an empty payload.
		hook.Payload = []byte(decoded)
	}
	return hook, http.StatusOK, nil
}

func verifyStandardWebhook(header http.Header, body []byte, secret string) error {
	id, timestamp := header.Get("Webhook-Id"), header.Get("Webhook-Timestamp")
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil || id == "" || time.Since(time.Unix(seconds, 0)).Abs() > maxHookAge {
		return errors.New("webhook-signature needs webhook-id, and a webhook-timestamp within 5 minutes of now; check the clock")
	}
	key := []byte(secret)
	if encoded, isEncoded := strings.CutPrefix(secret, "whsec_"); isEncoded {
		if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			key = decoded
		}
	}
	want := "v1," + base64.StdEncoding.EncodeToString(sign(key, id+"."+timestamp+".", body))
	for signature := range strings.FieldsSeq(header.Get("Webhook-Signature")) {
		if hmac.Equal([]byte(signature), []byte(want)) {
			return nil
		}
	}
	return errBadSignature
}

func sign(key []byte, prefix string, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}
