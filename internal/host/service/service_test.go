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
)

// specialChars has every character that is special in a unit file or a property list.
const odd = `a b "c" 'd' 100% %h $HOME ${X} \n; <&> 重启`

// fakeLaunchctl manages one job. Like the real launchctl, it unloads the job slowly: two queries after a
// bootout.
const launchctl = `job=$HOME/job; state=; [ -f "$job" ] && read -r state < "$job"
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

func script(t *testing.T, file, body string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(file), 0o755))
	check(t, os.WriteFile(file, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return file
}

// newTestService returns a service in a new home folder, with only a fake service manager on PATH. calls
// returns the arguments that the fake has received since the last call.
func scratch(t *testing.T, system, standIn string) (s *Service, calls func() string) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PATH", filepath.Join(home, "bin"))
	program := map[string]string{"linux": "systemctl", "darwin": "launchctl"}[system]
	script(t, filepath.Join(home, "bin", program), `printf '%s; ' "$*" >> "$HOME/calls"`+"\n"+standIn)
	s, err := For(system)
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

var plain = Spec{Argv: []string{"/opt/errand", "serve"}}

func TestInstallReplaceAndUninstall(t *testing.T) {
	const (
		restart = "--user daemon-reload; --user enable errand.service; --user restart errand.service; "
		load    = "enable gui/errand; bootstrap gui ~/Library/LaunchAgents/errand.plist; "
		look    = "print gui/errand; "
		unload  = look + "bootout gui/errand; " + look + look + look
	)
	for _, c := range []struct{ system, standIn, file, first, again, remove string }{
		{"linux", "", ".config/systemd/user/errand.service", restart, restart, "--user disable --now errand.service; --user daemon-reload; "},
		{"darwin", launchctl, "Library/LaunchAgents/errand.plist", look + load, unload + load, unload},
	} {
		s, calls := scratch(t, c.system, c.standIn)
		expect := func(what string, wantWas bool, wantCalls string) func(bool, error) {
			return func(was bool, err error) {
				if asked := calls(); err != nil || was != wantWas || asked != wantCalls {
					t.Errorf("%s, %s: %v, %v, and asked %q", c.system, what, was, err, asked)
				}
			}
		}
		expect("install", false, c.first)(s.Install(t.Context(), plain))
		if info, err := os.Stat(filepath.Join(os.Getenv("HOME"), c.file)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", c.file, info, err)
		}
		expect("install again", true, c.again)(s.Install(t.Context(), plain))
		expect("uninstall", true, c.remove)(s.Uninstall(t.Context()))
		expect("uninstall again", false, "")(s.Uninstall(t.Context()))
	}
}

func TestSystemdReadsTheUnitAsItIsMeant(t *testing.T) {
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil {
		t.Skip("needs systemd-analyze")
	}
	for _, folder := range []string{"a b 100% %h", odd} {
		s, _ := scratch(t, "linux", "")
		home := os.Getenv("HOME")
		program := script(t, filepath.Join(home, folder, "errand"), "")
		install(t, s, Spec{Argv: []string{program, "serve", "--config", "/" + odd}, Env: []string{"PATH=/" + odd}})
		verify := func(level string) string {
			cmd := exec.Command(analyze, "--user", "--man=no", "verify", s.File)
			cmd.Env = []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + t.TempDir(), "SYSTEMD_LOG_LEVEL=" + level}
			output, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			return string(output)
		}
		if complaints := verify("info"); strings.Contains(complaints, unit) {
			t.Error(complaints)
		}
		// The dump quotes words for a shell. It still has $$, which becomes $ when the service starts.
		dumped := func(word string) string {
			return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$\$`).Replace(word) + `"`
		}
		dump := verify("debug")
		for _, want := range []string{
			dumped(program) + " serve --config " + dumped("/"+odd) + "\n", "Environment: PATH=/" + odd + "\n",
			"Restart: on-failure", "TimeoutStopSec: 30s", "KillMode: mixed",
		} {
			if !strings.Contains(dump, want) {
				t.Errorf("no %s in:\n%s", want, dump[max(0, strings.Index(dump, "-> Unit "+unit)):])
			}
		}
	}
}

func TestThePropertyListKeepsEachText(t *testing.T) {
	s, _ := scratch(t, "darwin", launchctl)
	argv := []string{"/" + odd + "/errand", "serve", "--config", "/" + odd}
	var plist struct {
		Argv []string `xml:"dict>array>string"`
		Env  []string `xml:"dict>dict>string"`
	}
	check(t, xml.Unmarshal([]byte(install(t, s, Spec{Argv: argv, Env: []string{"PATH=/a=b:" + odd}})), &plist))
	if !slices.Equal(plist.Argv, argv) || !slices.Equal(plist.Env, []string{"/a=b:" + odd}) {
		t.Errorf("got %q", plist)
	}
}

func TestRefusals(t *testing.T) {
	refused := func(want string) func(bool, error) {
		return func(_ bool, err error) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
	s, calls := scratch(t, "linux", "echo Failed to connect to bus >&2; exit 1")
	refused("control character")(s.Install(t.Context(), Spec{Argv: []string{"/a\nExecStartPre=/b"}}))
	script(t, s.File, "someone's own")
	refused("left alone")(s.Install(t.Context(), plain))
	refused("left alone")(s.Uninstall(t.Context()))
	if asked := calls(); asked != "" {
		t.Errorf("asked %q", asked)
	}

	check(t, os.Remove(s.File))
	refused("Failed to connect to bus\nLog in as this user")(s.Install(t.Context(), plain))
	refused("is kept")(s.Uninstall(t.Context()))
	t.Setenv("PATH", t.TempDir())
	refused("Without systemd")(s.Install(t.Context(), plain))
	_, err := For("windows")
	refused("windows has neither")(false, err)
}

func TestWhichPathAServiceGets(t *testing.T) {
	for _, made := range []string{"/tmp/go-build2817/b001/exe/errand", "/home/a/.cache/go-build/3f/" + strings.Repeat("3f", 32) + "-d/errand"} {
		if _, err := lastingPath(made, made); err == nil || !strings.Contains(err.Error(), "go install") {
			t.Errorf("%s: %v", made, err)
		}
	}
	dir := t.TempDir()
	actual, link := script(t, filepath.Join(dir, "go-build", "1.0", "errand"), ""), filepath.Join(dir, "errand")
	check(t, os.Symlink(actual, link))
	t.Setenv("PATH", dir)
	for calledAs, want := range map[string]string{"errand": link, "gone": actual, script(t, filepath.Join(dir, "other"), ""): actual} {
		if got, err := lastingPath(actual, calledAs); got != want || err != nil {
			t.Errorf("called as %s: %s, %v", calledAs, got, err)
		}
	}
}

func TestInstallKeepsOtherFiles(t *testing.T) {
	s, _ := scratch(t, "linux", "")
	other := script(t, s.File+".new", "")
	install(t, s, plain)
	if _, err := os.Stat(other); err != nil {
		t.Error(err)
	}
}
