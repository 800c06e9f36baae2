package forgetest

import (
	"cmp"
	"encoding/json"
	"html"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/text/markdown"
)

var (
	htmlComment = regexp.MustCompile(`^<!--.*?-->\s*`)
	mention     = regexp.MustCompile(`(?:^|\W)(@\w[\w-]*)`)
	quickAction = regexp.MustCompile(`(?m)^/\w+(?: |$)`)
)

// Triggered lists the mentions and the quick actions that would take effect in a comment.
func Triggered(body string) (found []string) {
	markdown.MapOutsideCode(body, func(text string) string {
		for _, match := range mention.FindAllStringSubmatch(html.UnescapeString(text), -1) {
			found = append(found, match[1])
		}
		return text
	})
	return append(found, quickAction.FindAllString(strings.ReplaceAll(body, "\r", ""), -1)...)
}

// shownText returns a comment as people see it, if they can read Markdown.
func shownText(body string) string {
	text := strings.ReplaceAll(htmlComment.ReplaceAllString(body, ""), markdown.ZeroWidthSpace, "")
	if fence, rest, _ := strings.Cut(text, "\n"); len(fence) >= 3 && strings.Trim(fence, "`") == "" && strings.HasSuffix(rest, "\n"+fence) {
		return strings.TrimSuffix(rest, "\n"+fence)
	}
	return text
}

// createComment adds the bot's comment to an issue, which may be nil. It is called with f.mu held.
func (f *Forge) createComment(w http.ResponseWriter, r *http.Request, i *Issue, thread int64, maxLength int) {
	var in struct{ Body string }
	switch err := json.NewDecoder(r.Body).Decode(&in); {
	case i == nil || thread != 0 && i.comment(thread) == nil:
		f.refuse(w, 0)
		return
	case err != nil || strings.TrimSpace(in.Body) == "" || utf8.RuneCountInString(in.Body) > maxLength:
		fail(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	f.mu.Unlock()
	defer f.mu.Lock()

	chat := strconv.Itoa(i.Number)
	fault := f.RecordCall(channeltest.Call{Chat: chat, Text: in.Body})
	if fault.Refusal != nil {
		if fault.Refusal.Reason == channel.Rejected {
			f.refuse(w, 0)
		} else {
			f.refuse(w, cmp.Or(fault.Refusal.RetryAfter, time.Second))
		}
		return
	}
	if wait := f.Admit(chat, true); wait > 0 {
		f.refuse(w, wait)
		return
	}
	id := f.Add(i.Number, Comment{Author: Bot, Body: in.Body, Thread: thread})
	f.Show(chat, channeltest.Bubble{ID: strconv.FormatInt(id, 10)}, channeltest.Frame{Text: shownText(in.Body), Triggered: Triggered(in.Body)})
	if fault.NoResponse {
		f.conn(r).Block(nil)
	}
	f.conn(r).Block(time.After(fault.Delay))
	respond(w, http.StatusCreated, object{"id": id})
}

// react adds a reaction to a comment of any issue.
func (f *Forge) react(w http.ResponseWriter, id int64, name string, matches func(*Comment) bool) {
	for _, i := range f.issues {
		if c := i.comment(id); c != nil && matches(c) {
			c.Reactions = append(c.Reactions, name)
			respond(w, http.StatusCreated, object{"id": 1})
			return
		}
	}
	f.refuse(w, 0)
}
