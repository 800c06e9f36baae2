// Package service installs a program as the current user's service, with systemd or launchd.
//
// It does not use kardianos/service, whose systemd template (v1.3.0) targets multi-user.target; a user unit
// needs default.target.
package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"errand/internal/host/durable"
)

const (
	serviceName = "errand"
	// marker identifies a file that Install wrote.
	marker = "Written by errand service install, which replaces it."
	// stopTimeout is how long the program may take to stop before it is killed. Errand needs five seconds to
	// finish work in progress, and a few more to stop its processes and close its database.
	stopTimeout = 30 * time.Second
	// restartDelay is the wait before a restart after a failure.
	restartDelay = 5 * time.Second
)

// A Spec describes the program to run.
type Spec struct {
	// Argv[0] must be an absolute path.
	Argv []string
	// Env has the format of os.Environ.
	Env []string
}

// A Service is the user's Errand service, which may not be installed yet.
type Service struct {
	// File is the path of the unit file or property list.
	File string
	// Hints tell the user where the log is, and when the service runs.
	Hints []string

	manager manager
}

// A manager is the system's service manager.
type manager interface {
	render(Spec) string
	// parse is the reverse of render.
	parse(content string) Spec
	// start restarts the service from its file, and enables it for each login.
	start(ctx context.Context, file string) error
	// stop returns after the service has stopped.
	stop(context.Context) error
	// reload is called after the service's file has been removed.
	reload(context.Context) error
}

// New returns the service for an operating system, which is a value of runtime.GOOS.
func New(system string) (*Service, error) {
	home, err := os.UserHomeDir()
	switch {
	case system != "linux" && system != "darwin":
		return nil, fmt.Errorf("a service needs systemd or launchd, and %s has neither; have the system's own scheduler run `errand serve --config FILE` at login", system)
	case err != nil:
		return nil, fmt.Errorf("find where services are kept: %w", err)
	case system == "linux":
		return systemdService(home), nil
	}
	return launchdService(home), nil
}

// Install writes the service's file and starts the service. It reports whether it replaced an earlier file.
func (s *Service) Install(ctx context.Context, spec Spec) (replaced bool, err error) {
	for _, text := range slices.Concat(spec.Argv, spec.Env) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			shown, _, _ := strings.Cut(text, "=") // A variable's value may be a secret.
			return false, fmt.Errorf("%q has a control character or is not UTF-8, which a service's file cannot hold; change it", shown)
		}
	}
	if replaced, err = s.installed(); err != nil {
		return false, err
	}
	err = os.MkdirAll(filepath.Dir(s.File), 0o755)
	if err == nil {
		// Only the owner may read the file, because a proxy's URL may have a password.
		err = durable.WriteFile(s.File, []byte(s.manager.render(spec)), 0o600)
	}
	if err != nil {
		return false, fmt.Errorf("write the service's file: %w", err)
	}
	if err := s.manager.start(ctx, s.File); err != nil {
		return replaced, fmt.Errorf("%s is written, but the service has not started: %w", s.File, err)
	}
	return replaced, nil
}

// Uninstall stops the service and removes its file. It returns false if the service was not installed.
func (s *Service) Uninstall(ctx context.Context) (removed bool, err error) {
	if installed, err := s.installed(); !installed {
		return false, err
	}
	if err := s.manager.stop(ctx); err != nil {
		return false, fmt.Errorf("%s is kept, since the service may still be running: %w", s.File, err)
	}
	if err := os.Remove(s.File); err != nil {
		return false, err
	}
	return true, s.manager.reload(ctx)
}

// Spec returns what the installed service runs. It is empty if the service's file cannot be read.
func (s *Service) Spec() Spec {
	content, _ := os.ReadFile(s.File)
	return s.manager.parse(string(content))
}

func (s *Service) installed() (bool, error) {
	content, err := os.ReadFile(s.File)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err == nil && !bytes.Contains(content, []byte(marker)):
		return false, fmt.Errorf("%s was not written by errand service install, and is left alone; stop that service and move its file away first", s.File)
	}
	return err == nil, err
}

// runCommand runs a command of the service manager. An error includes the command's output.
func runCommand(ctx context.Context, argv ...string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*stopTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput()
	if err == nil {
		return nil
	}
	if output = bytes.TrimSpace(output); len(output) > 0 {
		err = fmt.Errorf("%w: %s", err, output)
	}
	return fmt.Errorf("%s: %w", strings.Join(argv, " "), err)
}

// ProgramPath returns the absolute path of the running program. If the program was started through a symbolic
// link, it returns the link, because package managers keep links stable across upgrades.
func ProgramPath() (string, error) {
	actual, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find this program's file: %w", err)
	}
	return stablePath(actual, os.Args[0])
}

func stablePath(actual, calledAs string) (string, error) {
	// `go run` starts a binary from a temporary folder the first time, and from the build cache after that.
	if regexp.MustCompile(`/go-build\d+/b\d+/exe/[^/]+$|/[0-9a-f]{64}-d/[^/]+$`).MatchString(filepath.ToSlash(actual)) {
		return "", errors.New("this binary was made by `go run`, and will be deleted; run `go install .` in the checkout, then `errand service install` with the binary that it installs")
	}
	if called, err := exec.LookPath(calledAs); err == nil && sameFile(called, actual) {
		return filepath.Abs(called)
	}
	return actual, nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
