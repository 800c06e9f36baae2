package gitea

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
)

// An Account is a user with a token that has only the scopes for issues and repositories.
type Account struct {
	Name, Token string
	server      *Server
}

// CreateAccount creates a user and their token.
func (s *Server) CreateAccount(name string) *Account {
	s.t.Helper()
	s.CreateUser(User{Username: name, Email: name + "@example.com"})
	return &Account{name, s.CreateToken(name, "write:issue", "write:repository", "read:user"), s}
}

// CreateToken returns a new token of a user.
func (s *Server) CreateToken(name string, scopes ...string) string {
	s.t.Helper()
	var token struct {
		Text string `json:"sha1"`
	}
	s.callAs("Basic "+base64.StdEncoding.EncodeToString([]byte(name+":"+Password)), http.MethodPost, "/users/"+name+"/tokens", struct {
		Name   string   `json:"name"`
		Scopes []string `json:"scopes"`
	}{rand.Text(), scopes}, &token)
	return token.Text
}

// Fields is the JSON object of a request.
type Fields = map[string]any

// Call sends a request to the API, and decodes the answer into result unless that is nil.
func (a *Account) Call(method, path string, body Fields, result any) {
	a.server.t.Helper()
	a.server.callAs("token "+a.Token, method, path, body, result)
}

// CreateRepository creates a repository with a README on main, to which the writers can push. It returns its
// path in the API.
func (a *Account) CreateRepository(name string, private bool, writers ...*Account) (path string) {
	a.server.t.Helper()
	a.server.call(http.MethodPost, "/admin/users/"+a.Name+"/repos", Fields{"name": name, "auto_init": true, "default_branch": "main", "private": private}, nil)
	path = "/repos/" + a.Name + "/" + name
	for _, writer := range writers {
		a.Call(http.MethodPut, path+"/collaborators/"+writer.Name, Fields{"permission": "write"}, nil)
	}
	return path
}

// AddFile commits a file on a new branch of the repository at a path in the API.
func (a *Account) AddFile(repository, branch, name, text string) {
	a.server.t.Helper()
	a.Call(http.MethodPost, repository+"/contents/"+name, Fields{"new_branch": branch, "content": base64.StdEncoding.EncodeToString([]byte(text))}, nil)
}
