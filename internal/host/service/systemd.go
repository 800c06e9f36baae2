package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const unitName = serviceName + ".service"

// unitFormat is the systemd unit. With KillMode=process, systemd signals only Errand, so keepers survive a crash
// and a restart. A restart sends SIGTERM, at which Errand leaves its children with their keepers. A stop sends
// SIGINT, at which it ends them. If Errand is down at a stop, the keepers end them after the handover time.
//
// With OOMPolicy=continue, Errand survives if an agent runs out of memory. Standard output is not logged,
// because it may hold a sign-in link.
const unitFormat = `# %s
# Keep your own settings in a drop-in: systemctl --user edit errand

[Unit]
Description=Errand
StartLimitIntervalSec=0

[Service]
ExecStart=%s
%sRestart=on-failure
RestartSec=%.0f
TimeoutStopSec=%.0f
KillMode=process
KillSignal=SIGINT
RestartKillSignal=SIGTERM
OOMPolicy=continue
StandardOutput=null
StandardError=journal
SyslogIdentifier=errand

[Install]
WantedBy=default.target
`

type systemd struct{}

func systemdService(home string) *Service {
	config := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(config) {
		config = filepath.Join(home, ".config")
	}
	return &Service{
		File: filepath.Join(config, "systemd", "user", unitName), manager: systemd{},
		Hints: []string{
			"Its log: journalctl --user -u " + serviceName,
			"It runs while you are logged in. To have it start at boot and stay after you log out: loginctl enable-linger",
		},
	}
}

// throughShell starts the command that follows it.
var throughShell = []string{"/bin/sh", "-c", `exec "$0" "$@"`}

func (systemd) render(spec Spec) string {
	argv := spec.Argv
	// systemd rejects these characters in a program's path, even when they are escaped.
	if strings.ContainsAny(argv[0], `"'\$`) {
		argv = slices.Concat(throughShell, argv)
	}
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = unitQuote(strings.ReplaceAll(word, "$", "$$"))
	}
	var env strings.Builder
	for _, entry := range spec.Env {
		fmt.Fprintf(&env, "Environment=%s\n", unitQuote(entry))
	}
	return fmt.Sprintf(unitFormat, marker, strings.Join(words, " "), &env, restartDelay.Seconds(), stopTimeout.Seconds())
}

func unitQuote(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(word) + `"`
}

// quotedWord matches a result of unitQuote.
var quotedWord = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"`)

func (systemd) parse(content string) (spec Spec) {
	unquote := strings.NewReplacer(`\\`, `\`, `\"`, `"`, "%%", "%").Replace
	for line := range strings.Lines(content) {
		key, value, _ := strings.Cut(line, "=")
		for _, match := range quotedWord.FindAllStringSubmatch(value, -1) {
			switch word := unquote(match[1]); key {
			case "ExecStart":
				spec.Argv = append(spec.Argv, strings.ReplaceAll(word, "$$", "$"))
			case "Environment":
				spec.Env = append(spec.Env, word)
			}
		}
	}
	if len(spec.Argv) > len(throughShell) && slices.Equal(spec.Argv[:len(throughShell)], throughShell) {
		spec.Argv = spec.Argv[len(throughShell):]
	}
	return spec
}

func (systemd) start(ctx context.Context, _ string) error {
	for _, args := range [][]string{{"daemon-reload"}, {"enable", unitName}, {"restart", unitName}} {
		if err := systemctl(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (systemd) stop(ctx context.Context) error { return systemctl(ctx, "disable", "--now", unitName) }

func (systemd) reload(ctx context.Context) error { return systemctl(ctx, "daemon-reload") }

func systemctl(ctx context.Context, args ...string) error {
	err := runCommand(ctx, append([]string{"systemctl", "--user"}, args...)...)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%w\nWithout systemd, have your own supervisor run `errand serve --config FILE`", err)
	case err != nil && strings.Contains(err.Error(), "Failed to connect"):
		return fmt.Errorf("%w\nLog in as this user directly, not through su or sudo, and try again", err)
	}
	return err
}
