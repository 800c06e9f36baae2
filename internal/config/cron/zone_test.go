package cron_test

import (
	"archive/zip"
	"go/build"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"errand/internal/config/cron"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := cron.LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestEveryZoneLoadsInAnyCase(t *testing.T) {
	t.Parallel()
	database, err := zip.OpenReader(filepath.Join(build.Default.GOROOT, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skip("this Go has no list of zones:", err)
	}
	defer database.Close()
	if len(database.File) < 500 {
		t.Fatalf("only %d zones are listed", len(database.File))
	}
	for _, file := range database.File {
		for _, typed := range []string{strings.ToLower(file.Name), strings.ToUpper(file.Name), file.Name} {
			if got, err := cron.LoadZone(typed); err != nil || got.String() != file.Name {
				t.Errorf("LoadZone(%q) = %v, %v; want %s", typed, got, err, file.Name)
			}
		}
	}
}

func TestLoadZoneAcceptsCommonSpellings(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"\tamerica/new york\n": "America/New_York",
		"Ａｓｉａ／Ｓｈａｎｇｈａｉ":        "Asia/Shanghai",
		"\ufeffutc": "UTC",
	} {
		if got := zone(t, typed).String(); got != want {
			t.Errorf("LoadZone(%q) = %s, want %s", typed, got, want)
		}
	}
}

func TestLoadZoneErrors(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"":                       "empty",
		"\t\n":                   "empty",
		"Local":                  "one machine to another",
		"LOCAL":                  "one machine to another",
		"localtime":              "one machine to another",
		"Berlin":                 "unknown",
		"Europe":                 "unknown",
		"Europe//Berlin":         "unknown",
		"./UTC":                  "unknown",
		"UTC+8":                  "unknown",
		"北京":                     "unknown",
		strings.Repeat("x", 101): "longer than 100",
	} {
		_, err := cron.LoadZone(name)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "such as Europe/Berlin") {
			t.Errorf("LoadZone(%q): %v; want %q and an example", name, err, want)
		}
	}
}
