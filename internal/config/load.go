package config

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"errand/internal/config/cron"
	"errand/internal/config/yamlfile"
)

// MinTokenLength is the minimum number of characters in a configured token.
const MinTokenLength = 8

// An InvalidError reports an invalid config file. It wraps a yamlfile.Faults.
type InvalidError struct {
	error
	// Partial holds the settings that could be decoded. Use it only to find a running server, never to start one.
	Partial *Config
}

func (e *InvalidError) Unwrap() error { return e.error }

// Load reads and validates a config file. If file is "", Load searches the working directory and then the user's
// config directory. If it finds no file, or the file is empty, it returns the defaults. For an invalid file the
// error is an *InvalidError.
func Load(file string, kinds Kinds) (*Config, error) { return load(file, kinds, nil) }

func load(file string, kinds Kinds, oldPresetVariables map[string]bool) (*Config, error) {
	if file == "" {
		file = findFile()
	}
	c := newConfig()
	data, err := c.readFile(file)
	if err != nil {
		return nil, fmt.Errorf("read config: %w", err)
	}
	if file == "" && kinds.Discover != nil {
		data = []byte(kinds.Discover())
	}
	return c.decode(data, &decoder{file: file, kinds: kinds, oldPresetVariables: oldPresetVariables})
}

// Parse is like Load, for a text that is not saved yet. file is absolute. The variables count as if they were in .env.
func Parse(file, text string, variables map[string]string, kinds Kinds) (*Config, error) {
	c := newConfig()
	c.File, c.Workspace = file, filepath.Dir(file)
	return c.decode([]byte(text), &decoder{file: file, kinds: kinds, unsaved: variables})
}

func newConfig() *Config {
	return &Config{
		Listen: "127.0.0.1:8700", Language: "en", MaxProcesses: 32, Spares: 2, AuditRetention: 365 * 24 * time.Hour, Handover: 2 * time.Minute, Lease: 10 * time.Second, Retention: 90 * 24 * time.Hour,
		Limits: Limits{Files: 10 << 30}, Agents: map[string]*Agent{}, Channels: map[string]*Channel{}, presetVariables: map[string]bool{},
	}
}

func (c *Config) decode(data []byte, d *decoder) (_ *Config, err error) {
	root, faults := yamlfile.Parse(d.file, data)
	if root != nil {
		d.root, d.faults, d.workspace, d.presetVariables = root, faults, c.Workspace, c.presetVariables
		d.secrets, d.fieldNodes, d.failed = secretSet{}, map[any]*yamlfile.Node{}, map[*yamlfile.Node]bool{}
		c.empty = root.Kind == yamlfile.Null
		for _, item := range yamlfile.JoinedItems(root) {
			d.failValue(item, "%s", yamlfile.JoinedItemProblem)
		}
		d.decodeStruct(property{"the file", root, root}, reflect.ValueOf(c).Elem())
		d.checkConfig(c)
		c.Secrets, faults = d.secrets.list(), d.secrets.maskIn(d.faults)
	}
	if c.Data == "" {
		c.Data, err = defaultDataDir(c.Workspace)
	}
	switch {
	case len(faults) > 0:
		return nil, &InvalidError{faults.Err(), c}
	case err != nil:
		return nil, fmt.Errorf(`choose a data directory: %w; set "data" in errand.yaml`, err)
	}
	return c, nil
}

func findFile() string {
	dirs := []string{"."}
	if dir, err := os.UserConfigDir(); err == nil {
		dirs = append(dirs, filepath.Join(dir, "errand"))
	}
	for _, dir := range dirs {
		for _, name := range []string{"errand.yaml", "errand.yml"} {
			// Use Lstat, so that a broken symlink causes an error instead of a silent start with the defaults.
			// A folder with that name is a sandbox's placeholder.
			if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
				return filepath.Join(dir, name)
			}
		}
	}
	return ""
}

