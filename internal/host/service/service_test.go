//go:build unix

package service

import (
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"errand/internal/test/testkit/outside"
)

// specialChars has every character that is special in a unit file or a property list.
const specialChars = `a b "c" 'd' 100% %h $HOME ${X} \n; <&> 重启`

// fakeLaunchctl manages one job. Like the real launchctl, it unloads the job slowly: two queries after a
// bootout.
const fakeLaunchctl = `job=$HOME/job; state=; [ -f "$job" ] && read -r state < "$job"
case $1:$state in
print:|bootout:) exit 113 ;;
print:leaving) echo nearly > "$job" ;;
print:nearly) echo > "$job" ;;
bootout:*) echo leaving > "$job" ;;
bootstrap:) [ -f "$3" ] && echo loaded > "$job" ;;
bootstrap:*) echo "Bootstrap failed: 5: Input/output error" >&2; exit 5 ;;
esac`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeScript(t *testing.T, file, body string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(file), 0o755))
	check(t, os.WriteFile(file, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return file
}

// newTestService returns a service in a new home folder, with only a fake service manager on PATH. calls
// returns the arguments that the fake has received since the last call.
func newTestService(t *testing.T, system, fake string) (s *Service, calls func() string) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PATH", filepath.Join(home, "bin"))
	program := map[string]string{"linux": "systemctl", "darwin": "launchctl"}[system]
	writeScript(t, filepath.Join(home, "bin", program), `printf '%s; ' "$*" >> "$HOME/calls"`+"\n"+fake)
	s, err := New(system)
	check(t, err)
	return s, func() string {
		defer os.Remove(filepath.Join(home, "calls"))
		asked, _ := os.ReadFile(filepath.Join(home, "calls"))
		return strings.NewReplacer(home, "~", fmt.Sprint("gui/", os.Getuid()), "gui").Replace(string(asked))
	}
}

func install(t *testing.T, s *Service, spec Spec) string {
	t.Helper()
	_, err := s.Install(t.Context(), spec)
	check(t, err)
	content, err := os.ReadFile(s.File)
	check(t, err)
	return string(content)
}

var plainSpec = Spec{Argv: []string{"/opt/errand", "serve"}}

func TestInstallReplaceAndUninstall(t *testing.T) {
	const (
		restart = "--user daemon-reload; --user enable errand.service; --user restart errand.service; "
		load    = "enable gui/errand; bootstrap gui ~/Library/LaunchAgents/errand.plist; "
		look    = "print gui/errand; "
		unload  = look + "bootout gui/errand; " + look + look + look
	)
	for _, c := range []struct{ system, fake, file, first, again, remove string }{
		{"linux", "", ".config/systemd/user/errand.service", restart, restart, "--user disable --now errand.service; --user daemon-reload; "},
		{"darwin", fakeLaunchctl, "Library/LaunchAgents/errand.plist", look + load, unload + load, unload},
	} {
		s, calls := newTestService(t, c.system, c.fake)
		expect := func(what string, wantWas bool, wantCalls string) func(bool, error) {
			return func(was bool, err error) {
				if asked := calls(); err != nil || was != wantWas || asked != wantCalls {
					t.Errorf("%s, %s: %v, %v, and asked %q", c.system, what, was, err, asked)
				}
			}
		}
		expect("install", false, c.first)(s.Install(t.Context(), plainSpec))
		if info, err := os.Stat(filepath.Join(os.Getenv("HOME"), c.file)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", c.file, info, err)
		}
		expect("install again", true, c.again)(s.Install(t.Context(), plainSpec))
		expect("uninstall", true, c.remove)(s.Uninstall(t.Context()))
		expect("uninstall again", false, "")(s.Uninstall(t.Context()))
	}
}

func TestSystemdParsesTheUnit(t *testing.T) {
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil {
		outside.Skip(t, "needs systemd-analyze")
	}
	for _, folder := range []string{"a b 100% %h", specialChars} {
		s, _ := newTestService(t, "linux", "")
		home := os.Getenv("HOME")
		program := writeScript(t, filepath.Join(home, folder, "errand"), "")
		install(t, s, Spec{Argv: []string{program, "serve", "--config", "/" + specialChars}, Env: []string{"PATH=/" + specialChars}})
		verify := func(level string) string {
			cmd := exec.Command(analyze, "--user", "--man=no", "verify", s.File)
			cmd.Env = []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + t.TempDir(), "SYSTEMD_LOG_LEVEL=" + level}
			output, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			return string(output)
		}
		if warnings := verify("info"); strings.Contains(warnings, unitName) {
			t.Error(warnings)
		}
		// The dump quotes words for a shell. It still has $$, which becomes $ when the service starts.
		dumped := func(word string) string {
			return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$\$`).Replace(word) + `"`
		}
		dump := verify("debug")
		for _, want := range []string{
			dumped(program) + " serve --config " + dumped("/"+specialChars) + "\n", "Environment: PATH=/" + specialChars + "\n",
			"Restart: on-failure", "TimeoutStopSec: 30s", "KillMode: process", "\tKillSignal: SIGINT", "RestartKillSignal: SIGTERM",
		} {
			if !strings.Contains(dump, want) {
				t.Errorf("no %s in:\n%s", want, dump[max(0, strings.Index(dump, "-> Unit "+unitName)):])
			}
		}
	}
}

