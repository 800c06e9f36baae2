package wecom

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"time"
)

const (
	// maxBodyBytes is large enough for maxFrameBytes bytes in base64.
	maxBodyBytes = 2 << 20
	// maxClockSkew is how far a callback's timestamp may differ from this machine's clock.
	maxClockSkew = 10 * time.Minute
	// responseTimeout is shorter than the five seconds that WeCom waits for a response.
	responseTimeout = 4 * time.Second
	// bodyTimeout is how long a client may take to send the body of its request.
	bodyTimeout = 8 * time.Second
)

var (
	errBadSignature = errors.New("the signature is wrong; check token")
	errBadTimestamp = fmt.Errorf("the timestamp is more than %s off; check this machine's clock", maxClockSkew)
	errNotStored    = errors.New("the message is not stored yet")
)

// A callbackRequest is the decrypted body of a callback.
type callbackRequest struct {
	callback
	ResponseURL string      `json:"response_url"`
	Stream      streamFrame `json:"stream"`
}

type encryptedResponse struct {
	Encrypt   string `json:"encrypt"`
	Signature string `json:"msgsignature"`
	Timestamp int64  `json:"timestamp"`
	Nonce     string `json:"nonce"`
}

// ServeHTTP handles WeCom's URL verification, its callbacks and its polls for stream frames. Messages
// need Listen to be running, and polls need it to have started once.
func (e *Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), responseTimeout)
	defer cancel()
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
	if r.Method != http.MethodPost || r.ContentLength > maxBodyBytes {
		// The body will not be read. Without this header, the server would wait for it before it answers.
		w.Header().Set("Connection", "close")
	}
	ciphertext, status := readCiphertext(w, r)
	if status != http.StatusOK {
		http.Error(w, http.StatusText(status), status)
		return
	}
	plain, err := e.verify(r, ciphertext)
	if err != nil {
		e.reject(w, http.StatusForbidden, err)
		return
	}
	if r.Method == http.MethodGet {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = w.Write(plain)
		return
	}

	var incoming callbackRequest
	switch err := json.Unmarshal(plain, &incoming); {
	case err != nil:
		e.reject(w, http.StatusBadRequest, fmt.Errorf("it is malformed: %w", err))
	case incoming.MsgType == "stream":
		e.writeStreamFrame(ctx, w, r, incoming.Stream.ID)
	case incoming.MsgType != "event" || incoming.isEvent(eventClick):
		e.handleMessage(ctx, w, r, &incoming)
	}
}

// readCiphertext returns the ciphertext in a request, or the HTTP status to reject the request with.
func readCiphertext(w http.ResponseWriter, r *http.Request) (ciphertext string, status int) {
	switch r.Method {
	case http.MethodGet:
		return r.URL.Query().Get("echostr"), http.StatusOK
	case http.MethodPost:
		if r.ContentLength > maxBodyBytes {
			return "", http.StatusRequestEntityTooLarge
		}
		var body struct{ Encrypt string }
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&body)
		switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
		case tooLarge:
			return "", http.StatusRequestEntityTooLarge
		case errors.Is(err, os.ErrDeadlineExceeded):
			return "", http.StatusRequestTimeout
		case err != nil:
			return "", http.StatusBadRequest
		}
		return body.Encrypt, http.StatusOK
	}
	w.Header().Set("Allow", "GET, POST")
	return "", http.StatusMethodNotAllowed
}

// verify checks a request's signature and timestamp, and returns the plaintext.
func (e *Endpoint) verify(r *http.Request, ciphertext string) ([]byte, error) {
	query := r.URL.Query()
	want := sign(string(e.settings.Token), query.Get("timestamp"), query.Get("nonce"), ciphertext)
	if subtle.ConstantTimeCompare([]byte(query.Get("msg_signature")), []byte(want)) != 1 {
		return nil, errBadSignature
	}
	now := time.Now()
	at, err := strconv.ParseInt(query.Get("timestamp"), 10, 64)
	if err != nil || at < now.Add(-maxClockSkew).Unix() || at > now.Add(maxClockSkew).Unix() {
		return nil, errBadTimestamp
	}
	plain, err := e.key.decrypt(ciphertext)
	if err != nil {
		return nil, fmt.Errorf("%w; check aes_key", err)
	}
	return plain, nil
}

// reject sends an error response and logs it. Anyone can send a bad signature, so that error is logged at
// most once a minute.
func (e *Endpoint) reject(w http.ResponseWriter, status int, err error) {
	http.Error(w, err.Error(), status)
	if errors.Is(err, errBadSignature) {
		now, last := time.Now().Unix(), e.lastSignatureWarning.Load()
		if now-last < 60 || !e.lastSignatureWarning.CompareAndSwap(last, now) {
			return
		}
	}
	e.log.Warn("turned away a callback for WeCom", "error", err)
}

// handleMessage acknowledges a message once it is stored. The response is the only chance to open a stream, so
// it waits for the first frame. If no frame comes in time, the response is empty and no stream opens.
func (e *Endpoint) handleMessage(ctx context.Context, w http.ResponseWriter, r *http.Request, incoming *callbackRequest) {
	token := replyToken{At: time.Now()}
	if len(incoming.ResponseURL) <= maxURLLength {
		token.URL = incoming.ResponseURL
	}
	if !incoming.isEvent(eventClick) {
		token.Stream = shortHash(incoming.MsgID) // It is the same for every redelivery, and on every node.
	}
	m, err := incoming.toMessage(e.encryptJSON(token))
	if err != nil {
		e.reject(w, http.StatusBadRequest, fmt.Errorf("it is malformed: %w", err))
		return
	}
	stored, err := e.enqueue(m)
	if err == nil {
		select {
		case <-stored:
		case <-ctx.Done():
			err = errNotStored
		}
	}
	var opened bool
	if err == nil && token.Stream != "" {
		opened, err = polledStream{e.state.Load().Volatile, token.Stream}.waitForFirstFrame(ctx)
	}
	if err != nil {
		e.reject(w, http.StatusServiceUnavailable, err)
	} else if opened {
		e.writeStreamFrame(r.Context(), w, r, token.Stream) // ctx may have ended just now
	}
}

// shortHash returns a name of a fixed length for one of WeCom's ids.
func shortHash(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:16])
}

// writeStreamFrame writes a stream's latest frame as the response.
func (e *Endpoint) writeStreamFrame(ctx context.Context, w http.ResponseWriter, r *http.Request, id string) {
	state := e.state.Load()
	if state == nil {
		e.reject(w, http.StatusServiceUnavailable, errNotListening)
		return
	}
	stream := polledStream{state.Volatile, id}
	frame, final, err := stream.frameForPoll(ctx)
	if err != nil {
		e.reject(w, http.StatusServiceUnavailable, fmt.Errorf("read its stream: %w", err))
		return
	}
	response := encryptedResponse{Encrypt: e.encryptJSON(streamBody{"stream", frame}), Timestamp: time.Now().Unix(), Nonce: r.URL.Query().Get("nonce")}
	response.Signature = sign(string(e.settings.Token), strconv.FormatInt(response.Timestamp, 10), response.Nonce, response.Encrypt)
	body, _ := json.Marshal(response)

	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body))) // With this header, the response is complete after Flush.
	connected := r.Context().Err() == nil
	_, err = w.Write(body)
	if err == nil {
		err = http.NewResponseController(w).Flush()
	}
	if final && connected && (err == nil || errors.Is(err, http.ErrNotSupported)) {
		if err := stream.markDelivered(); err != nil {
			e.log.Warn("cannot record that WeCom has fetched an answer, which may be sent again", "error", err)
		}
	}
}
