package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// indexConfig is the config of a WorkTree's IndexDir.
const indexConfig = `[core]
	looseCompression = 1
	bigFileThreshold = 8m
	fsync = none
[advice]
	addEmbeddedRepo = false
[gc]
	auto = 0
`

// rawAttributes turn off every conversion, so that a Snapshot has the exact bytes of each file.
const rawAttributes = "* -text -filter -ident -working-tree-encoding\n"

// noPushURL takes the place of the address that git push would use. An agent reads it in git's error.
const noPushURL = "this checkout cannot push. Use the tool checkout_push, or ask the person to send /push"

// Contents say what a new WorkTree has that needs care.
type Contents struct {
	HasSubmodules, UsesLFS bool
	// IsConverted means that attributes make some files differ from their stored form, as eol=crlf does.
	IsConverted bool
}

// Clone fills the folder, which must be empty, with a commit on a new branch. An empty commit starts a new history.
// The new repository borrows the source's objects, and gets a copy of those in Saved.
//
// This git is not confined, so no agent may have had the folder since it was emptied.
func (w WorkTree) Clone(ctx context.Context, source Repo, commit, branch string) (Contents, error) {
	checkOut := []string{"-c", "checkout.workers=0", "checkout", "--quiet", "-B", branch, commit}
	if commit == "" {
		checkOut = []string{"symbolic-ref", "HEAD", "refs/heads/" + branch}
	}
	clone := []string{
		"clone", "--quiet", "--shared", "--no-checkout", "--template=", "--config", "remote.origin.pushurl=" + noPushURL,
		"--config", "include.path=" + w.AuthorFile, "--config", "gc.auto=0", source.Dir, ".",
	}
	for _, args := range [][]string{clone, checkOut} {
		if _, err := w.unconfined(ctx, "", args...); err != nil {
			return Contents{}, err
		}
	}

	gitDir := filepath.Join(w.Dir, ".git")
	err := errors.Join(
		os.MkdirAll(filepath.Join(gitDir, "hooks"), 0o700), // the sandbox can lock only what exists
		os.CopyFS(filepath.Join(gitDir, "objects", "pack"), os.DirFS(filepath.Join(w.Saved.Dir, "objects", "pack"))),
		initGitDir(w.IndexDir, indexConfig, []Repo{w.Saved, {Dir: gitDir}}),
		os.WriteFile(filepath.Join(w.IndexDir, "info", "attributes"), []byte(rawAttributes), 0o600),
	)
	if err != nil || commit == "" {
		return Contents{}, err
	}
	if err := copyIndex(filepath.Join(gitDir, "index"), filepath.Join(w.IndexDir, "index")); err != nil {
		return Contents{}, err
	}
	return w.inspect(ctx)
}

func (w WorkTree) unconfined(ctx context.Context, input string, args ...string) (string, error) {
	return command{argv: append([]string{"git"}, args...), dir: w.Dir, input: input}.output(ctx, w.Saved.Procs)
}

// copyIndex keeps the file's time, by which git knows which entries it cannot trust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, content, 0o600), os.Chtimes(to, time.Time{}, info.ModTime()))
}

// inspect finds the Contents. It makes the next Snapshot read the converted files again.
func (w WorkTree) inspect(ctx context.Context) (contents Contents, err error) {
	special, err := w.unconfined(ctx, "", "ls-files", "--", ".gitmodules", ":(glob)**/.gitattributes")
	contents.HasSubmodules = strings.Contains(special, ".gitmodules")
	if err != nil || !strings.Contains(special, ".gitattributes") {
		return contents, err
	}
	list := func(pathspecs ...string) string {
		entries, failure := w.unconfined(ctx, "", append([]string{"ls-files", "-z", "--stage", "--"}, pathspecs...)...)
		err = errors.Join(err, failure)
		return entries
	}
	contents.UsesLFS = list(":(attr:filter=lfs)") != ""
	converted := list(":(attr:eol=crlf)", ":(attr:ident)") + list(":(exclude,attr:!working-tree-encoding)")
	if contents.IsConverted = converted != ""; contents.IsConverted && err == nil {
		_, err = w.unconfined(ctx, converted, "--git-dir", w.IndexDir, "update-index", "-z", "--index-info")
	}
	return contents, err
}

// An Author is who commits.
type Author struct{ Name, Email string }

// SetAuthor sets who makes the next commits, also for an agent's process that is already running.
func (w WorkTree) SetAuthor(who Author) error {
	content := fmt.Sprintf("[user]\n\tname = %s\n\temail = %s\n", configValue(who.Name), configValue(who.Email))
	if current, _ := os.ReadFile(w.AuthorFile); string(current) == content {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(w.AuthorFile), 0o700); err != nil {
		return err
	}
	return os.WriteFile(w.AuthorFile, []byte(content), 0o600)
}
