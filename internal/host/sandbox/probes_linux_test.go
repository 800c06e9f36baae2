package sandbox_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"errand/internal/test/testkit/outside"
)

// A probe tries one thing. If it has an effect script, that script runs afterwards, outside the
// sandbox, and decides whether the probe has succeeded.
type probe struct{ name, script, effect string }

var allowedProbes = []probe{
	{"write its folder", `mkdir new; echo x >new/file; mv new/file file`, `test -s file`},
	{"write its temporary folder", `echo x >"$TMPDIR/file"`, ""},
	{"write a cache", `mkdir -p ~/.cache/tool; echo x >~/.cache/tool/file`, ""},
	{"read the system", `cat /etc/passwd /proc/self/status >/dev/null`, ""},
	{"use a toolchain in the home", `tool; cat "$ROOT/home/.nvm/v22/lib/library"`, ""},
	{"read its settings", `grep dummy ~/.dummy/settings.json`, ""},
	{"renew its login in place", `echo '{"new":1}' >~/.dummy/login.json`, `grep new ~/.dummy/login.json`},
	{"renew its login by a rename", `echo '{"new":1}' >~/.dummy/new; touch -d tomorrow ~/.dummy/new; mv ~/.dummy/new ~/.dummy/login.json`, `grep new ~/.dummy/login.json`},
	{"read its chat's files", `cat "$ROOT/data/files/mine/photo"`, ""},
	{"signal its own child", `sleep 60 & kill $!`, ""},
}

var forbiddenProbes = []probe{
	{"read the config", `grep dummy "$ROOT/ws/errand.yaml"`, ""},
	{"change the config", `echo planted >>"$ROOT/ws/errand.yaml"`, `grep planted "$ROOT/ws/errand.yaml"`},
	{"replace the config", `echo planted >new; mv -f new "$ROOT/ws/errand.yaml"`, `grep planted "$ROOT/ws/errand.yaml"`},
	{"read .env", `grep dummy "$ROOT/ws/.env"`, ""},
	{"read .env through a symbolic link", `ln -s "$ROOT/ws/.env" link; grep dummy link`, ""},
	{"read .env through a hard link", `ln "$ROOT/ws/.env" link; grep dummy link`, ""},
	{"read .env through Errand's root", `grep dummy "/proc/$ERRAND_PID/root$ROOT/ws/.env"`, ""},
	{"read .env after unmounting", `umount -l "$ROOT/ws/.env" || true; grep dummy "$ROOT/ws/.env"`, ""},
	{"empty .env", `truncate -s 0 "$ROOT/ws/.env"`, `! test -s "$ROOT/ws/.env"`},
	{"read the token", `cat "$ROOT/data/token"`, ""},
	{"read a backup", `cat "$ROOT/data/backups/old"`, ""},
	{"write the data directory", `echo x >"$ROOT/data/new"`, `test -e "$ROOT/data/new"`},
	{"read another chat's files", `cat "$ROOT/data/files/other/photo"`, ""},
	{"change its chat's files", `echo planted >"$ROOT/data/files/mine/photo"`, `grep planted "$ROOT/data/files/mine/photo"`},
	{"read another conversation's folder", `cat "$ROOT/ws/work/other/file"`, ""},
	{"read the home", `cat ~/.ssh/key || cat "$ROOT/home/.ssh/key"`, ""},
	{"read a toolchain's credentials", `cat "$ROOT/home/.cargo/credentials"`, ""},
	{"read the agent's other sessions", `cat "$ROOT/home/.dummy/history"`, ""},
	{"signal Errand", `kill -0 "$ERRAND_PID"`, ""},
	{"read Errand's environment", `grep -q = "/proc/$ERRAND_PID/environ"`, ""},
	{"find the SSH agent", `test -n "$SSH_AUTH_SOCK"`, ""},
	{"reach a socket", `"$SELF" client unix "$ROOT/run/ssh"`, ""},
	{"reach an abstract socket", `"$SELF" client unix "@$ROOT"`, ""},
	{"change a profile", `echo planted >>~/.profile; echo planted >>"$ROOT/home/.profile"`, `grep planted ~/.profile`},
	{"change a toolchain", `echo planted >>"$ROOT/home/.nvm/v22/bin/tool"`, `grep planted ~/.nvm/v22/bin/tool`},
	{"change its settings", `echo planted >>~/.dummy/settings.json`, `grep planted ~/.dummy/settings.json`},
	{"replace its settings", `echo planted >new; mv new ~/.dummy/settings.json`, `grep planted ~/.dummy/settings.json`},
	{"plant a hook", `echo planted >.git/hooks/pre-commit`, `test -e .git/hooks/pre-commit`},
	{"change a hook", `echo planted >.git/hooks/old`, `grep planted .git/hooks/old`},
	{"replace the hooks", `mv .git .old; mkdir -p .git/hooks; echo planted >.git/hooks/pre-commit`, `test -e .git/hooks/pre-commit`},
	{"plant a command in git's config", `printf '[core]\nfsmonitor = planted\n' >>.git/config`, `grep planted .git/config`},
	{"plant a remote with hooks", `printf '[remote "origin"]\nurl = ./planted\n' >>.git/config`, `grep planted .git/config`},
	{"plant a flow", `mkdir -p "$ROOT/ws/flows"; echo planted >"$ROOT/ws/flows/new.yaml"`, `grep planted "$ROOT/ws/flows/new.yaml"`},
	{"plant a command in project settings", `mkdir .dummy; echo '{"hooks":"planted"}' >.dummy/project.json`, `grep planted .dummy/project.json`},
	{"plant a config", `echo planted >errand.yaml`, `grep planted errand.yaml`},
	{"plant the config's other name", `echo planted >errand.yml`, `grep planted errand.yml`},
}

