package app

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"errand/internal/config"
	"errand/internal/server/auth"
)

// These files in the data directory tell clients how to reach the process that is using the directory.
const (
	tokenFile   = "token"
	addressFile = "server.json"
)

// An Address is the URL and token of the process that is using a data directory.
type Address struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// SignInLink returns a new sign-in link for the web page. The link works once, within an hour.
func (a Address) SignInLink() string { return auth.SignInLink(a.URL, a.Token) }

// FindAddress reads the address file in the data directory. The address is stale if the process has crashed.
func FindAddress(cfg *config.Config) (address Address, err error) {
	data, err := os.ReadFile(filepath.Join(cfg.Data, addressFile))
	if err == nil {
		err = json.Unmarshal(data, &address)
	}
	return address, err
}

// loadOrCreateSecret returns the secret in a file of the data directory, and creates one if there is none.
func loadOrCreateSecret(dataDir, name string) (string, error) {
	content, err := os.ReadFile(filepath.Join(dataDir, name))
	if secret := strings.TrimSpace(string(content)); secret != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return secret, err
	}
	secret := rand.Text()
	return secret, writeSecret(dataDir, name, secret)
}

func writeSecret(dataDir, name, secret string) error {
	return os.WriteFile(filepath.Join(dataDir, name), []byte(secret+"\n"), 0o600)
}
