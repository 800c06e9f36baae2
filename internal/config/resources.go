package config

import (
	"os"
	"path/filepath"
	"strings"
)

// resolveResources makes each folder's path absolute, and takes any other value for a secret. Only a flow
// says which it wants, so a value is a folder if it names one, or is typed as a path.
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
