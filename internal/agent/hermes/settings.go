package hermes

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"errand/internal/agent/openai"
	"errand/internal/config"
)

// The values of Settings.API.
const (
	Auto      = "auto"
	Runs      = "runs"
	Responses = openai.Responses
	Chat      = openai.Chat
)

// Settings is the configuration of an agent of kind hermes. A Hermes on this machine needs no settings.
type Settings struct {
	// Profile defaults to the profile that Hermes itself would use.
	Profile string `yaml:"profile"`
	// Home overrides HERMES_HOME.
	Home string `yaml:"home"`
	// URL is the gateway's address, with or without /v1.
	URL string        `yaml:"url"`
	Key config.Secret `yaml:"key"`
	// Model overrides the profile's model.
	Model string `yaml:"model"`
	// Effort overrides the profile's reasoning effort. Only a run takes it.
	Effort string `yaml:"effort"`
	API    string `yaml:"api" oneof:"auto runs responses chat"`
	// Command is the hermes program, which is used to start a gateway.
	Command config.Command `yaml:"command"`
	// Repair allows changing a local Hermes's .env, and starting its gateway.
	Repair bool `yaml:"repair"`
	// StartTimeout is how long a gateway may take to answer after it is started.
	StartTimeout time.Duration `yaml:"start_timeout"`
	// IdleTimeout fails a turn if the gateway sends nothing for this long, not even a keep-alive.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
}

var _ config.Checker = (*Settings)(nil)

// Defaults returns the default settings.
func Defaults() *Settings {
	return &Settings{API: Auto, Repair: true, StartTimeout: 90 * time.Second, IdleTimeout: 5 * time.Minute}
}

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if s.Profile != "" && !isProfileName(s.Profile) {
		fault("profile", "is not a profile's name, which has up to 64 of a-z, 0-9, _ and -; see hermes profile list")
	}
	if s.Home != "" && !filepath.IsAbs(s.Home) && !strings.HasPrefix(s.Home, "~/") {
		fault("home", "must be a full path, such as ~/.hermes")
	}
	if problem := config.CheckURL(s.URL); s.URL != "" && problem != "" {
		fault("url", problem)
	}
	if strings.ContainsFunc(string(s.Key), unicode.IsControl) {
		fault("key", "holds a line break or another control character; copy the key again")
	}
	if err := checkEffort(s.Effort); err != nil {
		fault("effort", err.Error())
	} else if s.Effort != "" && !s.mayUseRuns() {
		fault("effort", "needs api: auto or runs")
	}
	if s.StartTimeout <= 0 {
		fault("start_timeout", "must be above zero, such as 90s")
	}
	if s.IdleTimeout <= 0 {
		fault("idle_timeout", "must be above zero, such as 5m")
	}
}

func (s *Settings) mayUseRuns() bool { return s.API == Auto || s.API == Runs }

// checkEffort refuses a level that Hermes would ignore. The last two are known only to its newer releases.
func checkEffort(effort string) error {
	levels := []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"}
	if effort == "" || slices.Contains(levels, strings.ToLower(effort)) {
		return nil
	}
	return fmt.Errorf("it has no effort %q; choose one of %s", effort, strings.Join(levels, ", "))
}

func isProfileName(name string) bool {
	matches, _ := regexp.MatchString(`^[a-z0-9][a-z0-9_-]{0,63}$`, name)
	return matches
}

// withBridgeVariables fills unset settings from the HERMES_BRIDGE_ variables.
func (s Settings) withBridgeVariables() Settings {
	url := getenv("HERMES_BRIDGE_API_BASE_URL")
	if s.URL == "" || url == "" || s.URL == url { // Otherwise the key belongs to another server.
		s.Key = cmp.Or(s.Key, config.Secret(getenv("HERMES_BRIDGE_API_KEY")))
	}
	if s.Home == "" {
		s.URL = cmp.Or(s.URL, url)
	}
	// Bridges use this name as a placeholder. A run would send it to the provider as a real model.
	if model := getenv("HERMES_BRIDGE_MODEL"); model != "hermes-default" {
		s.Model = cmp.Or(s.Model, model)
	}
	return s
}

// bridgeCommand returns the shell command that replaces a gateway, or "" if any gateway setting is set.
func (s Settings) bridgeCommand() string {
	if s.URL != "" || s.Home != "" || s.Profile != "" || s.Command != nil || s.API != Auto {
		return ""
	}
	return getenv("HERMES_BRIDGE_COMMAND")
}

func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }
