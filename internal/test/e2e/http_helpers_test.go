package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"errand/internal/client"
)

// An apiResponse is a response whose body is closed when the test ends.
type apiResponse struct{ *http.Response }

// request calls the API with the token. headers holds pairs of name and value. An empty value removes the
// header.
func (s *server) request(method, path, body string, headers ...string) apiResponse {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	check(s.t, err)
	req.Close = true
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		switch name, value := headers[i], headers[i+1]; {
		case name == "Host":
			req.Host = value
		case value == "":
			req.Header.Del(name)
		default:
			req.Header.Set(name, value)
		}
	}
	response, err := (&http.Client{Timeout: waitTimeout}).Do(req)
	check(s.t, err)
	s.t.Cleanup(func() { _ = response.Body.Close() })
	return apiResponse{response}
}

// decodeBody checks the status of a response, and decodes its body.
func decodeBody[T any](t testing.TB, response apiResponse, status int) (body T) {
	t.Helper()
	data, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode != status || json.Unmarshal(data, &body) != nil {
		t.Fatalf("%s: got %s, want %d with a %T: %.500s", response.Request.URL, response.Status, status, body, data)
	}
	return body
}

// wantProblem checks that a response is an RFC 9457 error that contains each of the parts.
func wantProblem(t testing.TB, response apiResponse, status int, parts ...string) {
	t.Helper()
	problem := decodeBody[client.Problem](t, response, status)
	wantEqual(t, "Content-Type", response.Header.Get("Content-Type"), "application/problem+json")
	if problem.Status != status || problem.Title != http.StatusText(status) || problem.Detail == "" {
		t.Errorf("an incomplete problem: %+v", problem)
	}
	wantContains(t, problem.Error(), parts...)
}
