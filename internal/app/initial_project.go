package app

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"errand/internal/agent/preset"
	"errand/internal/config"
)

// An InitialProject is the git repository in which `errand init` runs. Its Name is empty if there is none.
type InitialProject struct {
	Name       string
	repo, base string
}

var notInName = regexp.MustCompile(`[^\pL\pN_-]+`)

// FindProject describes the git repository that holds a folder.
func FindProject(dir string) InitialProject {
	git := func(args ...string) string { return askGit(dir, args...) }
	top := git("rev-parse", "--show-toplevel")
	if top == "" {
		return InitialProject{}
	}
	name := strings.Trim(notInName.ReplaceAllString(filepath.Base(top), "-"), "-")
	if _, isAgent := preset.All()[name]; isAgent || !config.ValidName(name) || name == "echo" || strings.EqualFold(name, config.NoProject) {
		name = "code"
	}
	base := strings.TrimPrefix(git("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"), "origin/")
	if base == "" || git("rev-parse", "--quiet", "--verify", "refs/heads/"+base) == "" {
		base = git("symbolic-ref", "--quiet", "--short", "HEAD")
	}
	return InitialProject{name, cmp.Or(strings.TrimSuffix(git("rev-parse", "--show-cdup"), "/"), "."), base}
}

func (p InitialProject) yaml() string {
	if p.Name == "" {
		return `
# Each conversation gets a checkout of its own, with /diff, /undo and /push.
# project: shop
# projects:
#   shop:
#     repo: git@example.com:team/shop.git  # or a folder
`
	}
	return fmt.Sprintf(`
# Each conversation gets a checkout of its own, with /diff, /undo and /push.
project: %q
projects:
  %[1]q:
    repo: %q  # /push adds a branch here; with a URL, it goes to that server
    base: %q
    # setup: npm ci  # runs once in each new checkout
`, p.Name, p.repo, p.base)
}
