package forge

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"errand/internal/channel"
)

// clockGrain is how far apart two timestamps of one action can be.
const clockGrain = time.Second

// A ref names an issue or a pull request. Its text is the name of the chat.
type ref struct {
	repo, sign string
	number     int
}

func (r ref) String() string { return r.repo + r.sign + strconv.Itoa(r.number) }

func parseRef(chat string) (r ref, ok bool) {
	at := strings.IndexAny(chat, "#!")
	if at < 0 {
		return r, false
	}
	number, err := strconv.Atoi(chat[at+1:])
	return ref{strings.ToLower(chat[:at]), chat[at : at+1], number}, err == nil && number > 0
}

// An issue is an issue or a pull request.
type issue struct {
	ref
	isPull bool
	// isConfidential means that fewer people can read the issue than its repository.
	isConfidential   bool
	title, body, url string
	author           author
	created, updated time.Time
	// edited is when the title or the body is known to have last changed. On a forge that does not say, mayBeEdited
	// is the latest time at which that can have been.
	edited, mayBeEdited time.Time
	// editors have changed the title or the body.
	editors []string
	// isComplete means that the api's complete has nothing more to find out about the page as a whole.
	isComplete bool
	// raw is the issue as the API gave it.
	raw json.RawMessage
}

type author struct {
	login string
	isBot bool
}

// A comment is a text on an issue, or an assignment.
type comment struct {
	id     commentID
	author author
	body   string
	// assignees are set only for an assignment.
	assignees []string
	// published is when others could first see it. edited is zero unless it has changed since.
	published, edited time.Time
	// editors have changed the body, as far as the forge says. node is the comment's id in GitHub's GraphQL API.
	editors []string
	node    string
	// thread is where a reply belongs, if the forge has threads.
	thread string
	lines  channel.Lines
	// commit is the version of the file that lines refers to, if their text must still be fetched.
	commit string
}

// unknownEditor stands for an editor whom the forge would name, if it had answered.
const unknownEditor = "an unknown person"

// A commentID is unique within an issue. Its text is the ID of the message.
type commentID struct {
	kind   string
	number int64
}

// The kinds of comment. The issue's own text is an opening.
const (
	opening       = "opening"
	plainComment  = "comment"
	review        = "review"
	reviewComment = "line"
	assignment    = "assignment"
)

func (id commentID) String() string { return id.kind + "-" + strconv.FormatInt(id.number, 10) }

func parseCommentID(text string) commentID {
	kind, digits, _ := strings.Cut(text, "-")
	number, _ := strconv.ParseInt(digits, 10, 64) // The text comes from String.
	return commentID{kind, number}
}

// editTime returns updated if the text has changed since it was published, and otherwise the zero time.
func editTime(published, updated time.Time) time.Time {
	if updated.Sub(published) > clockGrain {
		return updated
	}
	return time.Time{}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// withRaw decodes JSON into Value, and keeps the JSON too.
type withRaw[T any] struct {
	Value T
	Raw   json.RawMessage
}

func (w *withRaw[T]) UnmarshalJSON(data []byte) error {
	w.Raw = append(w.Raw[:0], data...)
	return json.Unmarshal(data, &w.Value)
}
