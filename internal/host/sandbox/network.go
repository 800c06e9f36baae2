package sandbox

import (
	"encoding/json"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"errand/internal/config"
	"errand/internal/host/httpproxy"
	"errand/internal/host/sandbox/proxy"
)

// proxyPort is the proxy's usual port in a private network. It is outside the range of ports that the
// system hands out, and development servers do not use it.
const proxyPort = 19128

func (p *Policy) hasPrivateNetwork() bool {
	return len(p.settings.Network) > 0 && p.settings.Network[0] != config.NetworkAll
}

// hosts returns the hosts that the settings allow in a private network.
func (p *Policy) hosts() []string {
	if p.settings.Network[0] == config.NetworkNone {
		return nil
	}
	return p.settings.Network
}

// A network describes the ways out of a child's private network.
type network struct {
	setting string
	// allowed holds the hosts of the settings, and the address of Errand's tools.
	allowed []string
	// forwards holds the address on this machine for each loopback port that the child can use directly.
	// Most programs do not send loopback traffic to a proxy.
	forwards map[int]string
	// anyLocalPort means that a loopback host is allowed without a port, which works only through the proxy.
	anyLocalPort bool
}

func newNetwork(p *Policy) *network {
	n := &network{setting: p.key, allowed: slices.Clone(p.hosts()), forwards: map[int]string{}}
	if tools, err := url.Parse(p.state.ToolsURL); err == nil && tools.Host != "" && strings.HasPrefix(p.owner, "agent-") {
		n.allowed = append(n.allowed, httpproxy.HostPort(tools))
	}
	for _, address := range n.allowed {
		u := url.URL{Host: address}
		if ip, err := netip.ParseAddr(u.Hostname()); u.Hostname() != "localhost" && (err != nil || !ip.IsLoopback()) {
			continue
		}
		if port, err := strconv.Atoi(u.Port()); err == nil {
			n.forwards[port] = address
		} else {
			n.anyLocalPort = true
		}
	}
	return n
}

// setEnv points a child's programs to the proxy.
func (n *network) setEnv(env environment, port int) {
	direct := "localhost,127.0.0.1,::1"
	if n.anyLocalPort {
		direct = ""
	}
	address := "http://127.0.0.1:" + strconv.Itoa(port)
	for name, value := range map[string]string{"HTTP_PROXY": address, "HTTPS_PROXY": address, "ALL_PROXY": address, "NO_PROXY": direct} {
		env[name], env[strings.ToLower(name)] = value, value
	}
	env["NODE_USE_ENV_PROXY"] = "1"
}

// ports returns the proxy's port, and then the ports that are forwarded.
func (n *network) ports(proxyPort int) []int {
	return append([]int{proxyPort}, slices.Sorted(maps.Keys(n.forwards))...)
}

// proxyConfig returns the config of a proxy that has a listener for each of ports.
func (n *network) proxyConfig() json.RawMessage {
	config := proxy.Config{Allowed: n.allowed, Setting: n.setting}
	for _, port := range slices.Sorted(maps.Keys(n.forwards)) {
		config.Forwards = append(config.Forwards, n.forwards[port])
	}
	encoded, _ := json.Marshal(config) // a Config always encodes
	return encoded
}
