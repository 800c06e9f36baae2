package browser

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"errand/internal/config"
	"errand/internal/test/testkit/proxy"
)

// This test only checks addresses. It makes no connections.
func TestAddressRule(t *testing.T) {
	t.Parallel()
	b := New(nil, nil)
	b.Configure(config.Browser{Allow: []string{"10.0.0.5:443", "[fd00::5]:80", "10.0.0.6:8700", "172.20.0.0/16"}}, 8700)
	machine := []netip.Addr{netip.MustParseAddr("9.9.9.1")}
	for want, addresses := range map[string]string{
		"loopback":     "127.0.0.1:80 127.255.255.254:1 [::1]:80 [::ffff:127.0.0.1]:80 [64:ff9b::7f00:1]:80 [2002:7f00:1::]:80",
		"this machine": "0.0.0.0:80 0.1.2.3:80 [::]:80 9.9.9.1:5432",
		"private": "10.0.0.5:80 10.255.255.255:80 172.16.0.0:80 172.31.255.255:80 192.168.1.1:80 100.64.0.1:80 " +
			"[fc00::1]:80 [fd00::5]:81 [fec0::1]:80 [::ffff:10.0.0.1]:80",
		"link-local": "169.254.0.1:80 [fe80::1]:80 [fe80::1%eth0]:80",
		"metadata":   "169.254.169.254:80 100.100.100.200:80 168.63.129.16:80 [fd00:ec2::254]:80 [64:ff9b::a9fe:a9fe]:80",
		"multicast":  "224.0.0.251:80 [ff02::1]:80",
		"reserved":   "255.255.255.255:80 198.18.0.1:80 192.0.2.1:80 [2001::1]:80 [2001:db8::1]:80 [::7f00:1]:80 [64:ff9b:1::1]:80 [100::1]:80",
		"own port":   "127.0.0.1:8700 9.9.9.9:8700 172.20.0.1:8700",
		"": "9.9.9.9:80 172.15.255.255:80 172.32.0.0:80 100.128.0.0:80 [2620:fe::fe]:443 [64:ff9b::909:909]:80 " +
			"10.0.0.5:443 [::ffff:10.0.0.5]:443 [fd00::5]:80 10.0.0.6:8700 172.20.3.4:22",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := b.guard.rules.Load().blockReason(netip.MustParseAddrPort(address), machine); !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("%s: got %q, want %q", address, got, want)
			}
		}
	}
	if got := (&rules{ownPort: 443}).blockReason(netip.MustParseAddrPort("9.9.9.9:443"), machine); got != "" {
		t.Errorf("with Errand on 443, the rest of the web is %s", got)
	}
}

func TestParseURL(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		" example.test/a?to=http://b ":    "https://example.test/a?to=http://b",
		"example.test:8443":               "https://example.test:8443",
		"[::1]:8443/a":                    "https://[::1]:8443/a",
		"HTTP://example.test/文 件?q=中 文":   "http://example.test/%E6%96%87%20%E4%BB%B6?q=%E4%B8%AD%20%E6%96%87",
		"file:///notes.txt":               `blocked: the scheme is "file"`,
		"JavaScript:alert(1)":             `blocked: the scheme is "javascript"`,
		"data:text/html,hello":            `blocked: the scheme is "data"`,
		"view-source:http://example.test": `blocked: the scheme is "view-source"`,
		"":                                "not a valid URL",
		"/a/path":                         "not a valid URL",
		"http://":                         "not a valid URL",
		strings.Repeat("a", maxURL+1):     "longer than 16 KiB",
	} {
		if u, err := parseURL(typed); err != nil {
			contains(t, err, want)
		} else if u.String() != want {
			t.Errorf("%q: got %s, want %s", typed, u, want)
		}
	}
}

// loopbackHosts are different ways to name this machine.
var loopbackHosts = []string{
	"127.0.0.1", "127.0.0.1.", "2130706433", "0x7f000001", "0X7F.1", "0177.0.0.1", "127.1", "127.0.1", "１２７．０．０．１", "0", "0.0.0.0",
	"[::ffff:127.0.0.1]", "[::ffff:7f00:1]", "[::1]", "localhost", "LocalHost.", "app.localhost", "inside.test", "user:word@127.0.0.1",
}

func wantBlocked(t *testing.T, what string, err error, why string) {
	t.Helper()
	if !errors.Is(err, ErrBlocked) || !strings.Contains(err.Error(), "blocked: ") || !strings.Contains(err.Error(), why) {
		t.Errorf("%s: got %v, want it blocked for %q", what, err, why)
	}
}

// rebind returns a name that resolves first to the fixture's server, and then to a forbidden server on the
// same port.
func (f *fixture) rebind() (host string) {
	f.listenForbidden("127.0.0.2" + portOf(f.host))
	f.setDNS("rebind.test", "127.0.0.1", "127.0.0.2")
	return "rebind.test" + portOf(f.host)
}

