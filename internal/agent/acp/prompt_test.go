package acp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/agenttest"
)

func attach(t *testing.T, name, mediaType string, content []byte) agent.File {
	t.Helper()
	file := agent.File{Name: name, MediaType: mediaType, Path: filepath.Join(t.TempDir(), name)}
	if err := os.WriteFile(file.Path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestTraceParent(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	c.TraceParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	c.expect("@@traceparent", c.TraceParent)
}

func TestFiles(t *testing.T) {
	t.Parallel()
	photo, drawing := attach(t, "a.png", "image/png", []byte("12345")), attach(t, "b #1.svg", "image/svg+xml", nil)
	huge := attach(t, "c.png", "image/png", nil)
	if err := os.Truncate(huge.Path, 20<<20); err != nil {
		t.Fatal(err)
	}
	link := func(file agent.File, escaped string) string {
		return fmt.Sprintf("\n\nThe attached file %q is at %s\n[file://%s/%s]", file.Name, file.Path, filepath.Dir(file.Path), escaped)
	}

	sighted := newChat(t, newAgent(t, fakeSettings(acptest.Images)), "a")
	sighted.Files = []agent.File{photo, drawing, huge}
	sighted.expect("Look.", "Look.[image/png of 5 bytes]"+link(drawing, "b%20%231.svg")+link(huge, "c.png"))

	blind := newChat(t, newAgent(t, fakeSettings()), "a")
	blind.Files = []agent.File{photo}
	blind.expect("", link(photo, "a.png"))

	voice := attach(t, "voice.oga", "application/ogg", []byte("123"))
	voice.Voice = true
	sighted.Files, blind.Files = []agent.File{voice}, []agent.File{voice}
	sighted.expect("", "[audio/ogg of 3 bytes]")
	agenttest.WantError(t, blind.fail(""), agent.ErrNotStarted, "voice messages cannot be heard")

	blind.Files = []agent.File{photo}
	blind.Files[0].Path += ".gone"
	agenttest.WantError(t, blind.fail("Look."), agent.ErrNotStarted, `attach "a.png"`)
}
