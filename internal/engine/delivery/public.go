package delivery

import (
	"path/filepath"
	"regexp"
	"strings"
)

// hideFolders shortens each path below one of the folders to "…/REST". Agents and errors often name whole paths,
// which say who runs Errand, and where. A folder at the top, such as /app, says nothing and may mean something else.
// A star in a folder stands for one name.
func hideFolders(text string, folders []string) string {
	for _, folder := range folders {
		fixed, _, _ := strings.Cut(folder, "*")
		if parent := filepath.Dir(folder); parent != filepath.Dir(parent) && strings.Contains(text, fixed) {
			pattern := strings.ReplaceAll(regexp.QuoteMeta(folder), `\*`, `[\pL\pN_-]+`)
			text = regexp.MustCompile(`(?:file://)?`+pattern+`($|[^\pL\pN_-])`).ReplaceAllString(text, "…$1")
		}
	}
	return text
}
