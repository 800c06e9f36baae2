package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"errand/internal/config"
	"errand/internal/host/sandbox/helper"
)

// systemPaths can be read by every child.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/snap", "/nix", "/gnu",
	"/run/current-system", "/var/lib/ca-certificates", "/etc/resolv.conf", // the last may be a link into /run
	// These are for macOS. /System itself is left out, because /System/Volumes/Data leads to every user's files.
	"/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/System/iOSSupport", "/Library", "/Applications",
	"/private/var/select", "/private/var/db/timezone", "/private/var/db/dyld", "/private/var/db/DarwinDirectory",
}

// certificateVariables name files that TLS clients read.
var certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}

// scriptExtensions mark the files in a command that an interpreter runs.
var scriptExtensions = []string{".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".sh", ".pl", ".php", ".jar"}

// rootSecrets returns the files among systemPaths that only root can read, if this is root.
var rootSecrets = sync.OnceValue(func() (secrets []string) {
	if os.Geteuid() != 0 {
		return nil
	}
	for _, pattern := range []string{"/etc/shadow*", "/etc/gshadow*", "/etc/ssh/ssh_host_*_key", "/etc/ssl/private"} {
		paths, _ := filepath.Glob(pattern) // the pattern is valid
		for _, path := range paths {
			secrets = append(secrets, realPath(path))
		}
	}
	return secrets
})

// A view is the part of the file system that one process gets.
type view struct {
	// dir is the real path of the writable folder, or "".
	dir string
	// home is the private home, and realHome the user's.
	home, realHome string
	// rules are sorted by path, and none of them is implied by an earlier one.
	rules []helper.Rule
	links []helper.Link
	// homeLinks holds the targets of the links in the private home, by their paths there.
	homeLinks map[string]string
	// logins and copies hold the user's own files, by their paths in the private home.
	logins, copies map[string]string
}

// view works out the rules for a process that runs program.
func (p *Policy) view(program, temp string, env environment) (v *view, err error) {
	v = &view{realHome: userHome(env), homeLinks: map[string]string{}, logins: map[string]string{}, copies: map[string]string{}}
	if p.dir != "" {
		if v.dir, err = p.manager.resolve(p.dir); err != nil {
			return nil, err
		}
		if v.realHome != "" && contains(v.dir, realPath(v.realHome)) && !slices.Contains(p.settings.Write, p.dir) {
			return nil, p.refuse("its folder "+p.dir+" holds your whole home, with your keys", "run Errand in a project's folder or set dir")
		}
	}
	if v.home, err = p.homeDir(v.dir, temp); err != nil {
		return nil, fmt.Errorf("make its private home: %w", err)
	}

	b := viewBuilder{view: v, manager: p.manager}
	b.grant(helper.Write, append([]string{p.dir, temp, v.home}, p.write...)...)
	b.grant(helper.Read, systemPaths...)
	b.grant(helper.Read, slices.Concat(p.read, p.attachments)...)
	for _, variable := range slices.Concat(certificateVariables, p.preset.FileVariables) {
		b.grant(helper.Read, env[variable])
	}
	for _, path := range p.settings.Write {
		if _, err := os.Lstat(path); err != nil {
			_ = os.MkdirAll(path, 0o700) // a cache may not exist yet; if this fails, the child's own error says so
		}
	}
	b.grantWithLink(helper.Write, p.settings.Write...)
	b.grantWithLink(helper.Read, p.settings.Read...)
	b.grantWithLink(helper.Read, p.manager.toolchains.find(p.manager, env["PATH"], v.realHome)...)
	for _, path := range append(slices.Clip(p.programs), program) {
		if !filepath.IsAbs(path) || isSystem(path) && isSystem(realPath(path)) {
			continue
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() && p.manager.agentFolder(path) == "" {
			b.grantWithLink(helper.Read, path)
			// An argument can also be a key or a config, whose neighbours are not needed.
			if info.Mode()&0o111 != 0 || slices.Contains(scriptExtensions, filepath.Ext(path)) {
				b.grantWithLink(helper.Read, installation(realPath(path), v.realHome, p.state.config.Workspace))
			}
		}
	}
	b.grantPreset(p.preset, env)

	hidden := p.hidden(v.dir)
	if i := slices.IndexFunc(hidden, func(r helper.Rule) bool { return r.Path == v.dir }); i >= 0 {
		return nil, p.refuse("its folder "+p.dir+" is Errand's own data directory", "set dir or data to another folder")
	}
	b.finish(hidden)
	if p.manager.support().tier != Landlock {
		v.lockFlows(realPath(filepath.Join(p.state.config.Workspace, "flows")))
		v.lock(p.lockedPaths(v.dir))
		for _, path := range rootSecrets() {
			v.insert(helper.Rule{Path: path, Access: helper.Hide})
		}
	}
	return v, nil
}

// lockFlows makes the folder of Errand's drafts read-only, because the owner runs them, and a flow can turn its
// sandbox off. A folder with other files is the project's own.
func (v *view) lockFlows(dir string) {
	entries, _ := os.ReadDir(dir) // a missing folder is reserved
	isProjects := slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return !strings.HasPrefix(e.Name(), ".") && filepath.Ext(e.Name()) != ".yaml" && filepath.Ext(e.Name()) != ".yml"
	})
	if !isProjects && v.accessTo(filepath.Dir(dir)) == helper.Write {
		v.insert(helper.Rule{Path: dir, Access: helper.Lock, Reserved: true})
	}
}

