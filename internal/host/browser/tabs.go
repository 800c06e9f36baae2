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
)

const (
	maxTabs    = 8
	maxPending = 1024
	maxRemarks = 5

	viewportWidth, viewportHeight = 1280, 800

	blank = "about:blank"
	// netErrAborted is Chromium's error for a navigation that keeps the old page and shows no error page.
	aborted = "net::ERR_ABORTED"
)

// A tab is the state of a browser tab, built from its events. chromium.mu guards all fields except the ids.
type tab struct {
	// target is also the id of the tab's main frame.
	target, session string
	// navigating is true until the next page first appears, and loading is true until that page has loaded
	// completely.
	navigating, loading bool
	shown               time.Time
	pending             map[string]request

	// The remaining fields describe the latest page.
	document    string // the id of the page's request
	response    response
	errorText   string
	unreachable string // on an error page, the URL that failed
}

// handleEvent updates the state of the tabs for one event.
func (c *chromium) handle(m message) {
	var e event
	_ = json.Unmarshal(m.Params, &e) // An event that is not handled may use these field names with other types.
	c.mu.Lock()
	defer c.mu.Unlock()
	switch m.Method {
	case "Target.attachedToTarget":
		c.adopt(e)
	case "Target.detachedFromTarget":
		c.tabs = slices.DeleteFunc(c.tabs, func(t *tab) bool { return t.session == e.Session })
		c.stir()
	case "Browser.downloadWillBegin":
		if e.URL != c.download {
			c.refuse(errDownload)
		}
	}
	if i := slices.IndexFunc(c.tabs, func(t *tab) bool { return t.session == m.Session }); i >= 0 {
		c.followPage(c.tabs[i], m.Method, e)
		c.followNetwork(c.tabs[i], m.Method, e)
	}
}

var errDownload = fmt.Errorf("%w: that is a file to download, and downloads are off", ErrBlocked)

// addTab sets up a new tab while it is paused, and makes it the current tab.
func (c *chromium) adopt(e event) {
	defer c.send(e.Session, bare("Runtime.runIfWaitingForDebugger"))
	if e.Target.Context != c.context {
		return
	}
	for _, command := range []command{
		bare("Page.enable"), bare("Runtime.enable"), bare("Inspector.enable"), watchNetwork{MaxPostData: 1, MaxBuffer: 1},
		setViewport{Width: viewportWidth, Height: viewportHeight, Scale: 1}, holdFileChooser{Enabled: true},
	} {
		c.send(e.Session, command)
	}
	c.tabs = append(c.tabs, &tab{target: e.Target.ID, session: e.Session, loading: true, pending: map[string]request{}})
	if len(c.tabs) > maxTabs {
		c.send("", closeTarget{c.tabs[0].target})
		c.tabs = c.tabs[1:]
	}
	c.stir()
}

func (c *chromium) followPage(t *tab, method string, e event) {
	switch method {
	case "Inspector.targetCrashed":
		c.cut(errCrashed)
	case "Runtime.consoleAPICalled":
		words := make([]string, len(e.Args))
		for i, arg := range e.Args {
			words[i] = arg.String()
		}
		c.evidence.add(console, "console %s: %s", e.Type, strings.Join(words, " "))
	case "Runtime.exceptionThrown":
		c.evidence.add(console, "console error: %s", e.Exception)
	case "Page.javascriptDialogOpening":
		c.send(t.session, answerDialog{Accept: e.Type != "prompt"})
		answer := "accepted"
		if e.Type == "prompt" {
			answer = "dismissed"
		}
		c.evidence.add(console, "%s dialog, %s: %s", e.Type, answer, e.Message)
		c.remark(fmt.Sprintf("A dialog was %s: %q", answer, oneLine(e.Message, maxLine)))
	case "Page.fileChooserOpened":
		c.refuse(fmt.Errorf("%w: files cannot be uploaded", ErrBlocked))
	}
	if cmp.Or(e.FrameID, e.Frame.ID) != t.target {
		return
	}
	switch method {
	case "Page.frameStartedLoading":
		t.loading = true
	case "Page.frameNavigated":
		if t.navigating && e.Frame.URL == blank {
			return // A new tab's blank page can be reported after the next navigation has started.
		}
		t.navigating, t.loading, t.shown, t.unreachable = false, true, time.Now(), e.Frame.Unreachable
		clear(t.pending)
	case "Page.frameStoppedLoading":
		t.loading = false
	case "Page.frameRequestedNavigation":
	default:
		return
	}
	c.stir()
}

