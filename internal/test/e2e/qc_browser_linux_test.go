package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"regexp"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/outside"
)

func TestQCCaseBrowserLocalTarget(t *testing.T) {
	evidence := qcCase(t)
	if !outside.Isolate(t) {
		return
	}
	f, allowed, forbidden := newBrowserFixture(t)
	f.write("errand.yaml", f.read("errand.yaml")+botConfig(acpEntry("tools: [browser]")))
	srv, gate := f.serve(), acptest.NewGate(t)
	notes := func(id string) (lines string) {
		for _, e := range srv.events(id) {
			if e.Type == trace.Note {
				lines += e.At.Format("15:04:05.000 ") + e.Text + "\n"
			}
		}
		return lines
	}
	open := func(url string) string { return toolCall("browser_open", fmt.Sprintf(`{"url": %q}`, url)) }
	srv.awaitReply(srv.startTurn("visit", "@@token authorization"))
	authorization := f.read("agent/authorization")
	tools := &server{process: srv.process, url: strings.TrimSuffix(f.read("agent/authorization.url"), "/mcp")}
	id := srv.startTurn("visit", open(allowed)+gate.Directive("")+"\n"+open(forbidden)+open(allowed+"/away"))

	turn := gate.Wait()
	evidence.add("screenshot.png", string(takeScreenshot(tools, authorization)))
	var folder string
	pollUntil(t, "the trace has Chromium's start", func() bool {
		match := regexp.MustCompile(`profile (.+)/profile\n`).FindStringSubmatch(notes(id))
		if match != nil {
			folder = match[1]
		}
		return match != nil
	})
	during := findLeftovers(folder)
	evidence.note("cleanup_log.txt", "Chromium's folder and processes during the run: %q", during)
	turn.Pass()
	seen := srv.awaitReply(id)
	pollUntil(t, "the trace has the clean-up", func() bool { return strings.Contains(notes(id), "its profile is removed") })
	after := findLeftovers(folder)
	evidence.note("cleanup_log.txt", "after the run: %q", after)
	evidence.add("page_snapshot.md", seen)
	evidence.add("console_network_log.txt", notes(id))

	blocked := "blocked: " + strings.TrimPrefix(forbidden, "http://")
	wantContains(t, seen, "It is 42")
	wantEqual(t, "refusals that the agent got", len(regexp.MustCompile("error: .*"+regexp.QuoteMeta(blocked)).FindAllString(seen, -1)), 2)
	wantContains(t, notes(id), "console log: added up", blocked)
	wantEqual(t, "it had a folder and processes", len(during) > 1, true)
	wantEqual(t, "what is left of them", len(after), 0)
}

// takeScreenshot calls the screenshot tool with the agent's token, because the scripted agent cannot save an
// image.
func takeScreenshot(srv *server, authorization string) []byte {
	srv.t.Helper()
	body, err := io.ReadAll(srv.request("POST", "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "browser_screenshot", "arguments": {}}}`,
		"Authorization", authorization, "Accept", "application/json, text/event-stream").Body)
	check(srv.t, err)
	var answer struct {
		Result struct{ Content []struct{ Data []byte } }
	}
	if json.Unmarshal(regexp.MustCompile(`\{.*\}`).Find(body), &answer) != nil || len(answer.Result.Content) != 1 {
		srv.t.Fatalf("no screenshot in %.300s", body)
	}
	picture := answer.Result.Content[0].Data
	_, err = png.Decode(bytes.NewReader(picture))
	check(srv.t, err)
	return picture
}
