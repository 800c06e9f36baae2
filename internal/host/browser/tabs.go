package browser

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"errand/internal/host/httpproxy"
	"errand/internal/text/redact"
)

const (
	maxTabs    = 8
	maxPending = 1024
	maxNotices = 5

	viewportWidth, viewportHeight = 1280, 800

	blankURL = "about:blank"
	// netErrAborted is Chromium's error for a navigation that keeps the old page and shows no error page.
	netErrAborted = "net::ERR_ABORTED"
)

// A tab is the state of a browser tab, built from its events. chromium.mu guards all fields except the ids.
type tab struct {
	// target is also the id of the tab's main frame.
	target, session string
	// navigating is true until the next page first appears, and loading until it has loaded completely.
	navigating, loading bool
	appearedAt          time.Time
	pending             map[string]request

	// The remaining fields describe the latest page.
	documentID string // the id of the page's request
	response   response
	errorText  string
	failedURL  string // on an error page, the URL that failed
}

// handleEvent updates the state of the tabs for one event.
func (c *chromium) handleEvent(m message) {
	var e event
	_ = json.Unmarshal(m.Params, &e) // An event that is not handled may use these field names with other types.
	c.mu.Lock()
	defer c.mu.Unlock()
	switch m.Method {
	case "Target.attachedToTarget":
		c.addTab(e)
	case "Target.detachedFromTarget":
		c.tabs = slices.DeleteFunc(c.tabs, func(t *tab) bool { return t.session == e.Session })
		c.failCalls(e.Session)
		c.notifyChange()
	case "Browser.downloadWillBegin":
		if e.URL != c.download {
			c.setBlocked(errDownload)
		}
	}
	if i := slices.IndexFunc(c.tabs, func(t *tab) bool { return t.session == m.Session }); i >= 0 {
		c.handlePageEvent(c.tabs[i], m.Method, e)
		c.handleNetworkEvent(c.tabs[i], m.Method, e)
	}
}

var errDownload = fmt.Errorf("%w: that is a file to download, and downloads are off", ErrBlocked)

// addTab sets up a new tab while it is paused, and makes it the current tab.
func (c *chromium) addTab(e event) {
	defer c.send(e.Session, simpleCommand("Runtime.runIfWaitingForDebugger"))
	if e.Target.Context != c.contextID {
		return
	}
	for _, command := range []command{
		simpleCommand("Page.enable"), simpleCommand("Runtime.enable"), simpleCommand("Inspector.enable"), enableNetwork{MaxPostData: 1, MaxBuffer: 1},
		setViewport{Width: viewportWidth, Height: viewportHeight, Scale: 1}, interceptFileChooser{Enabled: true},
	} {
		c.send(e.Session, command)
	}
	c.tabs = append(c.tabs, &tab{target: e.Target.ID, session: e.Session, loading: true, pending: map[string]request{}})
	if len(c.tabs) > maxTabs {
		c.send("", closeTarget{c.tabs[0].target})
		c.tabs = c.tabs[1:]
	}
	c.notifyChange()
}

func (c *chromium) handlePageEvent(t *tab, method string, e event) {
	switch method {
	case "Inspector.targetCrashed":
		c.cancel(errCrashed)
	case "Runtime.consoleAPICalled":
		words := make([]string, len(e.Args))
		for i, arg := range e.Args {
			words[i] = arg.String()
		}
		c.activity.add(logConsole, "console %s: %s", e.Type, strings.Join(words, " "))
	case "Runtime.exceptionThrown":
		c.activity.add(logConsole, "console error: %s", e.Exception)
	case "Page.javascriptDialogOpening":
		c.send(t.session, handleDialog{Accept: e.Type != "prompt"})
		answer := "accepted"
		if e.Type == "prompt" {
			answer = "dismissed"
		}
		c.activity.add(logConsole, "%s dialog, %s: %s", e.Type, answer, e.Message)
		c.addNotice(fmt.Sprintf("A dialog was %s: %q", answer, redact.Excerpt(e.Message, maxLine)))
	case "Page.fileChooserOpened":
		c.setBlocked(fmt.Errorf("%w: files cannot be uploaded", ErrBlocked))
	}
	if cmp.Or(e.FrameID, e.Frame.ID) != t.target {
		return
	}
	switch method {
	case "Page.frameStartedLoading":
		t.loading = true
	case "Page.frameNavigated":
		if t.navigating && e.Frame.URL == blankURL {
			return // A new tab's blank page can be reported after the next navigation has started.
		}
		t.navigating, t.loading, t.appearedAt, t.failedURL = false, true, time.Now(), e.Frame.Unreachable
		clear(t.pending)
	case "Page.frameStoppedLoading":
		t.loading = false
	case "Page.frameRequestedNavigation":
	default:
		return
	}
	c.notifyChange()
}

