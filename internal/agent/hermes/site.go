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
type site struct {
	// selected is the profile to use, and root is the default profile. They may be the same.
	own, root *profile
}

func readSite(s Settings) (*site, error) {
	h, err := findHome(s)
	if err != nil {
		return nil, err
	}
	own, err := readProfile(h)
	if err != nil || !h.named() {
		return &site{own, own}, err
	}
	root, err := readProfile(h.ofDefault())
	return &site{own, root}, err
}

// listener returns the profile whose gateway serves the selected profile, whether or not it is running.
func (s *site) listener() *profile {
	if !s.own.standalone && (s.root.multiplex || len(s.root.state().Served) > 0) {
		return s.root
	}
	return s.own
}

// baseURLs returns the addresses at which the profile may answer, the most likely first.
func (s *site) bases(port int) []string {
	own := "http://" + s.own.address(port)
	if !s.own.named() {
		return []string{own}
	}
	shared := "http://" + s.root.address(port) + "/p/" + s.own.profile
	switch {
	case s.listener() == s.root:
		return []string{shared, own}
	case s.own.model != "" && s.own.model == s.root.model:
		// A gateway without multiplexing answers under /p as itself, and the equal model names would hide
		// that.
		return []string{own}
	}
	return []string{own, shared}
}

// isProfile reports whether a gateway that lists this model is the selected profile.
func (s *site) isProfile(model string) bool {
	if s.own.named() || model == s.own.model {
		return model == s.own.profile || model == s.own.model
	}
	// The default profile may get a model name from its service's environment, but never another profile's
	// name.
	return !isProfileName(model) || model == defaultProfile || !isFolder(home{s.own.root, model}.path())
}

// hasAddress reports whether a configured URL is one of the installation's addresses. A loopback address is
// not enough, because it may be a tunnel.
func (s *site) owns(address string, port int) bool {
	u, err := url.Parse(address)
	if err != nil || u.User != nil || u.RawQuery != "" {
		return false
	}
	if u.Hostname() == "localhost" {
		u.Host = net.JoinHostPort(defaultHost, u.Port())
	}
	return slices.Contains(s.bases(port), strings.TrimSuffix(strings.TrimRight(u.String(), "/"), "/v1"))
}

func (s *site) key(settings Settings) string { return cmp.Or(string(settings.Key), s.own.key) }

func (s *site) secrets(settings Settings) *redact.Redactor {
	return redact.New(slices.Concat(s.own.secrets, s.root.secrets, []string{s.key(settings)})...)
}
