package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"errand/internal/config/yamlfile"
)

// NoProject takes the place of a project's name, to work without one.
const NoProject = "none"

// A Project is a git repository that agents work on, each conversation in a checkout of its own.
type Project struct {
	// Repo is a git URL, or the absolute path of a folder.
	Repo string `yaml:"repo,required"`
	// Base is the branch that checkouts start from. Empty means the repository's own.
	Base string `yaml:"base"`
	// Forge names the channel that has the repository, and ForgeRepo is the repository's name there. Both may be empty.
	Forge     string `yaml:"forge"`
	ForgeRepo string
	// Setup is a shell script that runs once in each new checkout, with the settings in Sandbox.
	Setup        string        `yaml:"setup"`
	SetupTimeout time.Duration `yaml:"setup_timeout"`
	Sandbox      *Sandbox      `yaml:"sandbox"`
	// Keep is how long an idle checkout's folder stays, and MaxCheckouts is how many folders do.
	Keep         time.Duration `yaml:"keep"`
	MaxCheckouts int           `yaml:"max_checkouts"`
}

// DefaultProject returns a Project with the default settings.
func DefaultProject() Project {
	return Project{SetupTimeout: 20 * time.Minute, Keep: 3 * 24 * time.Hour, MaxCheckouts: 50}
}

var (
	// gitURL matches SCHEME://… and HOST:PATH, but no Windows drive.
	gitURL = regexp.MustCompile(`^[^/\\:]{2,}:`)
	// badBranch matches what git forbids in the name of a branch.
	badBranch = regexp.MustCompile(`^[-/.]|[\x00-\x20~^:?*\[\\\x7f]|\.\.|//|/\.|@\{|(/|\.|\.lock)$`)
)

// IsFolder reports whether Repo is a folder on this machine.
func (p *Project) IsFolder() bool { return !gitURL.MatchString(p.Repo) }

// Check implements Checker.
func (p *Project) Check(report func(key, problem string)) {
	if strings.HasPrefix(p.Repo, "-") || strings.Contains(p.Repo, "::") && !strings.Contains(p.Repo, "[") {
		report("repo", "repo must be a folder, or a URL such as git@example.com:team/shop.git")
	}
	if badBranch.MatchString(p.Base) {
		report("base", "base must be the name of a branch, such as main")
	}
	if p.SetupTimeout <= 0 {
		report("setup_timeout", "setup_timeout must be longer than zero")
	}
	if p.Keep <= 0 {
		report("keep", "keep must be longer than zero")
	}
	if p.MaxCheckouts < 1 {
		report("max_checkouts", "max_checkouts must be at least 1")
	}
}

func (d *decoder) decodeProject(p property, project *Project) {
	*project = DefaultProject()
	p.name = fmt.Sprintf("project %q", p.name)
	d.decodeStruct(p, reflect.ValueOf(project).Elem())

	project.Repo = strings.TrimPrefix(strings.TrimSpace(project.Repo), "file://")
	if project.IsFolder() {
		d.resolvePath("repo", &project.Repo)
	} else if u, err := url.Parse(project.Repo); err == nil && strings.HasPrefix(u.Scheme, "http") && u.User != nil {
		if _, hasPassword := u.User.Password(); !hasPassword { // forges take a token in the place of the name
			d.secrets.add(u.User.Username())
		}
	}
}

// resolveProjects checks each use of a project's name, and gives the channels the default project.
func (d *decoder) resolveProjects(c *Config) {
	d.checkSectionNames("projects")
	for _, e := range d.root.EntriesOf("projects") {
		if name := e.Key.Text; strings.EqualFold(name, NoProject) {
			d.addFault(e.Key, "%s means no project; choose another name", name)
		} else if c.Agents[name] != nil {
			d.addFault(e.Key, "an agent is called %s too, so offers could not tell them apart; rename one", name)
		}
	}
	resolve := func(name *string, fallback string) {
		switch {
		case strings.EqualFold(*name, NoProject):
			*name = ""
		case *name == "" || c.Projects[*name] != nil:
			*name = cmp.Or(*name, fallback)
		case len(c.Projects) == 0:
			d.failField(name, "unknown project %q; add it under projects", *name)
		default:
			d.failField(name, "unknown project %q; %s", *name, yamlfile.Suggest(*name, slices.Sorted(maps.Keys(c.Projects))))
		}
	}
	resolve(&c.Project, "")
	for _, channel := range c.Channels {
		resolve(&channel.Project, c.Project)
	}
	for _, schedule := range c.Schedules {
		if schedule.Flow == "" {
			resolve(&schedule.Project, c.Project)
		}
	}
	for _, trigger := range c.Triggers {
		if strings.EqualFold(trigger.Project, NoProject) {
			trigger.Project = NoProject
		} else {
			resolve(&trigger.Project, "")
		}
	}
	d.resolveForges(c)
}
