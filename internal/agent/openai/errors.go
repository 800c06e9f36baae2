package openai

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"errand/internal/agent"
	"errand/internal/text/redact"
)

const (
	maxErrorBodySize = 64 << 10        // bytes that are read of an error response
	errorBodyTimeout = 5 * time.Second // the wait for an error's body; the status alone is enough
	maxQuoteLength   = 400             // characters of server text in an error message
)

// ErrUnreachable marks a failure to connect to the server.
var ErrUnreachable = errors.New("the server cannot be reached")

// Status returns the HTTP status of err, or zero if err is not an HTTP error response.
func Status(err error) int {
	if refused, ok := errors.AsType[*statusError](err); ok {
		return refused.status
	}
	return 0
}

// A statusError is an HTTP error response.
type statusError struct {
	status          int
	url             string
	message, advice string
}

func (e *statusError) Error() string {
	return fmt.Sprintf("ask %s: HTTP %d: %s; %s", e.url, e.status, e.message, e.advice)
}

// Unwrap returns ErrNotStarted or ErrCutOff if the status shows what happened to the prompt.
func (e *statusError) Unwrap() error {
	switch {
	case e.status == http.StatusBadGateway, e.status == http.StatusGatewayTimeout:
		return agent.ErrCutOff
	case e.status == http.StatusServiceUnavailable, e.status >= 300 && e.status < 500:
		return agent.ErrNotStarted
	}
	return nil
}

func (c *Client) newStatusError(r *response, target *url.URL) error {
	r.idleTimeout = min(r.idleTimeout, errorBodyTimeout)
	body, _ := io.ReadAll(io.LimitReader(r, maxErrorBodySize)) // A partial body is still useful.
	message := c.quote(errorMessage(body))
	if message == "" || message[0] == '<' {
		message = cmp.Or(http.StatusText(r.status), "no explanation")
	}
	refused := &statusError{r.status, c.quote(withoutSecrets(target)), message, c.advice(r, target)}
	if r.status == http.StatusRequestEntityTooLarge || r.status != http.StatusTooManyRequests && mentionsOverflow(body) {
		refused.advice = "send a shorter message, or give the model a larger context"
		return agent.Mark(refused, errOverflow)
	}
	return refused
}

func (c *Client) advice(r *response, target *url.URL) string {
	switch r.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		if c.key == "" {
			return "set this agent's key"
		}
		return "check this agent's key, and that it may use the model"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return "check this agent's model, and its url, which usually ends in /v1"
	case http.StatusPaymentRequired, http.StatusTooManyRequests:
		return "check the account's quota, or try again later"
	}
	if location := r.header.Get("Location"); location != "" {
		if moved, err := target.Parse(location); err == nil {
			return "it redirects to " + c.quote(withoutSecrets(moved)) + ", so check this agent's url"
		}
	}
	if r.status >= http.StatusInternalServerError {
		return "try again later, or see the server's log"
	}
	return "check this agent's model, or try a shorter prompt or a new conversation"
}

// unreachableError describes a failure to connect.
func (c *Client) unreachableError(err error) error {
	advice := "check that the server is running, this agent's url, and any proxy settings"
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		advice = "if a private authority signed its certificate, name that in SSL_CERT_FILE"
	}
	err = fmt.Errorf("reach the model's server: %s; %s", c.cause(err), advice)
	return agent.Mark(agent.Mark(err, ErrUnreachable), agent.ErrNotStarted)
}

// serverError describes an error that the server reported inside an answer.
func (c *Client) serverError(reported []byte) error {
	err := fmt.Errorf("ask the model: the server reports: %s", c.quote(errorMessage(reported)))
	if mentionsOverflow(reported) {
		return agent.Mark(err, errOverflow)
	}
	return err
}

// incompleteError describes why the model stopped early. It knows the reasons of both dialects.
func (c *Client) incompleteError(reason string) error {
	switch reason {
	case "length", "max_output_tokens", "max_tokens":
		return errors.New("the answer is incomplete: the model reached its token limit; ask for less, or start a new conversation")
	case "content_filter":
		return errors.New("the answer is incomplete: the server's content filter stopped it; reword the prompt")
	case "tool_calls", "function_call":
		return errors.New("the answer is incomplete: the model wants to call a tool, and this kind of agent has none")
	}
	return fmt.Errorf("the answer is incomplete: the model stopped with the reason %q; see the server's log", c.quote(reason))
}

// cutOffError describes a failure to read the complete answer.
func (c *Client) cutOffError(err error) error {
	cause, advice := c.cause(err), "try again, or see the server's log"
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		cause = "the server stopped before the end"
	case errors.Is(err, errIdle):
		advice = "if the model is just slow, raise this agent's idle_timeout"
	}
	return agent.Mark(fmt.Errorf("read the model's answer: %s; %s", cause, advice), agent.ErrCutOff)
}

// cause returns err's message without the URL that net/http adds, whose query may contain a credential.
func (c *Client) cause(err error) string {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return c.quote(err.Error())
}

// quote prepares text from the server for an error message: one short line, with the key masked.
func (c *Client) quote(text string) string {
	if c.key != "" {
		text = strings.ReplaceAll(text, c.key, "[secret]")
	}
	return redact.Excerpt(text, maxQuoteLength)
}

func withoutSecrets(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// errorMessage extracts the message from an error body in a common format, or else returns the body.
func errorMessage(body []byte) string {
	for range 3 { // Three levels are enough for {"error": {"message": "…"}}.
		var message string
		if json.Unmarshal(body, &message) == nil {
			return message
		}
		var fields struct{ Error, Message, Detail json.RawMessage }
		if json.Unmarshal(body, &fields) != nil {
			break
		}
		for _, field := range []json.RawMessage{fields.Detail, fields.Error, fields.Message} {
			if isSet(field) {
				body = field
			}
		}
	}
	return string(body)
}

func isSet(field json.RawMessage) bool {
	switch string(field) {
	case "", "null", `""`, "{}", "false":
		return false
	}
	return true
}
