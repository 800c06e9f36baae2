package runner

import (
	"os"
	"path/filepath"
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
	rules := policy{effects: []agent.Effect{agent.Write}, dir: dir}
	for _, own := range []string{".env", "data", "errand.yaml"} {
		rules.protected = append(rules.protected, filepath.Join(dir, own))
	}

	for path, want := range map[string]decision{
		"a.txt": grant, "new/deep/a.txt": grant, dir + "/a.txt": grant, "self/a.txt": grant, ".env.example": grant, ".": grant,
		"../a.txt": ask, dir + "-next/a.txt": ask, "/etc/passwd": ask, "~/a.txt": ask, "new/../../a.txt": ask,
		"out/a.txt": ask, "out/../a.txt": ask, "nowhere": ask,
		".env": ask, ".ENV": ask, "settings": ask, "errand.yaml": ask, "data/errand.db": ask,
	} {
		if got := rules.decide(agent.Permission{Effect: agent.Write, Paths: []string{"ok.txt", path}}); got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
	for _, request := range []agent.Permission{
		{Effect: agent.Write}, {Effect: agent.Read, Paths: []string{"a.txt"}}, {Title: "write a.txt", Paths: []string{"a.txt"}},
	} {
		if got := rules.decide(request); got != ask {
			t.Errorf("%+v: got %v", request, got)
		}
	}
}

func TestCommandPatterns(t *testing.T) {
	t.Parallel()
	rules := policy{
		effects:  []agent.Effect{agent.Command},
		commands: config.CommandRules{Allow: []string{"go test *", "git *"}, Ask: []string{"git push *"}, Deny: []string{"sudo *"}},
	}
	for command, want := range map[string]decision{
		"go test ./...": grant, "go  test": grant, "git status": grant,
		"go testx": ask, "rm a": ask, "": ask, "git push": ask, `git "push" origin`: ask,
		"go test ./... && rm a": ask, "go test $(rm a)": ask, "go test > a": ask, "go test\nrm a": ask, "go test `rm a`": ask,
		"sudo ls": refuse, "go test; sudo ls": refuse, "'sudo' ls": refuse,
	} {
		if got := rules.decide(agent.Permission{Effect: agent.Command, Command: command}); got != want {
			t.Errorf("%q: got %v, want %v", command, got, want)
		}
	}
	rules.effects = nil
	if got := rules.decide(agent.Permission{Effect: agent.Command, Command: "go test"}); got != ask {
		t.Errorf("without the effect: got %v", got)
	}
}
