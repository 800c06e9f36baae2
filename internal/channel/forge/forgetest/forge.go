// Package forgetest has fakes of GitHub, GitLab and Gitea, written from their documentation. Each has one repository.
package forgetest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/channel/channeltest"
)

// The bot's login and token, and the repository.
const (
	Bot   = "errand-bot"
	Token = "forge-token-5b1f0c7e92d4"
	Repo  = "ann/shop"
)

// groupIssue is the number of the issue that is the channeltest group.
const groupIssue = 7

// An Issue is an issue or, if it has a Branch, a pull request.
type Issue struct {
	Number              int
	Author, Title, Body string
	Branch, Base        string
	FromFork, Closed    bool
	// Confidential is only for GitLab.
	Confidential bool

	created, updated, edited time.Time
	editors                  []string
	comments                 []*Comment
}

// A Comment is a text or, if it has an Assignee, an assignment. With a Path it is a review comment.
type Comment struct {
	ID                     int64
	Author, Body, Assignee string
	Path                   string
	Line                   int
	// Thread is the ID of the review comment that this one replies to.
	Thread int64
	// Internal is for GitLab, which shows such a comment only to members.
	Internal  bool
	Reactions []string

	created, updated time.Time
	editors          []string
}

// A Build is a run of the repository's CI that has ended.
type Build struct {
	ID     int64
	Branch string
	Failed bool
	// Pull is the merge request whose pipeline User has run. They are only for GitLab.
	Pull int
	User string

	ended time.Time
}

// FileText is what every file in the repository has.
const FileText = "one\ntwo\nthree\nfour\n"

// A Forge is a fake. It implements channeltest.Platform: a forge has no direct chats, so a user's chat is the
// issue whose number is the user's id.
type Forge struct {
	*channeltest.Recorder
	// NoGraphQL makes the GraphQL API answer with errors.
	NoGraphQL atomic.Bool

	routes *http.ServeMux
	// touchInterval is how long a new comment leaves its issue's time of change as it is.
	touchInterval time.Duration
	// refuse answers as the forge does for a rate limit or, if wait is zero, for something that does not exist.
	refuse func(w http.ResponseWriter, wait time.Duration)

	mu      sync.Mutex
	issues  map[int]*Issue
	builds  []Build
	lastID  int64
	dropped chan struct{}
	charged int
}

func newForge() *Forge {
	f := &Forge{Recorder: channeltest.NewRecorder(), routes: http.NewServeMux(), issues: map[int]*Issue{}, dropped: make(chan struct{})}
	longAgo := time.Now().Add(-time.Hour)
	for _, number := range []int{groupIssue, 1001, 1002} {
		f.issues[number] = &Issue{Number: number, Author: "ann", Title: "An old issue", created: longAgo, updated: longAgo}
	}
	return f
}

// Open opens an issue or a pull request, and returns its number.
func (f *Forge) Open(i Issue) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.open(i).Number
}

func (f *Forge) open(i Issue) *Issue {
	i.Number, i.created, i.updated = len(f.issues)+10, time.Now(), time.Now()
	f.issues[i.Number] = &i
	return &i
}

// Issue returns a copy of an issue, and of its comments. The issue's Number is zero if there is none.
func (f *Forge) Issue(number int) (issue Issue, comments []Comment) {
	f.mu.Lock()
	defer f.mu.Unlock()
	issue = *cmp.Or(f.issues[number], &issue)
	for _, c := range issue.comments {
		comments = append(comments, *c)
	}
	return issue, comments
}

// Add adds a comment, and returns its ID.
func (f *Forge) Add(number int, c Comment) int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.add(f.issues[number], c)
}

func (f *Forge) add(i *Issue, c Comment) int64 {
	f.lastID++
	c.ID, c.created, c.updated = f.lastID, time.Now(), time.Now()
	i.comments = append(i.comments, &c)
	f.touch(i)
	return c.ID
}

func (f *Forge) touch(i *Issue) {
	if time.Since(i.updated) >= f.touchInterval {
		i.updated = time.Now()
	}
}

// Edit is the author's change of the text of a comment or, if id is zero, of the issue.
func (f *Forge) Edit(number int, id int64, body string) { f.EditAs("", number, id, body) }

// EditAs is like Edit, for a change that someone else makes.
func (f *Forge) EditAs(editor string, number int, id int64, body string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	i := f.issues[number]
	if c := i.comment(id); c != nil {
		c.Body, c.updated, c.editors = body, time.Now(), append(c.editors, cmp.Or(editor, c.Author))
		f.touch(i)
	} else {
		i.Body, i.edited, i.updated, i.editors = body, time.Now(), time.Now(), append(i.editors, cmp.Or(editor, i.Author))
	}
}