func TestPropertyListEscapesSpecialCharacters(t *testing.T) {
	s, _ := newTestService(t, "darwin", fakeLaunchctl)
	argv := []string{"/" + specialChars + "/errand", "serve", "--config", "/" + specialChars}
	var plist struct {
		Argv []string `xml:"dict>array>string"`
		Env  []string `xml:"dict>dict>string"`
	}
	check(t, xml.Unmarshal([]byte(install(t, s, Spec{Argv: argv, Env: []string{"PATH=/a=b:" + specialChars}})), &plist))
	if !slices.Equal(plist.Argv, argv) || !slices.Equal(plist.Env, []string{"/a=b:" + specialChars}) {
		t.Errorf("got %q", plist)
	}
}

func TestSpecIsReadBackFromTheFile(t *testing.T) {
	for system, fake := range map[string]string{"linux": "", "darwin": fakeLaunchctl} {
		for _, program := range []string{"/opt/errand", "/" + specialChars} {
			s, _ := newTestService(t, system, fake)
			want := Spec{Argv: []string{program, "serve", "--config", "/$$%%" + specialChars}, Env: []string{"A=", "PATH=/$$=" + specialChars}}
			install(t, s, want)
			if got := s.Spec(); !slices.Equal(got.Argv, want.Argv) || !slices.Equal(got.Env, want.Env) {
				t.Errorf("%s: got %q, want %q", system, got, want)
			}
		}
	}
}

func TestInstallAndUninstallErrors(t *testing.T) {
	wantError := func(want string) func(bool, error) {
		return func(_ bool, err error) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
	s, calls := newTestService(t, "linux", "echo Failed to connect to bus >&2; exit 1")
	wantError("control character")(s.Install(t.Context(), Spec{Argv: []string{"/a\nExecStartPre=/b"}}))
	writeScript(t, s.File, "someone's own")
	wantError("left alone")(s.Install(t.Context(), plainSpec))
	wantError("left alone")(s.Uninstall(t.Context()))
	if asked := calls(); asked != "" {
		t.Errorf("asked %q", asked)
	}

	check(t, os.Remove(s.File))
	wantError("Failed to connect to bus\nLog in as this user")(s.Install(t.Context(), plainSpec))
	wantError("is kept")(s.Uninstall(t.Context()))
	t.Setenv("PATH", t.TempDir())
	wantError("Without systemd")(s.Install(t.Context(), plainSpec))
	_, err := New("windows")
	wantError("windows has neither")(false, err)
}

func TestStablePath(t *testing.T) {
	for _, made := range []string{"/tmp/go-build2817/b001/exe/errand", "/home/a/.cache/go-build/3f/" + strings.Repeat("3f", 32) + "-d/errand"} {
		if _, err := stablePath(made, made); err == nil || !strings.Contains(err.Error(), "go install") {
			t.Errorf("%s: %v", made, err)
		}
	}
	dir := t.TempDir()
	actual, link := writeScript(t, filepath.Join(dir, "go-build", "1.0", "errand"), ""), filepath.Join(dir, "errand")
	check(t, os.Symlink(actual, link))
	t.Setenv("PATH", dir)
	for calledAs, want := range map[string]string{"errand": link, "gone": actual, writeScript(t, filepath.Join(dir, "other"), ""): actual} {
		if got, err := stablePath(actual, calledAs); got != want || err != nil {
			t.Errorf("called as %s: %s, %v", calledAs, got, err)
		}
	}
}

func TestInstallKeepsOtherFiles(t *testing.T) {
	s, _ := newTestService(t, "linux", "")
	other := writeScript(t, s.File+".new", "")
	install(t, s, plainSpec)
	if _, err := os.Stat(other); err != nil {
		t.Error(err)
	}
}
