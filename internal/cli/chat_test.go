package cli

import (
	"errors"
	"strings"
	"testing"
)

func TestPlainHTTPIsAcceptedOnlyForLoopback(t *testing.T) {
	for _, address := range []string{
		"https://errand.example.com", "https://192.0.2.1:8700/errand",
		"http://127.0.0.1:8700", "http://127.8.9.10", "http://[::1]:8700", "http://localhost:8700/",
	} {
		if err := checkServerURL(address); err != nil {
			t.Errorf("%s is refused: %v", address, err)
		}
	}
	for _, address := range []string{
		"http://errand.example.com", "HTTP://errand.example.com", "http://192.0.2.1:8700", "http://[2001:db8::1]",
		"http://localhost.example.com", "http://127.0.0.1.example.com",
		"http://LOCALHOST:8700", // net/http would send this one through HTTP_PROXY.
	} {
		err := checkServerURL(address)
		if _, isUsage := errors.AsType[usageError](err); !isUsage || !strings.Contains(err.Error(), "SSH tunnel") {
			t.Errorf("%s: got %v, want a usage error with the next step", address, err)
		}
	}
}
