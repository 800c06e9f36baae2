package gitea

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// A User is an account. Gitea reports the email of every active account as verified.
type User struct {
	Username string `json:"username"`
	Email    string `json:"email"`
	FullName string `json:"full_name"`
}

// An Application is a confidential OAuth2 client.
type Application struct {
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
}

// CreateUser creates an account whose password is Password.
func (s *Server) CreateUser(user User) {
	s.t.Helper()
	s.call(http.MethodPost, "/admin/users", struct {
		User
		Password           string `json:"password"`
		MustChangePassword bool   `json:"must_change_password"`
	}{User: user, Password: Password}, nil)
}

// CreateOrganization creates an organization that the administrator owns.
func (s *Server) CreateOrganization(name string) {
	s.t.Helper()
	s.call(http.MethodPost, "/orgs", struct {
		Name string `json:"username"`
	}{name}, nil)
}

// CreateTeam creates a team with these users. They get the groups "ORGANIZATION" and "ORGANIZATION:NAME".
func (s *Server) CreateTeam(organization, name string, usernames ...string) {
	s.t.Helper()
	var team struct {
		ID int64 `json:"id"`
	}
	s.call(http.MethodPost, "/orgs/"+organization+"/teams", struct {
		Name  string            `json:"name"`
		Units map[string]string `json:"units_map"`
	}{name, map[string]string{"repo.code": "read"}}, &team)
	for _, username := range usernames {
		s.call(http.MethodPut, fmt.Sprintf("/teams/%d/members/%s", team.ID, username), struct{}{}, nil)
	}
}

// RemoveMember takes a user out of an organization and all its teams.
func (s *Server) RemoveMember(organization, username string) {
	s.t.Helper()
	s.call(http.MethodDelete, "/orgs/"+organization+"/members/"+username, struct{}{}, nil)
}

// CreateApplication registers an OAuth2 client that may be sent back to these URLs.
func (s *Server) CreateApplication(name string, redirectURLs ...string) Application {
	s.t.Helper()
	var application Application
	s.call(http.MethodPost, "/user/applications/oauth2", struct {
		Name         string   `json:"name"`
		RedirectURLs []string `json:"redirect_uris"`
		Confidential bool     `json:"confidential_client"`
	}{name, redirectURLs, true}, &application)
	return application
}

// call sends a request to the API as the administrator, and decodes the answer into result unless that is nil.
func (s *Server) call(method, path string, body, result any) {
	s.t.Helper()
	s.callAs("token "+s.adminToken, method, path, body, result)
}

func (s *Server) callAs(authorization, method, path string, body, result any) {
	s.t.Helper()
	encoded, err := json.Marshal(body)
	s.check(err)
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+"/api/v1"+path, bytes.NewReader(encoded))
	s.check(err)
	request.Header.Set("Authorization", authorization)
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	s.check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	s.check(err)
	if response.StatusCode >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	if result != nil {
		s.check(json.Unmarshal(answer, result))
	}
}
