package mcp

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strings"

	"errand/internal/engine/runner"
)

// issueToken returns the token of a turn's session: PREFIX.AGENT.SESSION.SIGNATURE.
func (s *Server) issueToken(turn *runner.Turn) string {
	key := sha256.Sum256([]byte(turn.Session))
	claim := s.prefix + "." + encodeBase64([]byte(turn.Agent)) + "." + encodeBase64(key[:12])
	return claim + "." + s.sign(claim)
}

func encodeBase64(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

func (s *Server) sign(claim string) string {
	mac := hmac.New(sha256.New, s.secret)
	mac.Write([]byte(claim))
	return encodeBase64(mac.Sum(nil)[:18])
}

// verifyToken returns the request's session token and its agent's name, or empty strings if the request has
// no valid session token.
func (s *Server) verifyToken(r *http.Request) (token, agentName string) {
	_, token, _ = strings.Cut(r.Header.Get("Authorization"), " ")
	parts := strings.Split(token, ".")
	if len(parts) != 4 || !hmac.Equal([]byte(parts[3]), []byte(s.sign(strings.Join(parts[:3], ".")))) {
		return "", ""
	}
	name, _ := base64.RawURLEncoding.DecodeString(parts[1]) // The signature proves that OpenTools encoded it.
	return token, string(name)
}

// HasSessionToken reports whether a request is for the MCP endpoint and has a valid session token.
func (s *Server) HasSessionToken(r *http.Request) bool {
	token, _ := s.verifyToken(r)
	return r.URL.Path == Path && token != ""
}