// readFile sets c.File and c.Workspace, and returns the file's content.
func (c *Config) readFile(file string) (data []byte, err error) {
	if file == "" {
		c.Workspace, err = os.Getwd()
		return nil, err
	}
	if c.File, err = filepath.Abs(file); err != nil {
		return nil, err
	}
	c.Workspace = filepath.Dir(c.File)
	data, err = yamlfile.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; check the path, or write a file with `errand init`", err)
	}
	return data, err
}

// checkConfig validates the top-level keys and the references between sections, once the file is decoded.
func (d *decoder) checkConfig(c *Config) {
	if address, err := ListenAddress(c.Listen); err != nil {
		d.failField(&c.Listen, "listen: %v", err)
	} else {
		c.Listen = address
	}
	for _, host := range c.Hosts {
		if _, _, err := net.SplitHostPort(host); err == nil || strings.Contains(host, "/") {
			d.failField(&c.Hosts, "hosts takes names such as errand.example.com, with no scheme, port or path; correct %q", host)
		}
	}
	d.resolvePath("data", &c.Data)
	if !d.fieldNodes[&c.Token].IsNull() && len([]rune(c.Token)) < MinTokenLength {
		d.failField(&c.Token, "token must have at least %d characters; leave it out to have one generated", MinTokenLength)
	}
	d.require(c.MaxProcesses >= 1, &c.MaxProcesses, "max_processes must be at least 1")
	d.require(c.Spares >= 0, &c.Spares, "spares must not be negative")
	d.require(0 <= c.Handover && c.Handover <= 24*time.Hour, &c.Handover, "handover must be from 0s to 1d")
	d.require(c.Limits.Files >= 1, &c.Limits.Files, "files must be more than zero, such as 10GiB")
	d.require(c.Retention == 0 || c.Retention >= 24*time.Hour, &c.Retention, "retention must be at least 1d, or 0s to keep everything")
	d.require(c.AuditRetention == 0 || c.AuditRetention >= 24*time.Hour, &c.AuditRetention, "audit_retention must be at least 1d, or 0s to keep everything")
	d.checkPeople(c)
	d.resolveResources(c.Resources)
	d.checkSectionNames("agents")
	d.checkSectionNames("channels")
	d.checkSectionNames("schedules")
	if _, err := cron.LoadZone(c.Zone); err != nil && c.Zone != "" {
		d.failField(&c.Zone, "zone: %v", err)
	}
	d.checkCluster(c)
	d.checkTools(c)
	candidates := d.resolveAgents(c)
	d.resolveChannels(c, candidates)
	d.resolveSchedules(c, candidates)
	d.resolveTriggers(c, candidates)
	d.resolveProjects(c)
}

// Reload reads a running server's config again. Unlike Load, it refuses a file that has become empty, and a .env
// that has lost a preset's variables by becoming empty or unreadable. An interrupted save leaves such files, and
// applying them would remove agents and keys that are in use.
func Reload(old *Config, kinds Kinds) (*Config, error) {
	c, err := load(old.File, kinds, old.presetVariables)
	if err == nil && c.empty && c.File != "" && !old.empty {
		return nil, fmt.Errorf("%s has no settings, as if it were only partly saved; save it again, or write {} in it to use the defaults", c.File)
	}
	return c, err
}

// RestartKeys returns, in order, the keys that differ from the old config and that a server reads only when it starts.
func (c *Config) RestartKeys(old *Config) (keys []string) {
	for key, same := range map[string]bool{
		"listen": c.Listen == old.Listen, "hosts": slices.Equal(c.Hosts, old.Hosts), "data": c.Data == old.Data, "token": c.Token == old.Token,
		"max_processes": c.MaxProcesses == old.MaxProcesses, "database": c.Database == old.Database,
		"node": c.Node == old.Node, "lease": c.Lease == old.Lease, "handover": c.Handover == old.Handover,
	} {
		if !same {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
