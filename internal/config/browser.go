package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Browser is the settings of fetch and the browser tools. Its zero value has the defaults.
type Browser struct {
	// Allow lists what is reachable although the guard would refuse it, as ParseAllowedAddress reads it.
	Allow []string `yaml:"allow"`
	// Command is Chromium. Without it the usual places are searched.
	Command Command `yaml:"command"`
	// Max is read through Limit.
	Max *int `yaml:"max"`
}

// Limit is how many browsers may be alive at once.
func (b *Browser) Limit() int {
	if b.Max == nil {
		return 4
	}
	return *b.Max
}

// Check implements Checker.
func (b *Browser) Check(report func(key, problem string)) {
	var problems []string
	for i, entry := range b.Allow {
		if _, err := ParseAllowedAddress(entry); err != nil { // It may be a URL with a password, so it is not repeated.
			problems = append(problems, fmt.Sprintf("item %d %v", i+1, err))
		}
	}
	if len(problems) > 0 {
		report("allow", strings.Join(problems, "; "))
	}
	if b.Limit() < 1 {
		report("max", "max must be at least 1")
	}
}

// AllowedAddress is one item of Browser.Allow: a Host and Port, or else a Range with every port.
type AllowedAddress struct {
	// Host is a name in lower case with no final dot, or an address in its usual form.
	Host  string
	Port  uint16
	Range netip.Prefix
}

// ParseAllowedAddress reads HOST:PORT, or a range of addresses such as 10.1.0.0/16.
func ParseAllowedAddress(entry string) (AllowedAddress, error) {
	entry = strings.TrimSpace(entry)
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		return AllowedAddress{Range: prefix}, nil
	}
	host, digits, err := net.SplitHostPort(entry)
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if err != nil || host == "" || !validHost(host) || strings.Contains(entry, "/") {
		return AllowedAddress{}, errors.New(`must be HOST:PORT with no scheme, path or *, as in wiki.internal:443 or "[::1]:3000", or a range, as in 10.1.0.0/16`)
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 {
		return AllowedAddress{}, errors.New("needs a port from 1 to 65535")
	}
	if address, err := netip.ParseAddr(host); err == nil {
		host = address.Unmap().String()
	}
	return AllowedAddress{Host: host, Port: uint16(port)}, nil
}