func TestFetchIsGuarded(t *testing.T) {
	f := newIsolatedFixture(t)
	if f == nil {
		return
	}
	port := portOf(f.listenForbidden("127.0.0.1:0"))
	f.setDNS("inside.test", "127.0.0.1")
	for _, host := range loopbackHosts {
		for _, url := range []string{"http://" + host + port, "https://" + host + port, f.redirect("http://" + host + port)} {
			wantBlocked(t, url, errorOf(f.get(url)), "browser.allow")
		}
	}
	wantBlocked(t, "a redirect to another scheme", errorOf(f.get(f.redirect("ftp://127.0.0.1"+port))), "scheme")
	contains(t, f.allNotes(), "302 GET "+f.url("/redirect"), "blocked: inside.test"+port+" is 127.0.0.1, a loopback address")

	f.page("/page", "hello")
	rebound := "http://" + f.rebind() + "/page"
	contains(t, f.must(f.get(rebound)), "hello")
	wantBlocked(t, "a rebound name", errorOf(f.get(rebound)), "127.0.0.2")
	f.setDNS("rebind.test", "127.0.0.2 127.0.0.1")
	contains(t, f.must(f.get(rebound)), "hello")

	own, _ := strconv.Atoi(portOf(f.host)[1:])
	f.Configure(config.Browser{Allow: []string{"127.0.0.0/8"}}, own)
	wantBlocked(t, "our own port", errorOf(f.get(f.url("/page"))), "Errand's own port")
	f.Configure(config.Browser{Allow: []string{"Inside.Test" + portOf(f.host)}}, own)
	contains(t, f.must(f.get("http://inside.test."+portOf(f.host)+"/page")), "hello")
	wantBlocked(t, "the address of a listed name", errorOf(f.get(f.url("/page"))), "own port")
	wantBlocked(t, "another port of a listed name", errorOf(f.get("http://inside.test"+port)), "loopback")
}

// useProxy sends all requests through a proxy, except those to the fixture's server.
func (f *fixture) useProxy(proxyURL string) {
	f.guard.upstream = func(r *http.Request) (*url.URL, error) {
		if r.URL.Hostname() == "127.0.0.1" {
			return nil, nil
		}
		return url.Parse(proxyURL)
	}
}

func TestBehindAProxy(t *testing.T) {
	f := newIsolatedFixture(t)
	if f == nil {
		return
	}
	corporate := proxy.Start(t)
	for _, name := range []string{"checked.test", "listed.test", "inside.test", "mixed.test", "unknown.test"} {
		corporate.Serve(name, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(rw, r.Proto+" at "+r.Host) }))
	}
	f.useProxy(corporate.URL)
	f.guard.dialTransport.TLSClientConfig = corporate.Client().Transport.(*http.Transport).TLSClientConfig
	f.allow("127.0.0.3:443", "127.0.0.3:80", "listed.test:443")
	f.setDNS("checked.test", "127.0.0.3")
	f.setDNS("inside.test", "127.0.0.2")
	f.setDNS("mixed.test", "127.0.0.3 127.0.0.2")

	contains(t, f.must(f.get("https://checked.test")), "HTTP/2.0 at checked.test")
	contains(t, f.must(f.get("https://listed.test")), "at listed.test")
	for _, scheme := range []string{"https://", "http://"} {
		wantBlocked(t, "an inside name", errorOf(f.get(scheme+"inside.test")), "loopback")
		wantBlocked(t, "a name that is partly inside", errorOf(f.get(scheme+"mixed.test")), "loopback")
		wantBlocked(t, "a name that cannot be checked", errorOf(f.get(scheme+"unknown.test")), "no address here")
	}
	wantBlocked(t, "the proxy itself", errorOf(f.get(corporate.URL)), "loopback")
	if got := corporate.Tunnels(); !slices.Equal(got, []string{"checked.test:443", "listed.test:443"}) {
		t.Errorf("the tunnels were %v", got)
	}

	asked := make(chan string, 1)
	strict := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.RequestURI + " " + r.Header.Get("Proxy-Authorization")
		rw.WriteHeader(http.StatusProxyAuthRequired)
	}))
	defer strict.Close()
	f.useProxy("http://ann:sesame@" + strict.Listener.Addr().String())
	for url, want := range map[string]string{"http://checked.test/a": "GET http://checked.test/a", "https://checked.test": "CONNECT checked.test:443"} {
		err := errorOf(f.get(url))
		contains(t, err, "HTTP 407")
		wantAbsent(t, err, "sesame")
		contains(t, <-asked, want+" Basic YW5uOnNlc2FtZQ==")
	}
}

func TestBehindASocksProxy(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for _, step := range [][2]string{{"\x05\x01\x00", "\x05\x00"}, {"\x05\x01\x00\x03\x0blisted.test\x01\xbb", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00hello"}} {
			heard := make([]byte, len(step[0]))
			_, _ = io.ReadFull(conn, heard)
			if string(heard) == step[0] {
				_, _ = io.WriteString(conn, step[1])
			}
		}
	}()
	f.useProxy("socks5://" + listener.Addr().String())
	f.allow("listed.test:443")
	conn, err := f.guard.tunnel(t.Context(), "listed.test:443")
	check(t, err)
	defer conn.Close()
	said, _ := io.ReadAll(conn)
	contains(t, string(said), "hello")
}
