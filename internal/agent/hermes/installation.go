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
func (inst *installation) listener() *profile {
	if !inst.selected.standalone && (inst.root.multiplex || len(inst.root.state().Served) > 0) {
		return inst.root
	}
	return inst.selected
}

// baseURLs returns the addresses at which the profile may answer, the most likely first.
func (inst *installation) baseURLs(port int) []string {
	own := "http://" + inst.selected.address(port)
	if !inst.selected.isNamed() {
		return []string{own}
	}
	shared := "http://" + inst.root.address(port) + "/p/" + inst.selected.profile
	switch {
	case inst.listener() == inst.root:
		return []string{shared, own}
	case inst.selected.model != "" && inst.selected.model == inst.root.model:
		// A gateway without multiplexing answers under /p as itself. Equal model names would hide that.
		return []string{own}
	}
	return []string{own, shared}
}

// isProfile reports whether a gateway that lists this model is the selected profile.
func (inst *installation) isProfile(model string) bool {
	if inst.selected.isNamed() || model == inst.selected.model {
		return model == inst.selected.profile || model == inst.selected.model
	}
	// The default profile's service may set any model name, but never another profile's name.
	return !isProfileName(model) || model == defaultProfile || !isFolder(home{inst.selected.root, model}.path())
}

// hasAddress reports whether a configured URL is one of the installation's addresses. A loopback address is
// not enough, because it may be a tunnel.
func (inst *installation) hasAddress(address string, port int) bool {
	u, err := url.Parse(address)
	if err != nil || u.User != nil || u.RawQuery != "" {
		return false
	}
	if u.Hostname() == "localhost" {
		u.Host = net.JoinHostPort(defaultHost, u.Port())
	}
	return slices.Contains(inst.baseURLs(port), strings.TrimSuffix(strings.TrimRight(u.String(), "/"), "/v1"))
}

func (inst *installation) key(settings Settings) string {
	return cmp.Or(string(settings.Key), inst.selected.key)
}

func (inst *installation) secrets(settings Settings) *redact.Redactor {
	return redact.New(slices.Concat(inst.selected.secrets, inst.root.secrets, []string{inst.key(settings)})...)
}
