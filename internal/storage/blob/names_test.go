package blob

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var names = map[string]string{
	"季度 report.pdf":    "季度 report.pdf",
	"../../etc/passwd": "passwd.png",
	`C:\Users\a\b.txt`: "b.txt",
	"":                 "file.png",
	"..":               "file.png",
	".env":             "env.png",
	"--force.sh":       "force.sh",
	"$(reboot)`x`.txt": "_(reboot)_x_.txt",
	"a\x00\n\xff.txt ": "a___.txt",
	"gpj\u202e.exe":    "gpj_.exe",
	"NUL.tar.gz":       "_NUL.tar.gz",
	"con" + strings.Repeat(" ", 200) + "x.txt": "_con.txt",
	strings.Repeat("长", 100) + ".docx":         strings.Repeat("长", 38) + ".docx",
}

func TestSafeName(t *testing.T) {
	for name, want := range names {
		if got := safeName(name, "image/png"); got != want {
			t.Errorf("%q became %q, want %q", name, got, want)
		}
	}
}

func FuzzSafeName(f *testing.F) {
	for name := range names {
		f.Add(name)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, name string) {
		safe := safeName(name, "text/plain")
		odd := func(r rune) bool { return !unicode.IsGraphic(r) || strings.ContainsRune(`/\<>:"|?*`, r) }
		if safe == "" || len(safe) > maxName || !utf8.ValidString(safe) || strings.ContainsFunc(safe, odd) || windowsDevice.MatchString(safe) ||
			strings.TrimLeft(safe, ".- ") != safe || strings.TrimRight(safe, ". ") != safe {
			t.Fatalf("%q became %q", name, safe)
		}
		path := filepath.Join(dir, safe)
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		_ = os.Remove(path)
	})
}
