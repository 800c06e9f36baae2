package hermes

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	defaultProfile = "default"
	// maxFileSize is the size limit for reading one of Hermes's files.
	maxFileSize = 4 << 20
)

// A home is the folder of one profile.
type home struct{ root, profile string }

// findHome selects a profile as Hermes does: the configured profile, else the profile that HERMES_HOME points
// to, else the active profile.
func findHome(s Settings) (home, error) {
	root, err := rootFolder(cmp.Or(s.Home, getenv("HERMES_HOME")))
	if err != nil {
		return home{}, fmt.Errorf("find Hermes's home: %w; set this agent's home", err)
	}
	h := home{root, s.Profile}
	if parent := filepath.Dir(root); filepath.Base(parent) == "profiles" {
		h = home{filepath.Dir(parent), cmp.Or(s.Profile, filepath.Base(root))}
	}
	h.profile = cmp.Or(h.profile, h.activeProfile())
	switch {
	case !isFolder(h.root):
		return h, fmt.Errorf("find Hermes's home: there is no folder %s; install Hermes and run hermes setup, or set this agent's home or url", h.root)
	case !isProfileName(h.profile):
		return h, fmt.Errorf("find Hermes's profile: %.80q is not a profile's name; choose one with hermes profile use, or set this agent's profile", h.profile)
	case !isFolder(h.path()):
		return h, fmt.Errorf("find Hermes's profile: there is no folder %s; run hermes profile create %s, or correct this agent's profile", h.path(), h.profile)
	}
	return h, nil
}

func rootFolder(given string) (string, error) {
	if given != "" && !strings.HasPrefix(given, "~/") {
		return filepath.Abs(given)
	}
	if native := filepath.Join(os.Getenv("LOCALAPPDATA"), "hermes"); given == "" && runtime.GOOS == "windows" && isFolder(native) {
		return native, nil
	}
	user, err := os.UserHomeDir()
	return filepath.Join(user, cmp.Or(strings.TrimPrefix(given, "~/"), ".hermes")), err
}

func (h home) activeProfile() string {
	name, _ := readFile(filepath.Join(h.root, "active_profile")) // Without this file, the default profile is active.
	return cmp.Or(strings.TrimSpace(string(name)), defaultProfile)
}

func (h home) isNamed() bool { return h.profile != defaultProfile }

func (h home) defaultHome() home { return home{h.root, defaultProfile} }

func (h home) path(elements ...string) string {
	if h.isNamed() {
		return filepath.Join(h.root, "profiles", h.profile, filepath.Join(elements...))
	}
	return filepath.Join(h.root, filepath.Join(elements...))
}

// commandLine returns a hermes command for this profile, for the user to type.
func (h home) commandLine(arguments string) string {
	if h.isNamed() || h.activeProfile() != defaultProfile {
		return "hermes -p " + h.profile + " " + arguments
	}
	return "hermes " + arguments
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// readFile reads one of Hermes's files. A missing file reads as empty.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, maxFileSize>>20)
	}
	return data, err
}
