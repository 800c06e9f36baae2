package config

import (
	"fmt"
	"slices"
)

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
		"node": c.Node == old.Node, "lease": c.Lease == old.Lease,
	} {
		if !same {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