func (i *Issue) comment(id int64) *Comment {
	if at := slices.IndexFunc(i.comments, func(c *Comment) bool { return c.ID == id }); at >= 0 {
		return i.comments[at]
	}
	return nil
}

// EndBuild adds a build that has just ended.
func (f *Forge) EndBuild(b Build) {
	f.mu.Lock()
	defer f.mu.Unlock()
	b.ended = time.Now()
	f.builds = slices.Insert(f.builds, 0, b)
}

// Charged returns the number of requests that count against a rate limit.
func (f *Forge) Charged() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.charged
}

// Group implements channeltest.Platform.
func (f *Forge) Group() string { return strconv.Itoa(groupIssue) }

// Say implements channeltest.Platform.
func (f *Forge) Say(user, text string) channeltest.Post {
	return f.Post(channeltest.Post{User: user, Text: text})
}

// Post implements channeltest.Platform.
func (f *Forge) Post(p channeltest.Post) channeltest.Post {
	p.Chat = cmp.Or(p.Chat, p.User)
	body := p.Text
	if !p.Ambient {
		body = "@" + Bot + " " + body
	}
	if p.Quote != "" {
		body = "> " + p.Quote + "\r\n\r\n" + body
	}
	number, _ := strconv.Atoi(p.Chat)
	p.ID = fmt.Sprint("comment-", f.Add(number, Comment{Author: p.User, Body: body}))
	return p
}

// Repeat implements channeltest.Platform. A forge lists a comment again after it has been saved again.
func (f *Forge) Repeat(p channeltest.Post) {
	number, _ := strconv.Atoi(p.Chat)
	id, _ := strconv.ParseInt(strings.TrimPrefix(p.ID, "comment-"), 10, 64)
	time.Sleep(2 * time.Second)
	f.Edit(number, id, "@"+Bot+" "+p.Text)
}

// Click implements channeltest.Platform.
func (f *Forge) Click(string, string, channeltest.Bubble, string) { panic("a forge has no buttons") }

// Drop implements channeltest.Platform.
func (f *Forge) Drop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.dropped)
	f.dropped = make(chan struct{})
}

func (f *Forge) conn(r *http.Request) channeltest.Conn {
	f.mu.Lock()
	defer f.mu.Unlock()
	return channeltest.Conn{Gone: r.Context().Done(), Dropped: f.dropped}
}

// ServeHTTP answers 304 to a GET whose ETag is current.
func (f *Forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if f.Muted() {
		f.conn(r).Block(nil)
	}
	response := httptest.NewRecorder()
	f.routes.ServeHTTP(response, r)
	maps.Copy(w.Header(), response.Header())
	if etag := fmt.Sprintf(`W/"%.8x"`, sha256.Sum256(response.Body.Bytes())); r.Method == http.MethodGet && response.Code == http.StatusOK {
		if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	f.mu.Lock()
	f.charged++
	f.mu.Unlock()
	w.WriteHeader(response.Code)
	_, _ = response.Body.WriteTo(w)
}

// An object is a JSON object in a response.
type object = map[string]any

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func fail(w http.ResponseWriter, status int, message string) {
	respond(w, status, object{"message": message})
}

// respondPage sends one page of a list, with at most 100 items, and 20 by default.
func respondPage(w http.ResponseWriter, r *http.Request, items []object) {
	size, _ := strconv.Atoi(r.URL.Query().Get("per_page"))
	page, _ := strconv.Atoi(r.URL.Query().Get("page"))
	size, page = min(cmp.Or(size, 20), 100), max(page, 1)
	if page*size < len(items) {
		w.Header().Set("Link", fmt.Sprintf(`<%s?page=%d>; rel="next"`, r.URL.Path, page+1))
	}
	respond(w, http.StatusOK, append([]object{}, items[min((page-1)*size, len(items)):min(page*size, len(items))]...))
}

// changedSince lists the issues that have changed since the time in a query parameter, the latest first.
func (f *Forge) changedSince(r *http.Request, parameter string) (issues []*Issue) {
	since, _ := time.Parse(time.RFC3339, r.URL.Query().Get(parameter))
	for _, i := range f.issues {
		if !i.updated.Before(since) {
			issues = append(issues, i)
		}
	}
	slices.SortFunc(issues, func(a, b *Issue) int { return cmp.Or(b.updated.Compare(a.updated), a.Number-b.Number) })
	return issues
}

func (f *Forge) hasOpenPull(branch string) bool {
	for _, i := range f.issues {
		if i.Branch == branch && !i.Closed && !i.FromFork {
			return true
		}
	}
	return false
}

func pathNumber(r *http.Request, name string) int {
	number, _ := strconv.Atoi(r.PathValue(name))
	return number
}
