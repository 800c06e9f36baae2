package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/config"
)

func TestReloadRefusesPartlySavedFiles(t *testing.T) {
	t.Parallel()
	const text, removed = "agents: {a: {preset: p}}", "\x00removed"
	withPreset := kinds
	withPreset.Presets = map[string]config.Preset{"p": {Entries: []string{"{kind: program, command: x}"}, Variables: []string{"T_KEY"}}}
	for _, c := range []struct{ file, content, want string }{
		{"errand.yaml", "", "has no settings"},
		{"errand.yaml", "\ufeff \r\n\t\n", "has no settings"},
		{"errand.yaml", "# A comment\n---\n", "has no settings"},
		{"errand.yaml", "\x00\x00\x00", "save"},
		{"errand.yaml", removed, "check the path"},
		{"errand.yaml", "{}", ""},
		{".env", "", "T_KEY was in"},
		{".env", "OTHER=1\nT_KEY='sk", "T_KEY was in"},
		{".env", removed, "T_KEY was in"},
		{".env", "T_KEY=", ""},
		{".env", "OTHER=1", ""},
	} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "errand.yaml"), text)
		writeFile(t, filepath.Join(dir, ".env"), "T_KEY=sk-1")
		old, err := config.Load(filepath.Join(dir, "errand.yaml"), withPreset)
		equal(t, err, nil)
		if c.content == removed {
			equal(t, os.Remove(filepath.Join(dir, c.file)), nil)
		} else {
			writeFile(t, filepath.Join(dir, c.file), c.content)
		}
		if _, err = config.Reload(old, withPreset); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %q: got %v, want %q", c.file, c.content, err, c.want)
		}
	}
}

func TestAFileThatWasEmptyAtTheStartMayStayEmpty(t *testing.T) {
	t.Parallel()
	old := mustLoad(t, "", "")
	reloaded, err := config.Reload(old, kinds)
	equal(t, err, nil)
	equal(t, reloaded, old)
}
