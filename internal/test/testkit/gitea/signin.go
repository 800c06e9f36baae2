package gitea

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// SignIn does what a person does in a browser. It opens startURL, which must lead to this server, signs in and
// consents where Gitea asks, and follows the redirects. It returns the application's answer, whose body the
// caller closes. The browser needs a cookie jar.
func (s *Server) SignIn(browser *http.Client, startURL, username string) *http.Response {
	s.t.Helper()
	return s.authorize(browser, startURL, username, true)
}

// Decline is like SignIn, but the person does not consent.
func (s *Server) Decline(browser *http.Client, startURL, username string) *http.Response {
	s.t.Helper()
	return s.authorize(browser, startURL, username, false)
}

func (s *Server) authorize(browser *http.Client, startURL, username string, consent bool) *http.Response {
	s.t.Helper()
	page, err := browser.Get(startURL)
	s.check(err)
	if s.shows(page, "/user/login") {
		page = s.submit(browser, page, "/user/login", url.Values{"user_name": {username}, "password": {Password}})
	}
	if s.shows(page, "/login/oauth/authorize") {
		page = s.submit(browser, page, "/login/oauth/grant", url.Values{"granted": {strconv.FormatBool(consent)}})
	}
	if s.shows(page, "/") {
		page.Body.Close()
		s.t.Fatalf("the sign-in of %s stopped at %s: %s", username, page.Request.URL, page.Status)
	}
	return page
}

// shows reports whether a page is from this server, at or below path.
func (s *Server) shows(page *http.Response, path string) bool {
	return strings.HasPrefix(page.Request.URL.String(), s.URL+path)
}

// submit posts these fields, together with the hidden fields of the page.
func (s *Server) submit(browser *http.Client, page *http.Response, action string, fields url.Values) *http.Response {
	s.t.Helper()
	defer page.Body.Close()
	if page.StatusCode != http.StatusOK {
		s.t.Fatalf("%s: %s", page.Request.URL, page.Status)
	}
	document, err := html.Parse(page.Body)
	s.check(err)
	for node := range document.Descendants() {
		if node.Data == "input" && attribute(node, "type") == "hidden" {
			fields.Set(attribute(node, "name"), attribute(node, "value"))
		}
	}
	next, err := browser.PostForm(s.URL+action, fields)
	s.check(err)
	return next
}

func attribute(node *html.Node, name string) string {
	for _, found := range node.Attr {
		if found.Key == name {
			return found.Val
		}
	}
	return ""
}
