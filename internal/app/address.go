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

// loadOrCreateToken returns the token stored in the data directory, and creates one if there is none.
func loadOrCreateToken(dataDir string) (string, error) {
	content, err := os.ReadFile(filepath.Join(dataDir, tokenFile))
	if token := strings.TrimSpace(string(content)); token != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token := rand.Text()
	return token, writeToken(dataDir, token)
}

func writeToken(dataDir, token string) error {
	return os.WriteFile(filepath.Join(dataDir, tokenFile), []byte(token+"\n"), 0o600)
}
