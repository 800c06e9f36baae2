package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/config"
	"errand/internal/host/sandbox/helper"
)

// A viewBuilder collects the grants for a view.
type viewBuilder struct {
	*view
	manager *Manager
	grants  []helper.Rule
}

// grant gives access to those of the paths that exist.
func (b *viewBuilder) grant(access helper.Access, paths ...string) (granted bool) {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			continue
		}
		// A path that an agent has turned into a link to somewhere else is left out.
		if target, err := b.manager.resolve(path); err == nil {
			granted = true
			b.grants = append(b.grants, helper.Rule{Path: target, Access: access})
			if target != filepath.Clean(path) {
				b.links = append(b.links, helper.Link{Path: filepath.Clean(path), Target: target})
			}
		}
	}
	return granted
}

// grantWithLink also makes a path in the user's home appear at the same place in the private home.
func (b *viewBuilder) grantWithLink(access helper.Access, paths ...string) {
	for _, path := range paths {
		if b.grant(access, path) && b.realHome != "" && contains(b.realHome, path) && path != b.realHome {
			relative, _ := filepath.Rel(b.realHome, path)
			b.homeLinks[relative] = path
		}
	}
}

func (b *viewBuilder) grantPreset(preset config.PresetState, env environment) {
	locate := func(relative string) string { return presetPath(preset, env, relative) }
	for _, relative := range preset.Settings {
		if path := locate(relative); b.grant(helper.Read, path) {
			b.homeLinks[relative] = path
		}
	}
	for _, relative := range preset.Logins {
		if path := locate(relative); b.grant(helper.Write, path) {
			b.homeLinks[relative], b.logins[relative] = path, path
		}
	}
	for _, relative := range preset.Copies {
		b.copies[relative] = locate(relative)
	}
}

// presetPath returns where one of a preset's files is, for the user.
func presetPath(preset config.PresetState, env environment, relative string) string {
	for variable, folder := range preset.Folders {
		if rest, found := strings.CutPrefix(relative, folder+"/"); found && env[variable] != "" {
			return filepath.Join(env[variable], rest)
		}
	}
	return filepath.Join(userHome(env), relative)
}

// finish combines the grants with the hidden paths. Where rules overlap, the one for the deeper path wins.
func (b *viewBuilder) finish(hidden []helper.Rule) {
	rules := slices.Clone(hidden)
	for _, grant := range b.grants {
		rules = append(rules, b.around(grant, hidden)...)
	}
	// For one path, hiding comes first, and then writing.
	slices.SortStableFunc(rules, func(a, b helper.Rule) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(b.Access, a.Access))
	})
	rules = slices.CompactFunc(rules, func(a, b helper.Rule) bool { return a.Path == b.Path })
	for _, rule := range rules {
		outer := b.accessTo(rule.Path)
		isGrant := rule.Access == helper.Read || rule.Access == helper.Write
		if isGrant && outer != helper.Write && outer != rule.Access || !isGrant && outer == helper.Write {
			b.rules = append(b.rules, rule)
		}
	}
}

// around replaces a grant to read a folder that holds a hidden path by grants for the folder's other
// entries. Every tier can enforce those, and they still hold when the hidden file is replaced.
func (b *viewBuilder) around(grant helper.Rule, hidden []helper.Rule) (grants []helper.Rule) {
	if grant.Access != helper.Read || !slices.ContainsFunc(hidden, func(r helper.Rule) bool { return contains(grant.Path, r.Path) }) {
		return []helper.Rule{grant}
	}
	if slices.ContainsFunc(hidden, func(r helper.Rule) bool { return r.Path == grant.Path }) {
		return nil
	}
	entries, _ := os.ReadDir(grant.Path) // what cannot be listed is not granted
	for _, entry := range entries {
		path := filepath.Join(grant.Path, entry.Name())
		if target, err := os.Readlink(path); err == nil {
			b.links = append(b.links, helper.Link{Path: path, Target: target})
		} else {
			grants = append(grants, b.around(helper.Rule{Path: path, Access: helper.Read}, hidden)...)
		}
	}
	return grants
}
