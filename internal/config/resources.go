package config

import (
	"os"
	"path/filepath"
	"strings"
)

// resolveResources makes folder paths absolute, and records all other values as secrets. The config does not state
// a resource's kind. So a value counts as a folder if that folder exists, or if it is written like a path.
func (d *decoder) resolveResources(resources map[string]string) {
	for name, value := range resources {
		raw := d.root.Get("resources").Get(name).Text
		isPath := filepath.IsAbs(raw) || strings.HasPrefix(raw, "~/") || strings.HasPrefix(raw, "./") || strings.HasPrefix(raw, "../")
		path, err := absolutePath(d.workspace, value)
		if info, statErr := os.Stat(path); value != "" && err == nil && (isPath || statErr == nil && info.IsDir()) {
			resources[name] = path
		} else {
			d.secrets.add(value)
		}
	}
}
