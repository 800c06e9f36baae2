package channeltest

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"errand/internal/test/testkit/outside"
)

//go:embed testdata/crabline.mjs
var crablineDriver []byte

// Crabline is a running server from @openclaw/crabline, a set of fake platforms written independently of
// ours. The exported fields come from its manifest, and some platforms leave some of them empty.
type Crabline struct {
	BaseURL, AdminToken string
	BotToken, BotUserID string
	AppID, AppSecret    string
	Endpoints           struct{ AdminInboundURL string }
	Fixture             struct{ ChannelID, GuildID string }

	t      testing.TB
	events chan json.RawMessage
}

// StartCrabline runs the server for a platform, such as "Discord", on loopback until the test ends. Call it
// inside outside.Isolate.
func StartCrabline(t testing.TB, platform string) *Crabline {
	t.Helper()
	node, modules, dir := outside.Node(t), outside.NodeModules(t), t.TempDir()
	outside.RequireIsolation(t)
	c, driver := &Crabline{t: t, events: make(chan json.RawMessage, bufferSize)}, filepath.Join(dir, "crabline.mjs")
	c.must(os.WriteFile(driver, crablineDriver, 0o600))

	cmd := exec.CommandContext(t.Context(), node, driver, modules, platform)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"HOME=" + dir, "CRABLINE_RECORDER_LOCK_DIR=" + dir}, t.Output()
	_, err := cmd.StdinPipe() // The pipe closes when this process ends, which stops the server.
	c.must(err)
	stdout, err := cmd.StdoutPipe()
	c.must(err)
	c.must(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })

	lines := json.NewDecoder(stdout)
	c.must(lines.Decode(c))
	go func() {
		for {
			var event json.RawMessage
			if lines.Decode(&event) != nil {
				return
			}
			c.events <- event
		}
	}()
	return c
}

// NextEvent waits for the next event that the server records, and decodes it.
func (c *Crabline) NextEvent(into any) {
	c.t.Helper()
	c.must(json.Unmarshal(next(c.t, c.events, "an event from crabline"), into))
}

// Inbound sends a person's message to the bot. The message is JSON in the format of that platform's server.
func (c *Crabline) Inbound(message string) {
	c.t.Helper()
	c.Call(http.MethodPost, c.Endpoints.AdminInboundURL, message)
}

// Call sends a request with both the admin's and the bot's credentials, and returns the response body. It
// fails the test unless the status is 200.
func (c *Crabline) Call(method, url, body string) []byte {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, url, bytes.NewBufferString(body))
	c.must(err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bot " + c.BotToken}, "X-Crabline-Admin-Token": {c.AdminToken}}
	response, err := http.DefaultClient.Do(request)
	c.must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	c.must(err)
	if response.StatusCode != http.StatusOK {
		c.t.Fatalf("crabline answered %s: %s", response.Status, answer)
	}
	return answer
}

func (c *Crabline) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("crabline: %v", err)
	}
}
