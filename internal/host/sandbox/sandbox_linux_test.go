package sandbox_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"errand/internal/config"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
)

func TestReadAndWriteWidenTheSandbox(t *testing.T) {
	for _, m := range []mode{namespaces, landlock} {
		t.Run(m.String(), func(t *testing.T) {
			f := newFixture(t, m)
			f.config.Sandbox.Read = []string{f.root + "/extra", f.root + "/ws"}
			f.config.Agents["coder"].Sandbox = &config.Sandbox{Write: []string{f.root + "/cache"}}
			f.mustRun(f.policy(), `cd "$ROOT"; cat extra/file; echo x >cache/file
				if (echo x >extra/file) || cat ws/.env || cat ws/errand.yaml || cat ws/work/other/file; then exit 1; fi`)
		})
	}
}

func TestPathsAndScriptsThatAreNotUTF8(t *testing.T) {
	for _, m := range []mode{namespaces, landlock} {
		t.Run(m.String(), func(t *testing.T) {
			f := newFixture(t, m)
			f.dir += "/caf\xe9"
			must(t, os.Mkdir(f.dir, 0o700))
			f.mustRun(f.policy(), "echo x >th\xe9")
			_, err := os.Stat(f.dir + "/th\xe9")
			must(t, err)
		})
	}
}

func TestAKeyInACommandDoesNotOpenItsFolder(t *testing.T) {
	f := newFixture(t, landlock)
	key := f.env["HOME"] + "/.ssh/named"
	must(t, os.WriteFile(key, nil, 0o600))
	f.mustRun(f.policy().WithProgram([]string{"ssh", "-i", key}), `cat ~/.ssh/named; if cat "$ROOT/home/.ssh/key"; then exit 1; fi`)
}

func TestAStepsOwnSandboxDoesNotConfineOtherSteps(t *testing.T) {
	f := newFixture(t, landlock)
	f.policy()
	f.dir = f.root + "/extra"
	policy, err := f.manager.ForStep(f.dir, "sh", &config.Sandbox{})
	must(t, err)
	f.mustRun(policy, "echo x >file")
	if other, err := f.manager.ForStep(f.dir, "sh", nil); other != nil || err != nil {
		t.Errorf("got %s, %v", other.Describe(), err)
	}
}

func TestRefusalsNameTheWayOn(t *testing.T) {
	for name, test := range map[string]struct {
		mode    mode
		arrange func(*fixture)
		want    string
	}{
		"no tier":                  {mode{tier: sandbox.None}, func(*fixture) {}, "the test has chosen this tier"},
		"config inside the folder": {landlock, (*fixture).overlap, "set dir to a folder that does not hold that path"},
		"restricted network":       {landlock, func(f *fixture) { f.config.Sandbox.Network = []string{"none"} }, "network setting needs namespaces"},
		"nested sandbox":           {landlock, func(f *fixture) { f.config.Agents["coder"].Preset = "nested" }, "starts a sandbox of its own"},
		"the whole home":           {namespaces, func(f *fixture) { f.dir = f.env["HOME"] }, "holds your whole home"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, test.mode)
			test.arrange(f)
			_, err := f.start(f.policy(), "echo started")
			if _, refused := errors.AsType[*sandbox.RefusedError](err); !refused ||
				!strings.Contains(err.Error(), test.want) || !strings.Contains(err.Error(), "set agents.coder.sandbox to off") {
				t.Errorf("got %v, want a refusal with %q", err, test.want)
			}
		})
	}
}

func TestAnAgentDoesNotGetTheHomeByDefault(t *testing.T) {
	f := newFixture(t, landlock)
	f.overlap()
	t.Setenv("HOME", f.dir)
	f.env["HOME"] = f.dir
	f.policy()
	if f.dir = f.manager.AgentDir("coder", f.dir); f.dir != f.config.Workspace+"/errand-work" {
		t.Fatalf("the agent's folder is %s", f.dir)
	}
	f.mustRun(f.policy(), `echo x >file; if cat ../.env; then exit 1; fi`)
}

func TestLandlockServesAWorkspaceWithoutAConfig(t *testing.T) {
	f := newFixture(t, landlock)
	f.overlap()
	f.mustRun(nil, `rm errand.yaml .env`)
	f.config.File = ""
	f.mustRun(f.policy(), `echo planted >errand.yaml`)
	f.mustRun(nil, `test -e errand.yaml.blocked && ! test -e errand.yaml`)
}

func TestConfigStaysHiddenAfterAnEditorReplacesIt(t *testing.T) {
	f := newFixture(t, namespaces)
	f.overlap()
	// The mount table shows when the helper has noticed. If it never does, the test times out.
	process, err := f.start(f.policy(), `echo ready; read saved
		until grep -q "$PWD/.env " /proc/self/mountinfo && grep -q "$PWD/errand.yaml " /proc/self/mountinfo; do :; done
		cat .env errand.yaml 2>/dev/null || true; (echo planted >errand.yaml) 2>/dev/null || true`)
	must(t, err)
	output := bufio.NewReader(process.Stdout())
	_, err = output.ReadString('\n')
	must(t, err)
	for _, name := range []string{"/.env", "/errand.yaml"} {
		f.write("ws/saved", "new secret\n")
		must(t, os.Rename(f.dir+"/saved", f.dir+name))
	}
	fmt.Fprintln(process.Stdin())
	if rest, _ := io.ReadAll(output); len(rest) > 0 || process.Wait().Code != 0 {
		t.Errorf("the child read %q, and ended with %v", rest, process.Wait())
	}
	f.mustRun(nil, `test "$(cat errand.yaml)" = "new secret"`)
}

