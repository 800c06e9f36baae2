package a2a

import (
	"strings"
	"unicode"

	"errand/internal/config"
)

// Settings is the configuration of an agent of kind a2a.
type Settings struct {
	// URL is the agent's address, or that of its card if it ends in .json.
	URL string `yaml:"url,required"`
	// Endpoint replaces the address that the card names.
	Endpoint string `yaml:"endpoint"`
	// Key is sent as a bearer token. Headers are for other kinds of credential.
	Key     config.Secret            `yaml:"key"`
	Headers map[string]config.Secret `yaml:"headers"`
}

// Defaults returns the default settings.
func Defaults() *Settings { return &Settings{} }

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if problem := config.CheckURL(s.URL); problem != "" {
		fault("url", problem)
	}
	if problem := config.CheckURL(s.Endpoint); problem != "" && s.Endpoint != "" {
		fault("endpoint", problem)
	}
	if strings.ContainsFunc(string(s.Key), unicode.IsControl) {
		fault("key", "holds a line break or another control character; copy the key again")
	}
}
