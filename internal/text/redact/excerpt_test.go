package redact_test

import (
	"testing"

	"errand/internal/text/redact"
)

func TestExcerptKeepsNoHalfOfAWord(t *testing.T) {
	for text, want := range map[string]string{
		"two\n\tlines":                    "two lines",
		"bad key sk-0123456789abcdef":     "bad key…",
		"bad key a,b&c?0123456789":        "bad key…",
		"a.test/b?key=0123456789":         "a.test/b?…",
		`{"error":"sk-0123456789abcdef"}`: `{"error":"…`,
		"密钥无效密钥无效密钥无效密钥无效密钥无效": "密钥无效密钥无效密钥无效密钥无效…",
	} {
		if got := redact.Excerpt(text, 16); got != want {
			t.Errorf("Excerpt(%q) = %q, want %q", text, got, want)
		}
	}
}
