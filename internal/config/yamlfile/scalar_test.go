package yamlfile_test

import (
	"strings"
	"testing"
	"time"

	"errand/internal/config/yamlfile"
)

func TestParseDuration(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1h30m": 90 * time.Minute, "1h 30m": 90 * time.Minute, "1.5H": 90 * time.Minute,
		"2d": 48 * time.Hour, "250ms": 250 * time.Millisecond, "10 minutes": 10 * time.Minute, "0s": 0,
	} {
		if got, err := yamlfile.ParseDuration(text); got != want || err != nil {
			t.Errorf("Duration(%q) = %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"30": "needs a unit", "1.5": "needs a unit", "999999d": "too long",
		"": "such as", "1h30": "such as", "-5s": "such as", "m": "such as", "1:30": "such as", "1,5h": "such as",
	} {
		if _, err := yamlfile.ParseDuration(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Duration(%q): got %v, want %s", text, err, want)
		}
	}
}

func TestSuggest(t *testing.T) {
	t.Parallel()
	for word, want := range map[string]string{
		"Max-Turns": `did you mean "max_turns"?`,
		"maxTurn":   `did you mean "max_turns"?`,
		"kidn":      `did you mean "kind"?`,
		"dirs":      `did you mean "dir"?`,
		"colour":    "choose from dir, kind, max_turns",
		"":          "choose from dir, kind, max_turns",
	} {
		if got := yamlfile.Suggest(word, []string{"max_turns", "kind", "dir"}); got != want {
			t.Errorf("Suggest(%q) = %s, want %s", word, got, want)
		}
	}
}
