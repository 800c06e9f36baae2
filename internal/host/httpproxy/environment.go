package httpproxy

import (
	"cmp"
	"net/http"
	"net/url"
	"os"
	"sync"

	"golang.org/x/net/http/httpproxy"
)

// FromEnvironment is like http.ProxyFromEnvironment, and falls back to ALL_PROXY as curl does.
func FromEnvironment(r *http.Request) (*url.URL, error) { return proxyFunc()(r.URL) }

var proxyFunc = sync.OnceValue(func() func(*url.URL) (*url.URL, error) {
	settings, all := httpproxy.FromEnvironment(), cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	// Desktops write socks://, which net/http would take for an HTTP proxy.
	if u, err := url.Parse(all); err == nil && u.Scheme == "socks" {
		u.Scheme = "socks5"
		all = u.String()
	}
	settings.HTTPProxy, settings.HTTPSProxy = cmp.Or(settings.HTTPProxy, all), cmp.Or(settings.HTTPSProxy, all)
	return settings.ProxyFunc()
})
