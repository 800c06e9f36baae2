package browser

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"errand/internal/text/redact"
)

// pageScript is a JavaScript expression. Its value is an object with the functions that run in a page.
//
//go:embed page.js
var pageScript string

// readAttempts limits the attempts to read a page that navigates away during the read.
const readAttempts = 3

// A snapshot is the visible content of a page, as page.js returns it.
type snapshot struct {
	URL, Title string
	// MediaType says whether Content is HTML or plain text.
	MediaType, Content string
	TooLarge           bool
	Controls           []control
	// Refs is how many refs the session has assigned so far.
	Refs int
}

// A control is an element that can be clicked or typed into.
type control struct {
	Ref, Role, Name, Value string
	States, Options        []string
}

// callScript calls a function of pageScript in the current tab. The function runs in an isolated world, so
// the page's scripts cannot change it.
func (c *chromium) callScript(ctx context.Context, result any, function string, args ...any) (tab, error) {
	t, err := c.currentTab()
	if err != nil {
		return t, err
	}
	if t.failedURL != "" {
		return t, c.loadError(t)
	}
	var world struct {
		ID int `json:"executionContextId"`
	}
	if err := c.call(ctx, t.session, createIsolatedWorld{Frame: t.target, Name: "errand"}, &world); err != nil {
		return t, err
	}
	list, _ := json.Marshal(args) // Strings and numbers always encode.
	var evaluated struct {
		Result    remoteValue
		Exception *exception `json:"exceptionDetails"`
	}
	expression := fmt.Sprintf("(%s).%s(...%s)", pageScript, function, list)
	switch err := c.call(ctx, t.session, evaluate{Context: world.ID, Expression: expression, ByValue: true, Await: true}, &evaluated); {
	case err != nil:
		return t, err
	case evaluated.Exception != nil:
		return t, errors.New(redact.Excerpt(evaluated.Exception.Thrown.String(), maxLine))
	}
	return t, json.Unmarshal(evaluated.Result.Value, result)
}

// read returns the current page, or an error if the last action was blocked.
func (c *chromium) read(ctx context.Context, refs *int) (Page, error) {
	var snap snapshot
	t, err := c.callScript(ctx, &snap, "snapshot", *refs, maxPage)
	for attempt := 1; isProtocolError(err) && attempt < readAttempts; attempt++ {
		if err = c.waitAfterAction(ctx); err == nil {
			t, err = c.callScript(ctx, &snap, "snapshot", *refs, maxPage)
		}
	}
	if err != nil {
		return Page{}, err
	}
	*refs = snap.Refs
	c.mu.Lock()
	notices := c.notices
	c.notices, err = nil, c.blockErr
	c.mu.Unlock()
	if err != nil {
		return Page{}, err
	}

	page := Page{URL: withoutPassword(snap.URL), Title: redact.Excerpt(snap.Title, maxLine)}
	var text string
	switch {
	case snap.TooLarge:
		err = errTooLarge
	case isHTML(snap.MediaType):
		_, text, err = c.browser.convert(ctx, snap.Content, page.URL, false)
	case isText(snap.MediaType):
		text = textAsMarkdown(snap.Content, snap.MediaType)
	default:
		notices = append(notices, fmt.Sprintf("This is %s, which has no text to read.", snap.MediaType))
	}
	if err != nil {
		return Page{}, fmt.Errorf("read the page: %w", err)
	}
	if t.response.Status >= http.StatusBadRequest {
		notices = append(notices, fmt.Sprintf("The server answered HTTP %d.", t.response.Status))
	}
	if t.loading {
		notices = append(notices, "The page is still loading; read it again for more.")
	}
	page.Markdown = formatPage(notices, text, snap.Controls)
	return page, nil
}

func formatPage(notices []string, text string, controls []control) string {
	var all strings.Builder
	for _, notice := range notices {
		fmt.Fprintf(&all, "(%s)\n\n", notice)
	}
	all.WriteString(text)
	if len(controls) > 0 {
		all.WriteString("\n\n## To click or type into\n")
	}
	for _, c := range controls {
		fmt.Fprintf(&all, "\n- %s %s %q", c.Ref, c.Role, c.Name)
		if c.Value != "" {
			fmt.Fprintf(&all, " = %q", c.Value)
		}
		for _, state := range c.States {
			all.WriteString(", " + state)
		}
		if len(c.Options) > 0 {
			fmt.Fprintf(&all, ", options %q", c.Options)
		}
	}
	return strings.TrimSpace(all.String())
}
