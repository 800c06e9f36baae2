package service

import (
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// plistFormat is the launchd property list. It logs no standard output, which may hold a sign-in link.
//
// When a job ends, launchd kills only its process group, and each keeper has a group of its own. launchd sends
// SIGTERM both to restart and to stop a job, so only `errand stop` and an uninstall end the children at once.
const plistFormat = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- %s -->
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>EnvironmentVariables</key>
	<dict>
%s	</dict>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>%.0f</integer>
	<key>ExitTimeOut</key><integer>%.0f</integer>
	<key>StandardErrorPath</key><string>%s</string>
</dict>
</plist>
`

// unloadPollInterval is how often stop asks launchd whether the service is unloaded.
const unloadPollInterval = 100 * time.Millisecond

type launchd struct{ domain, log string }

func launchdService(home string) *Service {
	l := launchd{fmt.Sprintf("gui/%d", os.Getuid()), filepath.Join(home, "Library", "Logs", serviceName+".log")}
	return &Service{
		File: filepath.Join(home, "Library", "LaunchAgents", serviceName+".plist"), manager: l,
		Hints: []string{"Its log: " + l.log, "It runs while you are logged in to the desktop."},
	}
}

func (l launchd) target() string { return l.domain + "/" + serviceName }

func (l launchd) render(spec Spec) string {
	var argv, env strings.Builder
	for _, word := range spec.Argv {
		fmt.Fprintf(&argv, "\t\t<string>%s</string>\n", xmlText(word))
	}
	for _, entry := range spec.Env {
		variable, value, _ := strings.Cut(entry, "=")
		fmt.Fprintf(&env, "\t\t<key>%s</key><string>%s</string>\n", xmlText(variable), xmlText(value))
	}
	return fmt.Sprintf(plistFormat, marker, serviceName, &argv, &env, restartDelay.Seconds(), stopTimeout.Seconds(), xmlText(l.log))
}

func (launchd) parse(content string) Spec {
	var plist struct {
		Argv []string `xml:"dict>array>string"`
		// The first dictionary holds the environment, and no other holds strings.
		Names  []string `xml:"dict>dict>key"`
		Values []string `xml:"dict>dict>string"`
	}
	_ = xml.Unmarshal([]byte(content), &plist) // A damaged file gives an incomplete Spec.
	spec := Spec{Argv: plist.Argv}
	for i := range min(len(plist.Names), len(plist.Values)) {
		spec.Env = append(spec.Env, plist.Names[i]+"="+plist.Values[i])
	}
	return spec
}

func xmlText(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // Writing to a Builder cannot fail.
	return escaped.String()
}

func (l launchd) start(ctx context.Context, file string) error {
	if err := os.MkdirAll(filepath.Dir(l.log), 0o700); err != nil {
		return err
	}
	if err := l.stop(ctx); err != nil {
		return err
	}
	err := runCommand(ctx, "launchctl", "enable", l.target())
	if err == nil {
		err = runCommand(ctx, "launchctl", "bootstrap", l.domain, file)
	}
	if err != nil {
		return fmt.Errorf("%w\nThis user must be logged in to the desktop; the service starts at the next such login", err)
	}
	return nil
}

// stop waits until the service is unloaded. bootout returns earlier, when bootstrap would still fail.
func (l launchd) stop(ctx context.Context) error {
	loaded := func() bool { return runCommand(ctx, "launchctl", "print", l.target()) == nil }
	if !loaded() {
		return ctx.Err()
	}
	bootoutErr := runCommand(ctx, "launchctl", "bootout", l.target()) // An error may only mean that unloading is in progress.
	for deadline := time.Now().Add(stopTimeout + restartDelay); loaded(); time.Sleep(unloadPollInterval) {
		if time.Now().Before(deadline) {
			continue
		}
		if bootoutErr != nil {
			return bootoutErr
		}
		return fmt.Errorf("launchd has not unloaded the service; see `launchctl print %s`", l.target())
	}
	return ctx.Err()
}

func (launchd) reload(context.Context) error { return nil }
