package openai

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"errand/internal/config"
)

// The dialects, which are the values of Settings.API.
const (
	Chat      = "chat"
	Responses = "responses"
)

// Settings is the configuration of an agent of kind openai.
type Settings struct {
	// URL is the base URL of the API, which usually ends in /v1. Its query is sent with every request.
	URL   string        `yaml:"url,required"`
	Model string        `yaml:"model,required"`
	Key   config.Secret `yaml:"key"`
	// API names the dialect.
	API string `yaml:"api" oneof:"chat responses"`
	// Effort is the model's reasoning effort, such as low or high. By default none is sent.
	Effort string `yaml:"effort"`
	// System is the system prompt, if any.
	System string `yaml:"system"`
	// IdleTimeout fails a turn if the server sends nothing for this long.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
}

// Defaults returns the default settings.
func Defaults() *Settings {
	return &Settings{API: Chat, IdleTimeout: 5 * time.Minute}
}

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if problem := config.CheckURL(s.URL, "http", "https"); problem != "" {
		fault("url", problem)
	}
	if strings.ContainsFunc(string(s.Key), unicode.IsControl) {
		fault("key", "holds a line break or another control character; copy the key again")
	}
	if s.API != Chat && s.API != Responses {
		fault("api", fmt.Sprintf("%q is not supported; use chat or responses", s.API))
	}
	if s.IdleTimeout <= 0 {
		fault("idle_timeout", "must be above zero, such as 5m")
	}
}
