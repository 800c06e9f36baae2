package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"errand/internal/host/sandbox/helper"
)

// Each child has a private home in place of the user's. Its tools' caches and its agent's sessions go
// there, so it needs no write access to the real ones, which programs outside the sandbox would trust.
// The private home has links to the parts of the real home that the child may use.
//
// The child can change anything in its private home, so all access to it goes through an os.Root.

// maxLoginSize is the largest login file that is copied back, in bytes.
const maxLoginSize = 1 << 20

// homeDir creates and returns the private home for a child that writes dir.
func (p *Policy) homeDir(dir, temp string) (string, error) {
	home := filepath.Join(temp, "home")
	if p.owner != "" && (!p.isTrusted || p.manager.isRecorded(dir)) { // Prune finds only the homes of recorded folders
		home = filepath.Join(p.manager.entry(dir), p.owner)
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	return realPath(home), os.Chtimes(home, time.Time{}, time.Now()) // Prune goes by this time
}

// prepareHome records the folders that the child can write, and updates its private home.
func (p *Policy) prepareHome(v *view) error {
	if p.owner == "" {
		return nil
	}
	if !p.isTrusted {
		for _, folder := range append(slices.Clip(p.settings.Write), p.dir) {
			if err := p.manager.record(realPath(folder)); err != nil {
				return err
			}
		}
	}
	saveLogins(v.home, v.logins)
	root, err := os.OpenRoot(v.home)
	if err != nil {
		return err
	}
	defer root.Close()
	p.manager.removeStaleLocks(root)

	for name, target := range v.homeLinks {
		// A path inside another link is reached through that link.
		covered := false
		for dir := range ancestors(filepath.Dir(name)) {
			covered = covered || v.homeLinks[dir] != ""
		}
		if current, _ := root.Readlink(name); !covered && current != target {
			err = errors.Join(err, replace(root, name, func() error { return root.Symlink(target, name) }))
		}
	}
	files := map[string][]byte{".config/git/config": []byte(p.manager.gitIdentity()), ".config/git/ignore": gitIgnore(v)}
	for name, source := range v.copies {
		own, missing := root.Lstat(name)
		if info, err := os.Stat(source); err == nil && (missing != nil || info.ModTime().After(own.ModTime())) {
			files[name], _ = os.ReadFile(source) // the agent starts afresh without it
		}
	}
	for name, content := range files {
		linked := v.homeLinks[".config"] != "" || v.homeLinks[filepath.Dir(name)] != "" || v.homeLinks[name] != ""
		if current, _ := readRegular(root, name, len(content)+1); !linked && !bytes.Equal(current, content) {
			err = errors.Join(err, replace(root, name, func() error { return root.WriteFile(name, content, 0o600) }))
		}
	}
	return err
}

// replace removes whatever is at a name or in the way of its folders, and then calls create.
func replace(root *os.Root, name string, create func() error) error {
	for _, dir := range slices.Backward(slices.Collect(ancestors(filepath.Dir(name)))) {
		if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			_ = root.Remove(dir) // MkdirAll reports a failure
		}
	}
	err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.RemoveAll(name))
	if err == nil {
		err = create()
	}
	if errors.Is(err, fs.ErrExist) { // another child with this home is starting too
		return nil
	}
	return err
}

// readRegular returns up to limit bytes of a regular file. It fails for a link, and does not block on a pipe.
func readRegular(root *os.Root, name string, limit int) ([]byte, error) {
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fs.ErrInvalid)
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fs.ErrInvalid)
	}
	return io.ReadAll(io.LimitReader(file, int64(limit)))
}

// saveLogins copies back each login file that the agent has saved by replacing its link. Renewing a
// token can invalidate the old one, which would log the user out.
func saveLogins(home string, logins map[string]string) {
	if len(logins) == 0 {
		return
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return
	}
	defer root.Close()
	for name, path := range logins {
		own, ownErr := root.Lstat(name)
		users, usersErr := os.Stat(path)
		if ownErr != nil || usersErr != nil || !own.ModTime().After(users.ModTime()) {
			continue
		}
		// The file is written in place, because running children have that very file mounted.
		if content, err := readRegular(root, name, maxLoginSize); err == nil && json.Valid(content) && os.WriteFile(path, content, 0o600) == nil {
			_ = replace(root, name, func() error { return root.Symlink(path, name) }) // the next start tries again
		}
	}
}

// readGitIdentity returns a git config that has only the user's name and address. The user's own config
// can hold tokens, and can ask for keys and helpers that the sandbox does not have.
func readGitIdentity() string {
	lines := []string{"[user]\n"}
	for _, setting := range [][2]string{{"name", "Errand"}, {"email", "errand@localhost"}} {
		cmd := exec.Command("git", "config", "--includes", "user."+setting[0])
		cmd.Dir = string(filepath.Separator) // outside any repository that an agent could have changed
		value, _ := cmd.Output()
		escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ").Replace(cmp.Or(strings.TrimSpace(string(value)), setting[1]))
		lines = append(lines, "\t"+setting[0]+` = "`+escaped+"\"\n")
	}
	return strings.Join(lines, "")
}

// gitIgnore returns the user's global ignore file, and adds what the sandbox hides or renames.
func gitIgnore(v *view) []byte {
	content, _ := os.ReadFile(filepath.Join(v.realHome, ".config", "git", "ignore")) // most users have none
	content = fmt.Appendf(content, "\n*%s\n", blockedSuffix)
	for _, rule := range v.rules {
		if (rule.Access == helper.Hide || rule.Access == helper.Blank) && contains(v.dir, rule.Path) {
			content = fmt.Appendln(content, filepath.ToSlash(strings.TrimPrefix(rule.Path, v.dir)))
		}
	}
	return content
}