func TestPlaceholdersAreRemoved(t *testing.T) {
	f := newFixture(t, namespaces)
	f.overlap()
	must(t, os.Remove(f.dir+"/.env"))
	f.mustRun(f.policy(), `if (echo planted >.env); then exit 1; fi`)
	f.mustRun(nil, `! test -e .env`)
}

func TestPlantedFilesAreKeptAndReported(t *testing.T) {
	f := newFixture(t, landlock)
	policy := f.policy()
	f.mustRun(policy, `echo planted >.git/hooks/old; printf '[branch "new"]\n\tremote = origin\n[remote "origin"]\n\turl = git@example.com:a/b\n' >>.git/config`)
	f.mustRun(nil, `grep planted .git/hooks/old.blocked; grep dummy .git/hooks/old; grep origin .git/config`)
	if notes := policy.Notes(); len(notes) != 1 || !strings.Contains(notes[0], ".git/hooks/old.blocked") {
		t.Errorf("notes: %q", notes)
	}
}

func TestNetwork(t *testing.T) {
	serve := func(text string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	listed, unlisted, tools := serve("listed"), serve("unlisted"), serve("tools")
	for name, test := range map[string]struct{ network, reachable []string }{
		"default": {nil, []string{listed, unlisted, tools}},
		"list":    {[]string{listed}, []string{listed, tools}},
		"none":    {[]string{"none"}, []string{tools}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, namespaces)
			f.config.Sandbox.Network, f.options.ToolsURL = test.network, "http://"+tools
			policy := f.policy()
			for _, address := range []string{listed, unlisted, tools} {
				want := slices.Contains(test.reachable, address)
				if output, got := f.run(policy, `"$SELF" client tcp `+address); got != want {
					t.Errorf("direct connection to %s: %v, want %v: %s", address, got, want, output)
				}
				if test.network == nil {
					continue
				}
				output, _ := f.run(policy, `"$SELF" client proxy http://`+address)
				if strings.HasPrefix(output, "200 ") != want || !want && !strings.Contains(output, "add it to network under agents.coder.sandbox") {
					t.Errorf("the proxy answered for %s: %s", address, output)
				}
				if notes := policy.Notes(); (len(notes) == 0) != want {
					t.Errorf("notes for %s: %q", address, notes)
				}
			}
		})
	}
}

func TestWhichStepsAreConfined(t *testing.T) {
	f := newFixture(t, namespaces)
	f.mustRun(f.policy(), `mkdir sub; ln -s "$ROOT/extra" link`)
	for _, test := range []struct {
		dir, program string
		own          *config.Sandbox
		confined     bool
	}{
		{f.dir, "sh", nil, true},
		{f.dir + "/sub", "sh", nil, true},
		{f.root + "/extra", f.dir + "/script", nil, true},
		{f.root + "/extra", "sh", &config.Sandbox{}, true},
		{f.root + "/extra", "sh", nil, false},
		{f.dir, "sh", &config.Sandbox{Off: true}, false},
	} {
		if policy, err := f.manager.ForStep(test.dir, test.program, test.own); err != nil || (policy != nil) != test.confined {
			t.Errorf("%+v: got %s, %v", test, policy.Describe(), err)
		}
	}
	if _, err := f.manager.ForStep(f.dir+"/link", "sh", nil); err == nil || !strings.Contains(err.Error(), "a link that leads out") {
		t.Errorf("a step behind an agent's link: %v", err)
	}
}

func TestProcessesAreSharedOnlyWithTheSameFolderAndPolicy(t *testing.T) {
	f := newFixture(t, namespaces)
	first := f.policy()
	if !first.Serves(f.policy()) || first.IsShareable() || first.Serves(first.WithAttachments(f.root+"/data/files/other")) {
		t.Error("a process with one chat's files must serve that chat, and no other")
	}
	f.config.Sandbox.Network = []string{"none"}
	second := f.policy()
	f.dir = f.root + "/ws/work/other"
	if first.Serves(second) || second.Serves(f.policy()) || first.Serves(nil) {
		t.Error("a process serves another policy or folder")
	}
}

func TestExitStatusIsTheProgramsOwn(t *testing.T) {
	for _, m := range modes {
		t.Run(m.String(), func(t *testing.T) {
			f := newFixture(t, m)
			for script, want := range map[string]proc.Exit{"exit 7": {Code: 7, Status: "exit status 7"}, "kill -9 $$": {Code: -1, Status: "signal: killed"}} {
				process, err := f.start(f.policy(), script)
				must(t, err)
				if got := process.Wait(); got != want {
					t.Errorf("%s: got %v, want %v", script, got, want)
				}
			}
		})
	}
}

func TestPruneRemovesTheHomeOfADeletedFolder(t *testing.T) {
	f := newFixture(t, landlock)
	f.mustRun(f.policy(), `mkdir -p ~/cache/module; touch ~/cache/module/file; chmod 500 ~/cache/module`)
	for want := range 2 {
		if removed, err := f.manager.Prune(0); removed != want || err != nil {
			t.Fatalf("removed %d homes, want %d: %v", removed, want, err)
		}
		must(t, os.RemoveAll(f.dir))
	}
}
