package config

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// ListenAddress validates an address to listen on and returns it as HOST:PORT. An address with no host, such as
// "8700" or ":8700", means loopback, so the server is never exposed by accident.
func ListenAddress(raw string) (string, error) {
	raw = strings.TrimSpace(raw)
	if strings.Trim(raw, "0123456789") == "" {
		raw = ":" + raw
	}
	host, port, err := net.SplitHostPort(raw)
	if err != nil || !validHost(host) {
		return "", errors.New("the address must be PORT or HOST:PORT, as in 127.0.0.1:8700, or 0.0.0.0:8700 for every network")
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", errors.New("the port must be a number from 0 to 65535")
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// validHost reports whether host is empty, an IP address or a host name. It rejects names such as "0", which some
// resolvers treat as every interface.
func validHost(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil || host == "" {
		return true
	}
	const digits = "0123456789."
	return strings.Trim(host, digits) != "" && strings.Trim(strings.ToLower(host), digits+"abcdefghijklmnopqrstuvwxyz-_") == ""
}

// CheckURL returns a problem if raw is not an absolute URL with one of the schemes, and otherwise "". The default
// schemes are http and https. The problem never includes the URL, because the URL may contain a password.
func CheckURL(raw string, schemes ...string) (problem string) {
	if len(schemes) == 0 {
		schemes = []string{"http", "https"}
	}
	scheme, _, found := strings.Cut(raw, "://")
	if !found || !slices.Contains(schemes, strings.ToLower(scheme)) {
		return "must be a URL that starts with " + strings.Join(schemes, ":// or ") + "://"
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil || strings.Contains(raw, " "):
		return "is not a valid URL; check the host and port, and percent-encode spaces and any special characters in a password"
	case u.Hostname() == "":
		return "needs a host after ://"
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16); err != nil {
		return "has a port above 65535"
	}
	return ""
}
