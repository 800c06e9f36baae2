package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Browser holds the settings of the fetch and browser tools. The zero value means the defaults.
type Browser struct {
	// Allow lists blocked addresses that the tools may reach anyway. See ParseAllowedAddress for the format.
	Allow []string `yaml:"allow"`
	// Command starts Chromium. If it is empty, Errand searches the usual install locations.
	Command Command `yaml:"command"`
	// Max is nil for the default. Use Limit to read it.
	Max *int `yaml:"max"`
}

// Limit returns the maximum number of browsers that may run at once.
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
		if _, err := ParseAllowedAddress(entry); err != nil { // The entry may contain a password, so the message omits it.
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

// An AllowedAddress is one item of Browser.Allow. It is either a Host and a Port, or a Range with all ports.
type AllowedAddress struct {
	// Host is a lower-case name with no trailing dot, or an IP address in canonical form.
	Host  string
	Port  uint16
	Range netip.Prefix
}

// ParseAllowedAddress parses HOST:PORT, or a range of addresses such as 10.1.0.0/16.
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
