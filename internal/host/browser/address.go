package browser

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"
)

// maxURL is the size limit of a URL, in bytes.
const maxURL = 16 << 10

// parseURL parses a URL as a person or an agent types it. The scheme defaults to https.
func parseURL(raw string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	if len(raw) > maxURL {
		return nil, fmt.Errorf("the URL is longer than %d KiB", maxURL>>10)
	}
	start := raw[:strings.IndexAny(raw+"/", "/?#")]
	_, port, hasColon := strings.Cut(start, ":")
	if _, err := strconv.Atoi(port); start != "" && (!hasColon || err == nil || start[0] == '[') {
		raw = "https://" + raw
	}
	u, err := url.Parse(raw)
	if err == nil && u.Scheme != "" {
		if err := checkScheme(u.Scheme); err != nil {
			return nil, err
		}
	}
	if err != nil || u.Scheme == "" || u.Hostname() == "" {
		return nil, errors.New("that is not a valid URL; give one such as https://example.com/page")
	}
	u.RawQuery = escapeQuery(u.RawQuery)
	return u, nil
}

// escapeQuery escapes spaces, control characters and non-ASCII bytes, as browsers do and net/http does not.
func escapeQuery(query string) string {
	var escaped strings.Builder
	for _, c := range []byte(query) {
		if c <= ' ' || c > '~' {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func checkScheme(scheme string) error {
	if scheme == "http" || scheme == "https" {
		return nil
	}
	return fmt.Errorf("%w: the scheme is %.30q, and only http and https are allowed", ErrBlocked, scheme)
}

// parseIP parses a host that is an IP address, in any form that a browser accepts. An IPv4 address can have
// fewer than four parts, in decimal, octal or hexadecimal.
func parseIP(host string) (netip.Addr, bool) {
	if address, err := netip.ParseAddr(host); err == nil {
		return address, true
	}
	parts := strings.Split(host, ".")
	if len(parts) > 4 {
		return netip.Addr{}, false
	}
	var value uint64
	for i, part := range parts {
		bits, base := 8, 10
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		if digits, ok := strings.CutPrefix(part, "0x"); ok {
			part, base = "0"+digits, 16
		} else if strings.HasPrefix(part, "0") {
			base = 8
		}
		n, err := strconv.ParseUint(part, base, bits)
		if err != nil {
			return netip.Addr{}, false
		}
		value = value<<bits | n
	}
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(value)))), true
}

type addressRange struct {
	netip.Prefix
	kind string
}

// addressRanges follows IANA's registries of special-purpose addresses. The first matching range applies.
var addressRanges = sync.OnceValue(func() (all []addressRange) {
	for _, group := range []struct{ kind, prefixes string }{
		{"a cloud's metadata address", "169.254.169.254/32 100.100.100.200/32 168.63.129.16/32 192.0.0.192/32 fd00:ec2::254/128"},
		{"a loopback address", "127.0.0.0/8 ::1/128"},
		{"an address of this machine", "0.0.0.0/8 ::/128"},
		{"a private address", "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7 fec0::/10"},
		{"a link-local address", "169.254.0.0/16 fe80::/10"},
		{"a multicast address", "224.0.0.0/4 ff00::/8"},
		{"a reserved address", "192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4"},
		{"a reserved address", "2001::/23 2001:db8::/32 3fff::/20"},
		{"", "0.0.0.0/0 2000::/3"},
	} {
		for prefix := range strings.FieldsSeq(group.prefixes) {
			all = append(all, addressRange{netip.MustParsePrefix(prefix), group.kind})
		}
	}
	return all
})

// classify describes a non-public address, and returns "" for a public address. An IPv6 address that embeds
// an IPv4 address is classified by the IPv4 address.
func classify(address netip.Addr) string {
	address = address.Unmap().WithZone("")
	switch bytes := address.As16(); {
	case [12]byte(bytes[:12]) == [12]byte{0, 0x64, 0xff, 0x9b}: // NAT64
		address = netip.AddrFrom4([4]byte(bytes[12:]))
	case bytes[0] == 0x20 && bytes[1] == 0x02: // 6to4
		address = netip.AddrFrom4([4]byte(bytes[2:6]))
	}
	for _, r := range addressRanges() {
		if r.Contains(address) {
			return r.kind
		}
	}
	return "a reserved address"
}

// machineAddresses lists the addresses of this machine's interfaces.
func machineAddresses() (all []netip.Addr) {
	found, _ := net.InterfaceAddrs() // If the system forbids this call, addressRanges still applies.
	for _, a := range found {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			all = append(all, prefix.Addr())
		}
	}
	return all
}
