package app

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"errand/internal/core/errs"
)

// askGit returns what git prints in a folder, or "" if it fails. Use only commands that run no hook or filter.
func askGit(dir string, args ...string) string {
	out, _ := exec.Command("git", append([]string{"-C", dir, "-c", "core.fsmonitor=false"}, args...)...).Output()
	return strings.TrimSpace(string(out))
}

// hideFromGit makes the repository that holds a file ignore every file of its name. It refuses a file that git already tracks.
func hideFromGit(path string) error {
	dir, name := filepath.Split(path)
	gitDir := askGit(dir, "rev-parse", "--path-format=absolute", "--git-common-dir")
	switch {
	case gitDir == "" || askGit(dir, "check-ignore", name) != "":
		return nil
	case askGit(dir, "ls-files", name) != "":
		return errs.Refuse(errs.ErrConflict, "git tracks %s, so a secret there would be committed; run `git rm --cached %s`, or export a variable and type ${NAME}", path, name)
	}
	if err := addExclude(gitDir, name); err != nil {
		return fmt.Errorf("make git ignore %s: %w; add it to .gitignore", path, err)
	}
	return nil
}

// addExclude follows no link out of the git folder, because an agent may have made one there.
func addExclude(gitDir, pattern string) error {
	root, err := os.OpenRoot(gitDir)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = root.Mkdir("info", 0o755) // It may exist. OpenFile reports any other failure.
	file, err := root.OpenFile("info/exclude", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "\n%s\n", pattern)
	return errors.Join(err, file.Close())
}
