package hermes

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"errand/internal/text/redact"
)

// A site is a Hermes on this machine, as its files describe it at one moment.
type site struct {
	// own is the profile to talk to, and root the default one. They may be the same.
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

// listener returns the profile whose gateway serves own, or would if it were running.
func (s *site) listener() *profile {
	if !s.own.standalone && (s.root.multiplex || len(s.root.state().Served) > 0) {
		return s.root
	}
	return s.own
}

// bases returns the addresses at which the profile may answer, the likeliest first.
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
		// A gateway that does not multiplex answers there as itself, and nothing would tell them apart.
		return []string{own}
	}
	return []string{own, shared}
}

// isProfile reports whether a gateway that advertises this model speaks for the profile.
func (s *site) isProfile(model string) bool {
	if s.own.named() || model == s.own.model {
		return model == s.own.profile || model == s.own.model
	}
	// The default profile may have a name from its service's environment, but not another profile's.
	return !isProfileName(model) || model == defaultProfile || !isFolder(home{s.own.root, model}.path())
}

// owns reports whether a configured URL is just one of the site's own addresses. Being on loopback
// is not enough: that may be a tunnel.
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
