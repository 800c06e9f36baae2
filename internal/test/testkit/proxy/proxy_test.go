package proxy_test

import (
	"crypto/x509"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"errand/internal/test/testkit/proxy"
)

func TestTunnelsOnlyToRegisteredNames(t *testing.T) {
	t.Parallel()
	p := proxy.Start(t)
	p.Serve("known.test", http.NotFoundHandler())
	get := func(url string) (*x509.Certificate, error) {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		if err != nil {
			return nil, err
		}
		resp, err := p.Client().Do(req)
		if err != nil {
			return nil, err
		}
		return resp.TLS.PeerCertificates[0], resp.Body.Close()
	}

	certificate, err := get("https://known.test")
	if err != nil {
		t.Fatal(err)
	}
	authority, err := os.ReadFile(p.CAFile)
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	if _, err := certificate.Verify(x509.VerifyOptions{Roots: roots, DNSName: "known.test"}); err != nil {
		t.Errorf("CAFile does not vouch for the server: %v", err)
	}
	if _, err := get("https://unknown.test"); err == nil || !strings.Contains(err.Error(), "Forbidden") {
		t.Errorf("an unregistered name gave %v, want Forbidden", err)
	}
	if got := p.Tunnels(); !slices.Equal(got, []string{"known.test:443"}) {
		t.Errorf("tunnels = %q", got)
	}
}