func (c *chromium) handleNetworkEvent(t *tab, method string, e event) {
	sent, known := t.pending[e.RequestID]
	logResult := func(outcome any) {
		if known {
			c.activity.add(logRequests, "%v %s %s", outcome, sent.Method, sent.URL)
		}
	}
	switch method {
	case "Network.requestWillBeSent":
		logResult(e.Redirect.Status)
		if e.Type == "Document" && e.FrameID == t.target {
			t.navigating, t.documentID, t.response, t.errorText = true, e.RequestID, response{}, ""
		}
		// A worker's script has no loader id, and only the worker gets the event for its completion.
		if e.LoaderID == "" || !strings.HasPrefix(e.Request.URL, "http") || len(t.pending) >= maxPending {
			return
		}
		t.pending[e.RequestID] = request{e.Request.Method, redact.Excerpt(withoutPassword(e.Request.URL), maxLine)}
	case "Network.responseReceived":
		logResult(e.Response.Status)
		if e.RequestID == t.documentID {
			t.response = e.Response
		}
		// These requests may never finish, or may finish in a session that is not attached.
		if e.Type == "EventSource" || e.Type == "Media" || e.Type == "Document" {
			delete(t.pending, e.RequestID)
		}
	case "Network.loadingFailed":
		logResult(cmp.Or(e.ErrorText, "failed"))
		if e.RequestID == t.documentID {
			// A response that arrived but was not displayed is a download, whose own event may come too late.
			if t.navigating && t.response.Status == http.StatusOK && e.ErrorText == netErrAborted {
				c.download = t.response.URL
				c.setBlocked(errDownload)
			}
			t.navigating, t.errorText = t.navigating && e.ErrorText != netErrAborted, e.ErrorText // Chromium will still navigate to an error page.
		}
		delete(t.pending, e.RequestID)
	case "Network.loadingFinished":
		delete(t.pending, e.RequestID)
	default:
		return
	}
	c.notifyChange()
}

// notifyChange records activity and wakes waitForLoad. It needs c.mu held, as do setBlocked and addNotice.
func (c *chromium) notifyChange() {
	c.lastEvent = time.Now()
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *chromium) setBlocked(err error) { c.blockErr = c.activity.addIfBlocked(err) }

func (c *chromium) addNotice(text string) {
	if len(c.notices) < maxNotices {
		c.notices = append(c.notices, text)
	}
}

// loadError returns the reason why a tab shows an error page.
func (c *chromium) loadError(t tab) error {
	where := redact.Excerpt(withoutPassword(t.failedURL), maxLine)
	switch t.errorText {
	case "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
		return fmt.Errorf("open %s: HTTP %d, with no text", where, t.response.Status)
	case "net::ERR_UNSAFE_PORT":
		return c.activity.addIfBlocked(fmt.Errorf("%w: %s is on a port that browsers do not use", ErrBlocked, where))
	case "net::ERR_UNSAFE_REDIRECT", "net::ERR_UNKNOWN_URL_SCHEME":
		return c.activity.addIfBlocked(fmt.Errorf("%w: %s leads to a scheme other than http and https", ErrBlocked, where))
	}
	if u, err := url.Parse(t.failedURL); err == nil {
		if err := checkScheme(u.Scheme); err != nil {
			return c.activity.addIfBlocked(err)
		}
		if err := c.proxy.lastError(httpproxy.HostPort(u)); err != nil {
			return fmt.Errorf("open %s: %w", where, err)
		}
	}
	return fmt.Errorf("open %s: %s", where, cmp.Or(t.errorText, "it failed to load"))
}
