package config

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
)

// ForgeSettings is implemented by the settings of the channels that are forges.
type ForgeSettings interface {
	// Repository returns the name of the repository with this git URL, in lower case. Unless that is one of the
	// channel's, the error says what the URL must be.
	Repository(gitURL string) (string, error)
}

// findForge returns the settings of the forge that a field names. It returns nil after a fault, and for an empty field.
func (d *decoder) findForge(c *Config, name *string) ForgeSettings {
	channel := c.Channels[*name]
	if channel == nil {
		d.require(*name == "", name, "unknown channel %q; %s", *name, yamlfile.Suggest(*name, slices.Sorted(maps.Keys(c.Channels))))
		return nil
	}
	forge, isForge := channel.Settings.(ForgeSettings)
	d.require(isForge || channel.Settings == nil, name, "channel %q is no forge; name one of kind github, gitlab or gitea", *name)
	return forge
}

// ProjectOf returns the default project for a chat on a channel, or for no channel. It may be "". On a forge, chat may be just
// a repository, and the default is the project on offer that has the chat's repository, if there is one.
func (c *Config) ProjectOf(channel, chat string) string {
	rules := c.Channels[channel]
	if rules == nil {
		return c.Project
	}
	repo, _, _ := strings.Cut(strings.Replace(chat, "!", "#", 1), "#")
	for _, name := range append([]string{rules.Project}, rules.Offers...) {
		if project := c.Projects[name]; project != nil && project.Forge == channel && project.ForgeRepo == repo {
			return name
		}
	}
	return rules.Project
}

// resolveForges finds each project's repository on its forge.
func (d *decoder) resolveForges(c *Config) {
	for _, project := range c.Projects {
		if forge := d.findForge(c, &project.Forge); forge != nil {
			if project.IsFolder() {
				project.Repo = cmp.Or(originOf(project.Repo), project.Repo)
			}
			var err error
			project.ForgeRepo, err = forge.Repository(project.Repo)
			d.require(err == nil, &project.Repo, "with forge: %s, repo must be %v, or a folder that has it as its origin", project.Forge, err)
		}
	}
}

// originOf returns the URL of a folder's remote "origin", without any credentials. It returns "" if it finds none.
func originOf(folder string) string {
	settings, err := os.ReadFile(filepath.Join(folder, ".git", "config"))
	if err != nil {
		settings, _ = os.ReadFile(filepath.Join(folder, "config")) // The repository may be bare.
	}
	origin := regexp.MustCompile(`(?m)^\s*\[remote "origin"\][^\[]*?^\s*url\s*=\s*"?(\w+://)?(?:[^\s/]*@)?([^\s"]+)`).FindSubmatch(settings)
	if origin == nil {
		return ""
	}
	return string(origin[1]) + string(origin[2])
}
