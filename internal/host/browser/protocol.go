package browser

import "encoding/json"

// A command holds the parameters of one method of the DevTools protocol.
type command interface{ method() string }

// A simpleCommand is a method that has no parameters.
type simpleCommand string

func (b simpleCommand) method() string             { return string(b) }
func (simpleCommand) MarshalJSON() ([]byte, error) { return []byte("{}"), nil }

type (
	createContext struct {
		Proxy  string `json:"proxyServer"`
		Bypass string `json:"proxyBypassList"`
	}
	setDownloadBehavior struct {
		Context  string `json:"browserContextId"`
		Behavior string `json:"behavior"`
		Events   bool   `json:"eventsEnabled"`
	}
	autoAttach struct {
		On      bool           `json:"autoAttach"`
		Pause   bool           `json:"waitForDebuggerOnStart"`
		Flatten bool           `json:"flatten"`
		Filter  []targetFilter `json:"filter"`
	}
	targetFilter struct {
		Type string `json:"type"`
	}
	createTarget struct {
		Context string `json:"browserContextId"`
		URL     string `json:"url"`
	}
	closeTarget struct {
		Target string `json:"targetId"`
	}
	enableNetwork struct {
		MaxPostData int `json:"maxPostDataSize"`
		MaxBuffer   int `json:"maxTotalBufferSize"`
	}
	setViewport struct {
		Width  int  `json:"width"`
		Height int  `json:"height"`
		Scale  int  `json:"deviceScaleFactor"`
		Mobile bool `json:"mobile"`
	}
	interceptFileChooser struct {
		Enabled bool `json:"enabled"`
	}
	handleDialog struct {
		Accept bool `json:"accept"`
	}
	navigate struct {
		URL string `json:"url"`
	}
	createIsolatedWorld struct {
		Frame string `json:"frameId"`
		Name  string `json:"worldName"`
	}
	evaluate struct {
		Context    int    `json:"contextId,omitempty"`
		Expression string `json:"expression"`
		ByValue    bool   `json:"returnByValue"`
		Await      bool   `json:"awaitPromise"`
	}
	mouseEvent struct {
		Type   string  `json:"type"`
		X      float64 `json:"x"`
		Y      float64 `json:"y"`
		Button string  `json:"button,omitempty"`
		Clicks int     `json:"clickCount,omitempty"`
	}
	keyEvent struct {
		Type    string `json:"type"`
		Key     string `json:"key"`
		Code    string `json:"code"`
		KeyCode int    `json:"windowsVirtualKeyCode"`
		Text    string `json:"text,omitempty"`
	}
	insertText struct {
		Text string `json:"text"`
	}
)

func (createContext) method() string        { return "Target.createBrowserContext" }
func (setDownloadBehavior) method() string  { return "Browser.setDownloadBehavior" }
func (autoAttach) method() string           { return "Target.setAutoAttach" }
func (createTarget) method() string         { return "Target.createTarget" }
func (closeTarget) method() string          { return "Target.closeTarget" }
func (enableNetwork) method() string        { return "Network.enable" }
func (setViewport) method() string          { return "Emulation.setDeviceMetricsOverride" }
func (interceptFileChooser) method() string { return "Page.setInterceptFileChooserDialog" }
func (handleDialog) method() string         { return "Page.handleJavaScriptDialog" }
func (navigate) method() string             { return "Page.navigate" }
func (createIsolatedWorld) method() string  { return "Page.createIsolatedWorld" }
func (evaluate) method() string             { return "Runtime.evaluate" }
func (mouseEvent) method() string           { return "Input.dispatchMouseEvent" }
func (keyEvent) method() string             { return "Input.dispatchKeyEvent" }
func (insertText) method() string           { return "Input.insertText" }

// An event has the parameters of all the events that are handled. Each kind of event sets only a few fields.
type event struct {
	Session string `json:"sessionId"`
	Target  struct {
		ID      string `json:"targetId"`
		Context string `json:"browserContextId"`
	} `json:"targetInfo"`

	FrameID string `json:"frameId"`
	Frame   struct {
		ID  string `json:"id"`
		URL string `json:"url"`
		// Unreachable is set on an error page.
		Unreachable string `json:"unreachableUrl"`
	} `json:"frame"`
	URL         string `json:"url"`
	Disposition string `json:"disposition"`

	// Type is the type of a resource, a dialog or a console message.
	Type      string   `json:"type"`
	RequestID string   `json:"requestId"`
	LoaderID  string   `json:"loaderId"`
	Request   request  `json:"request"`
	Response  response `json:"response"`
	Redirect  response `json:"redirectResponse"`
	ErrorText string   `json:"errorText"`

	Message   string        `json:"message"`
	Args      []remoteValue `json:"args"`
	Exception exception     `json:"exceptionDetails"`
}

type request struct {
	Method string `json:"method"`
	URL    string `json:"url"`
}

type response struct {
	URL    string `json:"url"`
	Status int    `json:"status"`
}

type exception struct {
	Text   string      `json:"text"`
	Thrown remoteValue `json:"exception"`
}

func (e exception) String() string { return e.Text + " " + e.Thrown.String() }

// A remoteValue is a JavaScript value.
type remoteValue struct {
	Type        string          `json:"type"`
	Value       json.RawMessage `json:"value"`
	Description string          `json:"description"`
}

func (v remoteValue) String() (text string) {
	switch {
	case v.Type == "string" && json.Unmarshal(v.Value, &text) == nil:
		return text
	case v.Description != "":
		return v.Description
	case v.Value != nil:
		return string(v.Value)
	}
	return v.Type
}
