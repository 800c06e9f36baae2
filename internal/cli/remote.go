package cli

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"errand/internal/app"
	"errand/internal/client"
	"errand/internal/config"
)

const (
	urlEnvVar     = "ERRAND_URL"
	tokenEnvVar   = "ERRAND_TOKEN"
	maxTokenBytes = 4096
)

// remoteURL returns the server elsewhere that commands use, or "". --config always means this machine.
func (in *invocation) remoteURL() string {
	if in.configFile != "" {
		return ""
	}
	return os.Getenv(urlEnvVar)
}

// connectRemote connects to a server elsewhere. It reads no config and no data directory.
func connectRemote(ctx context.Context, address string) (*connection, error) {
	if err := checkServerURL(address); err != nil {
		return nil, err
	}
	token, err := readToken("")
	if err != nil {
		return nil, usageError{err}
	}
	c := &connection{config: &config.Config{}, remote: &app.Address{URL: strings.TrimSuffix(address, "/"), Token: token}}
	if err := c.connectTo(ctx, *c.remote); err != nil {
		return nil, fmt.Errorf("cannot use the server in %s with the token in %s: %w", urlEnvVar, tokenEnvVar, err)
	}
	return c, nil
}

// refuseRemote returns an error if ERRAND_URL is in force, for a command that works only on this machine.
func (in *invocation) refuseRemote() error {
	if in.remoteURL() != "" {
		return usagef("this command works only where the server is installed; unset %s, or pass --config", urlEnvVar)
	}
	return nil
}

// checkServerURL checks the value of --url or ERRAND_URL, before the token is read or sent.
func checkServerURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(address, "?#") {
		return usagef("--url or %s takes a server's address and nothing else, such as https://errand.example.com", urlEnvVar)
	}
	if !client.ProtectsToken(parsed) {
		return usagef("http:// would send the token to %s unencrypted; use https://, or an SSH tunnel and http://127.0.0.1:PORT", parsed.Host)
	}
	return nil
}

func readToken(name string) (string, error) {
	token := os.Getenv(tokenEnvVar)
	if name != "" {
		file, err := os.Open(name)
		if err != nil {
			return "", err
		}
		defer file.Close()
		content, err := io.ReadAll(io.LimitReader(file, maxTokenBytes+1))
		if err != nil {
			return "", err
		}
		token = string(content)
	}
	if token = strings.TrimSpace(token); token == "" || len(token) > maxTokenBytes || strings.ContainsAny(token, "\r\n") {
		return "", fmt.Errorf("a server elsewhere needs your token, on one line, in %s or in the file given to errand chat --token-file", tokenEnvVar)
	}
	return token, nil
}
