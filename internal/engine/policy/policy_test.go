package policy

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/agent"
	"errand/internal/config"
)

func TestFileEffectsHoldOnlyInsideTheFolder(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	dir := filepath.Join(root, "work")
	must(t, os.MkdirAll(filepath.Join(dir, "data"), 0o755))
	must(t, os.MkdirAll(filepath.Join(root, "other", "deep"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, ".env"), nil, 0o600))
	for link, target := range map[string]string{"out": "../other/deep", "nowhere": "../other/new", "settings": ".env", "self": "."} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	rules := Policy{Effects: []agent.Effect{agent.Write}, Dir: dir}
	for _, own := range []string{".env", "data", "errand.yaml"} {
		rules.Protected = append(rules.Protected, filepath.Join(dir, own))
	}

	for path, want := range map[string]Decision{
		"a.txt": Allow, "new/deep/a.txt": Allow, dir + "/a.txt": Allow, "self/a.txt": Allow, ".env.example": Allow, ".": Ask, "self": Ask,
		"../a.txt": Ask, dir + "-next/a.txt": Ask, "/etc/passwd": Ask, "~/a.txt": Ask, "new/../../a.txt": Ask,
		"out/a.txt": Ask, "out/../a.txt": Ask, "nowhere": Ask,
		".env": Ask, ".ENV": Ask, "settings": Ask, "errand.yaml": Ask, "data/errand.db": Ask,
	} {
		if got := rules.Decide(agent.Permission{Effect: agent.Write, Paths: []string{"ok.txt", path}}); got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
	for _, request := range []agent.Permission{
		{Effect: agent.Write}, {Effect: agent.Read, Paths: []string{"a.txt"}}, {Title: "write a.txt", Paths: []string{"a.txt"}},
	} {
		if got := rules.Decide(request); got != Ask {
			t.Errorf("%+v: got %v", request, got)
		}
	}
}

func TestCommandPatterns(t *testing.T) {
	t.Parallel()
	rules := Policy{
		Effects:  []agent.Effect{agent.Command},
		Commands: config.CommandRules{Allow: []string{"go test *", "git *"}, Ask: []string{"git push *"}, Deny: []string{"sudo *"}},
	}
	for command, want := range map[string]Decision{
		"go test ./...": Allow, "go  test": Allow, "git status": Allow,
		"go testx": Ask, "rm a": Ask, "": Ask, "git push": Ask, `git "push" origin`: Ask,
		"go test ./... && rm a": Ask, "go test $(rm a)": Ask, "go test > a": Ask, "go test\nrm a": Ask, "go test `rm a`": Ask,
		"sudo ls": Deny, "go test; sudo ls": Deny, "'sudo' ls": Deny,
	} {
		if got := rules.Decide(agent.Permission{Effect: agent.Command, Command: command}); got != want {
			t.Errorf("%q: got %v, want %v", command, got, want)
		}
	}
	rules.Effects = nil
	if got := rules.Decide(agent.Permission{Effect: agent.Command, Command: "go test"}); got != Ask {
		t.Errorf("without the effect: got %v", got)
	}
}

func TestDenySeesEveryCommandInALine(t *testing.T) {
	t.Parallel()
	rules := Policy{Effects: []agent.Effect{agent.Command}, Commands: config.CommandRules{Deny: []string{"rm *"}}}
	for command, want := range map[string]Decision{
		"rm a": Deny, "LANG=C rm a": Deny, "/bin/rm a": Deny, `r\m a`: Deny, `"r"m a`: Deny, "! rm a": Deny, "time rm a": Deny,
		"if true; then rm a; fi": Deny, "for f in *; do rm $f; done": Deny, `echo "$(rm a)"`: Deny, "ls | xargs -n 1 rm": Deny,
		"env -i rm a": Deny, "bash -lc 'rm a'": Deny, `sh -c "ls && sh -c 'rm a'"`: Deny,
		"/bin/r? a": Ask, "ls 'open": Ask, "echo 'a; rm b'": Ask, "ls " + strings.Repeat("a", maxLine): Ask,
		strings.Repeat("(", maxLine): Ask,
		"git rm a":                   Allow, "echo rm a": Allow, "ls *.go": Allow, "export A=1": Allow,
	} {
		if got := rules.Decide(agent.Permission{Effect: agent.Command, Command: command}); got != want {
			t.Errorf("%.50q: got %v, want %v", command, got, want)
		}
	}
}

func TestAFolderThatHoldsPrivateFilesIsNotGranted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	template := filepath.Join(dir, "chats", config.ConversationPlaceholder)
	anns, bobs := ConversationDir(template, "ann"), ConversationDir(template, "bob")
	must(t, errors.Join(os.MkdirAll(anns, 0o700), os.MkdirAll(bobs, 0o700), os.MkdirAll(filepath.Join(dir, "bot"), 0o700)))
	must(t, os.WriteFile(filepath.Join(dir, "bot", ".env"), nil, 0o600))
	rules := Policy{
		Effects: []agent.Effect{agent.Read, agent.Write}, DirTemplates: []string{template},
		Protected: []string{filepath.Join(dir, "bot", ".env"), filepath.Join(dir, "later", ".env")},
	}
	for _, c := range []struct {
		dir, path   string
		read, write Decision
	}{
		{dir, ".", Ask, Ask}, {dir, "bot", Ask, Ask}, {dir, "bot/notes.txt", Allow, Allow}, {dir, "later", Allow, Ask},
		{dir, "chats", Ask, Ask}, {dir, bobs, Ask, Ask}, {dir, bobs + "/a.txt", Ask, Ask}, {dir, "chats/README", Allow, Allow},
		{anns, ".", Allow, Allow}, {anns, "a.txt", Allow, Allow}, {anns, bobs, Ask, Ask},
	} {
		rules.Dir = c.dir
		for effect, want := range map[agent.Effect]Decision{agent.Read: c.read, agent.Write: c.write} {
			if got := rules.Decide(agent.Permission{Effect: effect, Paths: []string{c.path}}); got != want {
				t.Errorf("%s %s from %s: got %v, want %v", effect, c.path, c.dir, got, want)
			}
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
