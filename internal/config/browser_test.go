package config_test

import (
	"net/netip"
	"strings"
	"testing"

	"errand/internal/config"
)

func TestParseAllowedAddress(t *testing.T) {
	for entry, want := range map[string]config.AllowedAddress{
		"Wiki.Internal.:443":   {Host: "wiki.internal", Port: 443},
		"[0:0::1]:80":          {Host: "::1", Port: 80},
		"[::ffff:10.0.0.1]:80": {Host: "10.0.0.1", Port: 80},
		"10.1.0.0/16":          {Range: netip.MustParsePrefix("10.1.0.0/16")},
	} {
		if got, err := config.ParseAllowedAddress(entry); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", entry, got, err)
		}
	}
	for entry := range strings.FieldsSeq("wiki :80 wiki: wiki:0 wiki:65536 wiki:* *.internal:443 http://wiki wiki:80/path 127.1:80 ::1:80 10.0.0.0/33") {
		if got, err := config.ParseAllowedAddress(entry); err == nil {
			t.Errorf("%q was taken for %+v", entry, got)
		}
	}
}

func TestBrowserFaults(t *testing.T) {
	_, err := load(t, "browser:\n  allow: [wiki:443, \"https://ann:sesame@wiki\"]\n  max: 0\n", "")
	for _, want := range []string{":2:10: allow: item 2 must be HOST:PORT", ":3:8: max must be at least 1"} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