// hidden returns the rules for Errand's secrets and for the folders of other conversations.
func (p *Policy) hidden(dir string) (rules []helper.Rule) {
	c := p.state.config
	for _, path := range p.state.Secrets {
		rule := helper.Rule{Path: filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path)), Access: helper.Hide}
		name := filepath.Base(path)
		if _, missing := os.Lstat(path); missing != nil && c.File == "" && path != c.Data && p.manager.support().tier == Landlock {
			continue // there is nothing to read, and the guard renames a new config
		}
		if path == c.File || filepath.Dir(path) == c.Workspace && path != c.Data {
			// A new file would be loaded by Errand. errand.yml is not while there is an errand.yaml.
			rule.Reserved = name != "errand.yml" || filepath.Base(c.File) != "errand.yaml"
			if name == ".env" {
				rule.Access, rule.Reserved = helper.Blank, c.File != ""
			}
			for _, editorCopy := range []string{name + "~", name + ".bak", "." + name + ".swp", name + ".swp", "#" + name + "#"} {
				rules = append(rules, helper.Rule{Path: filepath.Join(filepath.Dir(rule.Path), editorCopy), Access: helper.Blank})
			}
		}
		rules = append(rules, rule)
		if target := realPath(path); target != rule.Path {
			rules = append(rules, helper.Rule{Path: target, Access: rule.Access})
		}
	}
	for _, template := range p.state.templates {
		prefix, _, _ := strings.Cut(template, config.ConversationPlaceholder)
		parent := realPath(filepath.Dir(prefix + "name"))
		if parent != dir && parent != realPath(c.Workspace) {
			rules = append(rules, helper.Rule{Path: parent, Access: helper.Hide})
			continue
		}
		// The parent is needed for its other files, so each conversation's folder is hidden by itself.
		if dir == "" || contains(dir, parent) {
			others, _ := filepath.Glob(filepath.Join(parent, "*-"+strings.Repeat("[0-9a-f]", 16)+"*"))
			for _, other := range others {
				rules = append(rules, helper.Rule{Path: other, Access: helper.Hide})
			}
		}
	}
	return rules
}

// accessTo returns what the rules so far allow for a path.
func (v *view) accessTo(path string) helper.Access {
	for _, rule := range slices.Backward(v.rules) {
		if contains(rule.Path, path) {
			return rule.Access
		}
	}
	return helper.Hide
}

// lock makes paths read-only. It also pins the folders between a writable folder and each restricted
// path, because renaming one of them would leave the path free to be created again.
func (v *view) lock(paths []string) {
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink == 0 && realPath(path) == path && v.accessTo(path) == helper.Write {
			v.insert(helper.Rule{Path: path, Access: helper.Lock})
		}
	}
	for _, rule := range slices.Clone(v.rules) {
		if rule.Access == helper.Read || rule.Access == helper.Write {
			continue
		}
		for dir := filepath.Dir(rule.Path); v.accessTo(dir) == helper.Write && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Lstat(dir); err == nil {
				v.insert(helper.Rule{Path: dir, Access: helper.Write})
			}
		}
	}
}

func (v *view) insert(rule helper.Rule) {
	if i, found := slices.BinarySearchFunc(v.rules, rule.Path, func(r helper.Rule, path string) int { return cmp.Compare(r.Path, path) }); !found {
		v.rules = slices.Insert(v.rules, i, rule)
	}
}
