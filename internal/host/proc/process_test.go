//go:build unix

package proc

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"errand/internal/text/redact"
)

func openSupervisor(t testing.TB, limit int) *Supervisor {
	t.Helper()
	s, err := Open(t.TempDir(), limit)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func start(t testing.TB, s *Supervisor, spec Spec) *Process {
	t.Helper()
	p, err := s.Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func shell(script string) Spec { return Spec{Argv: []string{"sh", "-c", script}} }

func readAll(t testing.TB, p *Process) string {
	t.Helper()
	out, err := io.ReadAll(p.Stdout())
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestOneShotCommand(t *testing.T) {
	t.Parallel()
	var stderr bytes.Buffer
	spec := shell("cat; echo oops >&2; exit 4")
	spec.Stderr = &stderr
	p := start(t, openSupervisor(t, 0), spec)
	if _, err := io.WriteString(p.Stdin(), "hello"); err != nil {
		t.Fatal(err)
	}
	_ = p.Stdin().Close()
	exit := p.Wait() // The output must still be readable after the exit.
	if out := readAll(t, p); out != "hello" || exit != (Exit{Code: 4, Status: "exit status 4"}) || stderr.String() != "oops\n" || p.StderrTail() != "oops" {
		t.Errorf("got %q, %q, %q and %+v", out, &stderr, p.StderrTail(), exit)
	}
}

func TestArgumentsThatAreNotUTF8(t *testing.T) {
	t.Parallel()
	const latin1 = "caf\xe9 \"\\xe9\""
	p := start(t, openSupervisor(t, 0), Spec{Argv: []string{"printf", "%s", latin1}})
	if out := readAll(t, p); out != latin1 {
		t.Errorf("got %q, want %q", out, latin1)
	}
}

func TestStop(t *testing.T) {
	t.Parallel()
	// The first script starts no child, because a child that is signalled before its exec would delay the
	// trap.
	for script, want := range map[string]string{
		"trap 'exit 7' TERM; echo; while :; do :; done": "exit status 7",
		"trap '' TERM; echo; exec sleep 60":             "signal: killed",
	} {
		p := start(t, openSupervisor(t, 0), shell(script))
		if _, err := p.Stdout().Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		if got := p.Stop().Status; got != want || p.Busy() {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestPrivateTemporaryFolder(t *testing.T) {
	t.Parallel()
	s, root := openSupervisor(t, 0), t.TempDir()
	spec := shell(`touch "$TMPDIR/file" && printf %s "$TMPDIR"`)
	spec.Env = map[string]string{"TMPDIR": root}
	p := start(t, s, spec)
	if temp := readAll(t, p); filepath.Dir(temp) != root {
		t.Errorf("got %q, want a folder in %s", temp, root)
	}
	p.Wait()
	s.Close() // the keeper removes its record after it has reported the exit
	for _, dir := range []string{root, s.dir} {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	}
}

func TestFindProgram(t *testing.T) {
	t.Parallel()
	s, dir := openSupervisor(t, 1), t.TempDir()
	sh, err := exec.LookPath("sh")
	if err = errors.Join(err, os.Symlink(sh, filepath.Join(dir, "mine")), os.WriteFile(filepath.Join(dir, "text"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ program, path, dir, problem string }{
		{"mine", dir, "", ""},
		{"./mine", "", dir, ""},
		{"sh", dir, "", "install it"},
		{"mine", ".", dir, "install it"},
		{"./gone", "", dir, "correct its path"},
		{"./text", "", dir, "make the file executable"},
		{"mine", dir, filepath.Join(dir, "gone"), "working folder"},
		{"mine", dir, filepath.Join(dir, "text"), "not a directory"},
		{"mine", dir, "", ""}, // The failures have not used up the slot.
	} {
		p, err := s.Start(t.Context(), Spec{Argv: []string{test.program}, Dir: test.dir, Env: map[string]string{"PATH": test.path}})
		if err == nil {
			p.Stop()
		}
		if (err == nil) != (test.problem == "") || err != nil && !strings.Contains(err.Error(), test.problem) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestTailKeepsWholeWords(t *testing.T) {
	t.Parallel()
	kept := NewTail(tailSize, redact.New())
	_, _ = kept.Write([]byte(strings.Repeat("secret ", 1000)))
	_, _ = kept.Write([]byte("\x1b[1mlast\x1b[0m\a\n"))
	if got := kept.String(); len(got) > tailSize || !strings.HasPrefix(got, "… secret ") || !strings.HasSuffix(got, " last") {
		t.Errorf("got %q", got)
	}
}

func TestTailMasksBeforeItCuts(t *testing.T) {
	t.Parallel()
	secret := strings.Repeat("s3cret-", 100)
	for padding := 0; padding < 2*tailSize; padding += 97 {
		tail := NewTail(tailSize, redact.New(secret))
		for _, piece := range []string{secret[:9], secret[9:], strings.Repeat("字", padding/3), "s3"} {
			_, _ = tail.Write([]byte(piece))
		}
		text, dropped := tail.Text()
		if strings.Contains(text, "cret-") || !strings.HasSuffix(text, "s3") || !utf8.ValidString(text) ||
			dropped+len(text) != len(redact.Mask)+padding/3*3+2 {
			t.Fatalf("with %d bytes of padding: %d bytes dropped before %q", padding, dropped, text)
		}
	}
}

func BenchmarkShortCommand(b *testing.B) {
	b.Run("supervised", func(b *testing.B) {
		s := openSupervisor(b, 0)
		for b.Loop() {
			p := start(b, s, Spec{Argv: []string{"true"}, Uncapped: true})
			readAll(b, p)
			p.Wait()
		}
	})
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			if _, err := exec.Command("true").Output(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func TestStderrTailKeepsTheEndOfALongLine(t *testing.T) {
	t.Parallel()
	p := start(t, openSupervisor(t, 0), shell(`head -c 70000 /dev/zero | tr '\0' x >&2; printf :cause >&2`))
	p.Wait()
	if got := p.StderrTail(); !strings.HasSuffix(got, "xxx:cause") {
		t.Errorf("got %q", got)
	}
}
