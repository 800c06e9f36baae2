package policy

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/config"
)

// conversationHash matches the end of the names that ConversationDir makes.
var conversationHash = regexp.MustCompile(`-[0-9a-f]{16}`)

// ConversationDir replaces the placeholder in an agent's dir with a file name that is safe and is
// unique to the conversation.
func ConversationDir(template, conversation string) string {
	readable := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(conversation))
	hash := sha256.Sum256([]byte(conversation))
	name := fmt.Sprintf("%s-%x", strings.Trim(readable[max(0, len(readable)-40):], "-"), hash[:8])
	return strings.ReplaceAll(template, config.ConversationPlaceholder, name)
}

// coversPaths reports whether a request names paths, and whether all of them are inside the agent's
// folder and touch nothing private. It follows links.
func (p Policy) coversPaths(request agent.Permission) bool {
	dir, ok := realPath(p.Dir)
	return ok && all(request.Paths, func(path string) bool {
		path, ok := p.resolve(path)
		return ok && Inside(dir, path) && !p.touchesProtected(path, request.Effect) && !p.touchesOtherConversation(dir, path)
	})
}

// touchesProtected reports whether a path is protected, or is a folder that holds a protected path.
// Searching, moving or deleting a folder reaches all that is in it.
func (p Policy) touchesProtected(path string, effect agent.Effect) bool {
	path = strings.ToLower(path) // some file systems ignore case
	return slices.ContainsFunc(p.Protected, func(protected string) bool {
		protected, _ = realPath(protected)
		// A protected file that does not exist cannot be read, but it can be moved into place.
		atRisk := effect != agent.Read || exists(protected)
		protected = strings.ToLower(protected)
		return Inside(protected, path) || atRisk && Inside(path, protected)
	})
}

// touchesOtherConversation reports whether a path is in the folder of another conversation, or is a
// folder that holds such folders.
func (p Policy) touchesOtherConversation(dir, path string) bool {
	return slices.ContainsFunc(p.DirTemplates, func(template string) bool {
		prefix, _, _ := strings.Cut(template, config.ConversationPlaceholder)
		parent, _ := realPath(filepath.Dir(prefix + "name"))
		if Inside(path, parent) {
			return exists(parent)
		}
		relative, _ := filepath.Rel(parent, path)
		name, _, _ := strings.Cut(relative, string(filepath.Separator))
		return conversationHash.MatchString(strings.ToLower(name)) && !Inside(filepath.Join(parent, name), dir)
	})
}

func (p Policy) isAttachment(path string) bool {
	_, found := p.attachmentRoot(path)
	return found
}

// attachmentRoot returns the real path of the entry of Attachments that holds a path.
func (p Policy) attachmentRoot(path string) (root string, found bool) {
	path, ok := p.resolve(path)
	for _, attachment := range p.Attachments {
		if root, exists := realPath(attachment); ok && exists && Inside(root, path) {
			return root, true
		}
	}
	return "", false
}

// resolve returns the real path for a path that the agent gave.
func (p Policy) resolve(path string) (resolved string, ok bool) {
	if strings.HasPrefix(path, "~") { // the agent may expand it
		return "", false
	}
	if !filepath.IsAbs(path) {
		path = p.Dir + string(filepath.Separator) + path // Join would remove ".." before links are followed
	}
	return realPath(path)
}

// realPath follows the links in a path whose last elements may not exist yet.
func realPath(path string) (resolved string, ok bool) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, true
	}
	parent, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
	if exists(path) || name == ".." || parent == "" {
		return path, false // a broken link, or ".." after a missing folder
	}
	parent, ok = realPath(parent)
	return filepath.Join(parent, name), ok
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Inside reports whether path is dir or is below it.
func Inside(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