func (c *chromium) followNetwork(t *tab, method string, e event) {
	asked, known := t.pending[e.RequestID]
	ended := func(outcome any) {
		if known {
			c.evidence.add(requests, "%v %s %s", outcome, asked.Method, asked.URL)
		}
	}
	switch method {
	case "Network.requestWillBeSent":
		ended(e.Redirect.Status)
		if e.Type == "Document" && e.FrameID == t.target {
			t.navigating, t.document, t.response, t.errorText = true, e.RequestID, response{}, ""
		}
		// A worker's script has no loader id, and only the worker gets the event for its completion.
		if e.LoaderID == "" || !strings.HasPrefix(e.Request.URL, "http") || len(t.pending) >= maxPending {
			return
		}
		t.pending[e.RequestID] = request{e.Request.Method, oneLine(withoutPassword(e.Request.URL), maxLine)}
	case "Network.responseReceived":
		ended(e.Response.Status)
		if e.RequestID == t.document {
			t.response = e.Response
		}
		// These requests may never finish, or may finish in a session that is not attached.
		if e.Type == "EventSource" || e.Type == "Media" || e.Type == "Document" {
			delete(t.pending, e.RequestID)
		}
	case "Network.loadingFailed":
		ended(cmp.Or(e.ErrorText, "failed"))
		if e.RequestID == t.document {
			// A response that arrived but was not displayed is a download. The download event may arrive too
			// late.
			if t.navigating && t.response.Status == http.StatusOK && e.ErrorText == aborted {
				c.download = t.response.URL
				c.refuse(errDownload)
			}
			t.navigating, t.errorText = t.navigating && e.ErrorText != aborted, e.ErrorText // Chromium will still navigate to an error page.
		}
		delete(t.pending, e.RequestID)
	case "Network.loadingFinished":
		delete(t.pending, e.RequestID)
	default:
		return
	}
	c.stir()
}

// notifyChange records page activity and wakes waitForLoad. The caller must hold c.mu, as for setBlocked and
// addNotice.
func (c *chromium) stir() {
	c.stirred = time.Now()
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *chromium) refuse(err error) { c.refusal = c.evidence.refused(err) }

func (c *chromium) remark(text string) {
	if len(c.remarks) < maxRemarks {
		c.remarks = append(c.remarks, text)
	}
}

// loadError returns the reason why a tab shows an error page.
func (c *chromium) explain(t tab) error {
	where := oneLine(withoutPassword(t.unreachable), maxLine)
	switch t.errorText {
	case "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
		return fmt.Errorf("open %s: HTTP %d, with no text", where, t.response.Status)
	case "net::ERR_UNSAFE_PORT":
		return c.evidence.refused(fmt.Errorf("%w: %s is on a port that browsers do not use", ErrBlocked, where))
	case "net::ERR_UNSAFE_REDIRECT", "net::ERR_UNKNOWN_URL_SCHEME":
		return c.evidence.refused(fmt.Errorf("%w: %s leads to a scheme other than http and https", ErrBlocked, where))
	}
	if u, err := url.Parse(t.unreachable); err == nil {
		if err := checkScheme(u.Scheme); err != nil {
			return c.evidence.refused(err)
		}
		if err := c.gate.failure(hostPort(u)); err != nil {
			return fmt.Errorf("open %s: %w", where, err)
		}
	}
	return fmt.Errorf("open %s: %s", where, cmp.Or(t.errorText, "it failed to load"))
}
