package forge

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"errand/internal/config"
)

const (
	defaultPoll = 30 * time.Second
	maxRepos    = 100
)

// Settings are the config keys that the channels of all forges have.
type Settings struct {
	URL   string        `yaml:"url"`
	Token config.Secret `yaml:"token"`
	Repos []string      `yaml:"repos,required"`
	// Secret turns on hooks.
	Secret config.Secret `yaml:"secret"`
	Poll   time.Duration `yaml:"poll"`
	// Account tells two bots on the same forge apart.
	Account string `yaml:"account"`
}

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if s.Token == "" {
		fault("token", "token is needed; make one for the bot's own account")
	}
	s.checkShared(fault)
}

func (s *Settings) checkShared(fault func(key, problem string)) {
	if s.URL == "" {
		fault("url", "url is needed, such as https://git.example.com")
	} else if problem := config.CheckURL(s.URL, "https", "http"); problem != "" {
		fault("url", problem)
	}
	name := regexp.MustCompile(`^[\w.-]+(/[\w.-]+)+$`)
	for _, repo := range s.Repos {
		if !name.MatchString(repo) || strings.HasSuffix(repo, ".git") || strings.Contains(repo+"/", "./") {
			fault("repos", fmt.Sprintf("%q is not OWNER/REPO; leave out the host and .git", repo))
		}
	}
	if len(s.Repos) > maxRepos {
		fault("repos", fmt.Sprintf("a channel can have at most %d", maxRepos))
	}
	if s.Secret != "" && len(s.Secret) < config.MinHookSecret {
		fault("secret", fmt.Sprintf("must have at least %d characters; make one with: openssl rand -hex 20", config.MinHookSecret))
	}
	if s.Poll < time.Second || s.Poll > time.Hour {
		fault("poll", "must be from 1s to 1h; even with hooks, polling finds what they miss")
	}
}

// site returns the address of the forge's web pages. People also give the address of its API.
func (s *Settings) site() *url.URL {
	u, err := url.Parse(s.URL)
	if err != nil {
		return new(url.URL) // Every request to this URL fails.
	}
	path, _, _ := strings.Cut(u.Path, "/api/v")
	if u.Host == "api.github.com" {
		u.Host = "github.com"
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(path, "/")}
}

// Repository implements config.ForgeSettings. The URL may be for SSH too.
func (s *Settings) Repository(gitURL string) (string, error) {
	site := s.site()
	if !strings.Contains(gitURL, "://") {
		gitURL = "ssh://" + strings.Replace(gitURL, ":", "/", 1)
	}
	if u, err := url.Parse(strings.ToLower(gitURL)); err == nil && strings.EqualFold(u.Hostname(), site.Hostname()) {
		repo := strings.TrimSuffix(strings.Trim(strings.TrimPrefix(u.Path, strings.ToLower(site.Path)+"/"), "/"), ".git")
		if slices.ContainsFunc(s.Repos, func(listed string) bool { return strings.EqualFold(listed, repo) }) {
			return repo, nil
		}
	}
	return "", fmt.Errorf("the URL of one of that channel's repos, in the form %s/OWNER/REPO.git", site)
}
