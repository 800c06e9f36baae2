package oidc

import (
	"encoding/base64"
	"net/url"

	"errand/internal/text/redact"
)

// maxQuoteLength limits, in characters, the text from a provider or a library that goes into an error.
const maxQuoteLength = 300

// redactor masks the client's secret, also in the form that it has in an Authorization header, and more secrets.
func (c *Client) redactor(more ...string) *redact.Redactor {
	basic := url.QueryEscape(c.settings.ClientID) + ":" + url.QueryEscape(c.settings.ClientSecret)
	return redact.New(append(more, c.settings.ClientSecret, base64.StdEncoding.EncodeToString([]byte(basic)))...)
}

// quote makes outside text fit for an error. A provider may repeat what it was sent, so the errors of
// requests are quoted and never wrapped.
func quote(secrets *redact.Redactor, text string) string {
	return redact.Excerpt(secrets.String(text), maxQuoteLength)
}