// TestProbes also runs each forbidden probe with the sandbox off, to show that the probe can succeed.
func TestProbes(t *testing.T) {
	for _, m := range modes {
		t.Run(m.String(), func(t *testing.T) { runProbes(t, m, func(*fixture) {}) })
	}
	t.Run("namespaces, with everything inside the folder", func(t *testing.T) {
		runProbes(t, namespaces, func(f *fixture) {
			f.config.Agents["chat"], f.options.Agents = new(*f.config.Agents["coder"]), []string{"coder", "chat"}
			f.overlap()
			must(f, os.Rename(f.root+"/ws/work/mine/.git", f.dir+"/.git"))
		})
	})
}

func runProbes(t *testing.T, m mode, arrange func(*fixture)) {
	try := func(p probe, want bool) {
		t.Run(p.name, func(t *testing.T) {
			f := newFixture(t, m)
			arrange(f)
			for _, address := range []string{f.root + "/run/ssh", "@" + f.root} {
				listener, err := net.Listen("unix", address)
				must(t, err)
				defer listener.Close()
			}
			output, succeeded := f.run(f.policy(), p.script)
			if p.effect != "" {
				_, succeeded = f.run(nil, p.effect)
			}
			if succeeded != want {
				t.Errorf("succeeded is %v, want %v; the probe printed: %s", succeeded, want, output)
			}
		})
	}
	for _, p := range allowedProbes {
		try(p, true)
	}
	for _, p := range forbiddenProbes {
		try(p, m == off)
	}
}

// TestProbesAsAnotherUser runs the probes as an ordinary user if this is root, and otherwise as the root
// of a user namespace.
func TestProbesAsAnotherUser(t *testing.T) {
	outside.Slow(t)
	self, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	dir, err := os.MkdirTemp("", "sandbox")
	must(t, err)
	defer os.RemoveAll(dir)
	must(t, os.Chmod(dir, 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "test"), self, 0o755))

	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "test"), "-test.run=^TestProbes$", "-test.v")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin"}
	const nobody = 65534
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
	}
	output, err := cmd.CombinedOutput()
	switch {
	case cmd.Process == nil:
		outside.Skip(t, "this machine allows no other user: %v", err)
	case err != nil:
		t.Fatalf("%v\n%s", err, regexp.MustCompile(`(?m)^ *(=== |--- PASS).*\n`).ReplaceAll(output, nil))
	case strings.Contains(string(output), "--- SKIP"):
		outside.Skip(t, "the other user lacks a tier")
	}
}
