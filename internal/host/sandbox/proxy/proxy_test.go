package proxy

import "testing"

func TestProxyAllows(t *testing.T) {
	x := Config{Allowed: []string{"example.com", "*.example.org", "localhost:8080", "[::1]:9"}}
	for address, want := range map[string]bool{
		"example.com:443": true, "EXAMPLE.com.:80": true, "a.b.example.org:443": true, "localhost:8080": true, "[::1]:9": true,
		"www.example.com:443": false, "example.com.test:443": false, "example.org:443": false, "badexample.org:443": false,
		"localhost:8081": false, "127.0.0.1:8080": false, ":443": false, "": false,
	} {
		if got := x.allows(address); got != want {
			t.Errorf("allows(%q) = %v, want %v", address, got, want)
		}
	}
}
