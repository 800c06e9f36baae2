package e2e

import (
	"fmt"
	"net/http"
	"strings"

	"errand/internal/client"
)

// issueToken makes a token with the API token.
func (s *server) issueToken(person, expires string) client.NewToken {
	s.t.Helper()
	issued, err := s.api.CreateToken(s.t.Context(), client.TokenRequest{Person: person, Expires: expires})
	check(s.t, err)
	return issued
}

// requestWith is like request, with a person's token.
func (s *server) requestWith(issued client.NewToken, method, path, body string) apiResponse {
	s.t.Helper()
	return s.request(method, path, body, "Authorization", "Bearer "+issued.Secret)
}

// A browserSession is what a browser holds after it has signed in.
type browserSession struct{ cookie, key string }

// sessionOf returns the session that the response to a sign-in has started.
func (s *server) sessionOf(response apiResponse) browserSession {
	s.t.Helper()
	wantEqual(s.t, "the sign-in's status", response.StatusCode, http.StatusSeeOther)
	cookie, _, _ := strings.Cut(response.Header.Get("Set-Cookie"), ";")
	return browserSession{cookie, strings.TrimPrefix(response.Header.Get("Location"), "/#key=")}
}

// requestIn is like request, with a browser's session.
func (s *server) requestIn(session browserSession, method, path, body string) apiResponse {
	s.t.Helper()
	return s.request(method, path, body, "Authorization", "", "Cookie", session.cookie, "X-Errand-Key", session.key)
}

// auditLog returns the audit log, with a line for each entry.
func (s *server) auditLog() string {
	s.t.Helper()
	type entry struct{ Person, Action, Subject, Detail string }
	var log strings.Builder
	for _, e := range decodeBody[client.Page[entry]](s.t, s.request("GET", "/api/audit?limit=500", ""), http.StatusOK).Items {
		fmt.Fprintln(&log, e.Person, e.Action, e.Subject, e.Detail)
	}
	return log.String()
}
