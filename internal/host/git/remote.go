package git

import (
	"context"
	"encoding/base64"
	"errors"
	"os"
	"strconv"
	"strings"

	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
)

// A Remote is a repository that Errand fetches from and pushes to, with the user's own credentials.
type Remote struct {
	// URL may be a folder. It may hold a password, so it is never an argument or part of a file.
	URL string
	// User and Password, if set, take the place of the user's own credentials for an HTTP URL.
	User, Password string
	// Sandbox confines a push to a folder whose hooks an agent could have written.
	Sandbox *sandbox.Policy
}

// credentialVariables tell git, ssh and credential helpers where the user's credentials are.
var credentialVariables = []string{
	"GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "GIT_SSL_CAINFO", "GIT_CONFIG_GLOBAL", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS",
}

// remoteName is the name of the Remote in a command.
const remoteName = "errand-remote"

func userEnv() map[string]string {
	env := map[string]string{}
	for _, name := range credentialVariables {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	return env
}

func (r Repo) remoteCommand(remote Remote, args ...string) command {
	c := r.command(args...)
	c.hasUserConfig, c.env = true, userEnv()
	settings := []struct{ key, value string }{
		{"remote." + remoteName + ".url", remote.URL},
		{"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", "60"}, // a server that has gone silent
	}
	if remote.Password != "" {
		header := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(remote.User+":"+remote.Password))
		settings = append(settings, []struct{ key, value string }{
			{"credential.helper", ""}, {"http.followRedirects", "false"}, {"http." + remote.URL + ".extraHeader", header},
		}...)
	}
	c.env["GIT_CONFIG_COUNT"] = strconv.Itoa(len(settings))
	for i, s := range settings {
		c.env["GIT_CONFIG_KEY_"+strconv.Itoa(i)], c.env["GIT_CONFIG_VALUE_"+strconv.Itoa(i)] = s.key, s.value
	}
	return c
}

// Fetch makes the repository's branches and tags those of the remote, and the given refs too. Calls must not overlap.
func (r Repo) Fetch(ctx context.Context, from Remote, refs ...string) error {
	fetch := r.remoteCommand(from, "fetch", "--quiet", "--prune", "--update-shallow", "--no-write-fetch-head", "--no-recurse-submodules",
		remoteName, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
	for _, ref := range refs {
		fetch.argv = append(fetch.argv, "+"+ref+":"+ref)
	}
	_, err := fetch.output(ctx, r.Procs)
	if err != nil && ctx.Err() == nil && r.removeLocks() {
		_, err = fetch.output(ctx, r.Procs)
	}
	return err
}

// DefaultBranch returns the branch that the remote's HEAD names, or "" if it names none that exists.
func (r Repo) DefaultBranch(ctx context.Context, of Remote) (string, error) {
	out, err := r.remoteCommand(of, "ls-remote", "--symref", remoteName, "HEAD").output(ctx, r.Procs)
	for line := range strings.Lines(out) {
		target, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if branch, isBranch := strings.CutPrefix(target, "ref: refs/heads/"); isBranch && name == "HEAD" {
			return branch, err
		}
	}
	return "", err
}

// RemoteBranches returns the names of a remote's branches.
func (r Repo) RemoteBranches(ctx context.Context, of Remote) (branches []string, err error) {
	out, err := r.remoteCommand(of, "ls-remote", "--heads", remoteName).output(ctx, r.Procs)
	for line := range strings.Lines(out) {
		if _, branch, found := strings.Cut(strings.TrimSpace(line), "\trefs/heads/"); found {
			branches = append(branches, branch)
		}
	}
	return branches, err
}

// ErrCheckedOut means that the remote is a working copy, and is on the branch.
var ErrCheckedOut = errors.New("the branch is checked out")

// Push moves a remote branch to a commit, but only if the branch is still at expected. An empty expected means
// that the branch must not exist.
func (r Repo) Push(ctx context.Context, to Remote, commit, branch, expected string) error {
	ref := "refs/heads/" + branch
	push := r.remoteCommand(to, "push", "--quiet", "--no-verify", "--no-follow-tags", "--no-recurse-submodules",
		"--force-with-lease="+ref+":"+expected, remoteName, commit+":"+ref)
	push.sandbox = to.Sandbox
	_, err := push.output(ctx, r.Procs)
	if err != nil && strings.Contains(err.Error(), "(branch is currently checked out)") {
		return ErrCheckedOut
	}
	return err
}

// UserIdentity returns the name and address in the user's own git config. Either may be empty.
func UserIdentity(ctx context.Context, procs *proc.Supervisor) Author {
	read := func(key string) string {
		c := command{argv: []string{"git", "config", "--global", "--includes", key}, dir: os.TempDir(), env: userEnv(), hasUserConfig: true}
		value, _ := c.output(ctx, procs) // it fails if there is none
		return value
	}
	return Author{read("user.name"), read("user.email")}
}
