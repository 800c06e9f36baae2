package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/test/testkit/outside"
)

// inEachTier runs a script with `errand sandbox`, in a fresh home and with no sandbox settings. prepare
// installs a toolchain and writes a project into the folder named project.
func inEachTier(t *testing.T, prepare func(t *testing.T, f *fixture, home string), script string, want ...string) {
	t.Parallel()
	for _, tier := range linuxTiers {
		t.Run(string(tier), func(t *testing.T) {
			f := newFixture(t, botConfig("{kind: command, command: [cat], dir: project}"))
			home := filepath.Join(filepath.Dir(f.dir), "home")
			check(t, os.MkdirAll(home, 0o700))
			prepare(t, f, home)
			// The last command fails, so that errand names the tier.
			p := f.startInTier(tier, "sandbox", "bot", "--", "sh", "-ec", script+"\nexit 42")
			if code := p.wait(); code != 42 {
				t.Fatalf("exit %d\n%s%s", code, p.stdout, p.stderr)
			}
			wantContains(t, p.stdout.String(), want...)
			wantContains(t, p.stderr.String(), "It ran in a sandbox: "+string(tier))
		})
	}
}

func TestSandboxRunsGitCommit(t *testing.T) {
	inEachTier(t, func(_ *testing.T, f *fixture, _ string) {
		// The sandbox has no key to sign with, so it must not get that setting.
		f.write("../home/.gitconfig", "[user]\nname = Author A\nemail = a@example.com\n[commit]\ngpgsign = true\n")
		f.write("project/a.txt", "a")
		f.shell("git init -q project")
	}, "git switch -qc topic; git add .; git commit -qm First; git log --format='%an <%ae> %s'", "Author A <a@example.com> First")
}

func TestSandboxRunsGoTest(t *testing.T) {
	outside.Slow(t) // it compiles the standard library twice
	inEachTier(t, func(t *testing.T, f *fixture, home string) {
		root, err := exec.Command("go", "env", "GOROOT").Output()
		check(t, err)
		check(t, os.Mkdir(filepath.Join(home, "sdk"), 0o755))
		check(t, os.Symlink(strings.TrimSpace(string(root)), filepath.Join(home, "sdk", "go")))
		f.env = append(f.env, "PATH="+filepath.Join(home, "sdk", "go", "bin")+":/usr/bin:/bin")
		f.write("project/go.mod", "module tiny\n")
		f.write("project/tiny_test.go", "package tiny\nimport \"testing\"\nfunc TestTemp(t *testing.T) { t.TempDir() }\n")
	}, "go test -vet=off -gcflags='all=-N -l'", "ok  \ttiny") // the cache is empty, and unoptimized code builds faster
}

func TestSandboxRunsNpmCI(t *testing.T) {
	inEachTier(t, func(t *testing.T, f *fixture, home string) {
		// This is the layout of nvm.
		prefix := filepath.Join(home, ".nvm", "versions", "node", "v1")
		check(t, os.MkdirAll(filepath.Dir(prefix), 0o755))
		check(t, os.Symlink(filepath.Dir(filepath.Dir(outside.Node(t))), prefix))
		f.env = append(f.env, "PATH="+filepath.Join(prefix, "bin")+":/usr/bin:/bin")
		f.write("../home/.npmrc", "//registry.example.com/:_authToken=dummy\n")
		f.write("project/.npmrc", "offline=true\naudit=false\nupdate-notifier=false\n")
		f.write("dep/package.json", `{"name": "dep", "version": "1.0.0", "bin": "cli.js"}`)
		f.write("dep/cli.js", "#!/usr/bin/env node\nconsole.log('dep has run')\n")
		f.write("project/package.json", `{"name": "tiny", "scripts": {"test": "dep"}, "dependencies": {"dep": "file:dep.tgz"}}`)
		f.shell("tar czf project/dep.tgz dep; cd project; npm install --package-lock-only")
	}, "npm ci; npm test", "dep has run")
}
