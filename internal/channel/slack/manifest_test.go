package slack

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

func TestDocumentedManifestHasAllScopes(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/guides/slack.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(page), "```yaml")
	text, _, _ = strings.Cut(text, "```")
	var manifest struct {
		OAuth struct{ Scopes struct{ Bot []string } } `yaml:"oauth_config"`
	}
	if err := yaml.Unmarshal([]byte(text), &manifest); err != nil || !slices.Equal(manifest.OAuth.Scopes.Bot, append(scopes, namesScope)) {
		t.Errorf("the manifest has %q (%v), want %q", manifest.OAuth.Scopes.Bot, err, scopes)
	}
}
