package delivery

import (
	"path/filepath"
	"regexp"
	"strings"
)

// hideFolders shortens each path below one of the folders to "…/REST". Agents and errors often name whole paths,
// which say who runs Errand, and where. A folder at the top, such as /app, says nothing and may mean something else.
func hideFolders(text string, folders []string) string {
	for _, folder := range folders {
		if parent := filepath.Dir(folder); parent != filepath.Dir(parent) && strings.Contains(text, folder) {
			text = regexp.MustCompile(`(?:file://)?`+regexp.QuoteMeta(folder)+`\b`).ReplaceAllLiteralString(text, "…")
		}
	}
	return text
}
