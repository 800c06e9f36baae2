package hermes

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"errand/internal/text/redact"
)

// An installation is a snapshot of the settings of a Hermes on this machine.
type installation struct {
	// selected is the profile to use, and root is the default profile. They may be the same.
	selected, root *profile
}

func readInstallation(s Settings) (*installation, error) {
	h, err := findHome(s)
	if err != nil {
		return nil, err
	}
	own, err := readProfile(h)
	if err != nil || !h.isNamed() {
		return &installation{own, own}, err
	}
	root, err := readProfile(h.defaultHome())
	return &installation{own, root}, err
}

// listener returns the profile whose gateway serves the selected profile, whether or not it is running.
func (s *installation) listener() *profile {
	if !s.selected.standalone && (s.root.multiplex || len(s.root.state().Served) > 0) {
		return s.root
	}
	return s.selected
}

// baseURLs returns the addresses at which the profile may answer, the most likely first.
func (s *installation) baseURLs(port int) []string {
	own := "http://" + s.selected.address(port)
	if !s.selected.isNamed() {
		return []string{own}
	}
	shared := "http://" + s.root.address(port) + "/p/" + s.selected.profile
	switch {
	case s.listener() == s.root:
		return []string{shared, own}
	case s.selected.model != "" && s.selected.model == s.root.model:
		// A gateway without multiplexing answers under /p as itself, and the equal model names would hide
		// that.
		return []string{own}
	}
	return []string{own, shared}
}

// isProfile reports whether a gateway that lists this model is the selected profile.
func (s *installation) isProfile(model string) bool {
	if s.selected.isNamed() || model == s.selected.model {
		return model == s.selected.profile || model == s.selected.model
	}
	// The default profile may get a model name from its service's environment, but never another profile's
	// name.
	return !isProfileName(model) || model == defaultProfile || !isFolder(home{s.selected.root, model}.path())
}

// hasAddress reports whether a configured URL is one of the installation's addresses. A loopback address is
// not enough, because it may be a tunnel.
func (s *installation) hasAddress(address string, port int) bool {
	u, err := url.Parse(address)
	if err != nil || u.User != nil || u.RawQuery != "" {
		return false
	}
	if u.Hostname() == "localhost" {
		u.Host = net.JoinHostPort(defaultHost, u.Port())
	}
	return slices.Contains(s.baseURLs(port), strings.TrimSuffix(strings.TrimRight(u.String(), "/"), "/v1"))
}

func (s *installation) key(settings Settings) string {
	return cmp.Or(string(settings.Key), s.selected.key)
}

func (s *installation) secrets(settings Settings) *redact.Redactor {
	return redact.New(slices.Concat(s.selected.secrets, s.root.secrets, []string{s.key(settings)})...)
}
