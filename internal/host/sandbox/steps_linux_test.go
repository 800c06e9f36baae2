package sandbox_test

import (
	"errors"
	"strings"
	"testing"

	"errand/internal/host/sandbox"
)

func (f *fixture) stepPolicy(dir, program string) *sandbox.Policy {
	f.Helper()
	policy, err := f.manager.ForStep(dir, program, nil)
	must(f, err)
	return policy
}

func TestAnAgentsProgramWritesOnlyTheAgentsFolder(t *testing.T) {
	for _, m := range []mode{namespaces, landlock} {
		for _, dir := range []string{"ws", "extra"} {
			t.Run(m.String()+"/"+dir, func(t *testing.T) {
				f := newFixture(t, m)
				f.write(dir+"/input", "text")
				f.mustRun(f.policy(), `printf '#!/bin/sh\ncat input >"$ROOT/ws/work/mine/output"\n' >script; chmod +x script`)
				f.dir = f.root + "/" + dir
				f.mustRun(f.stepPolicy(f.dir, f.root+"/ws/work/mine/script"),
					`"$ROOT/ws/work/mine/script"; if touch new || cat "$ROOT/ws/.env" || cat "$ROOT/ws/work/other/file"; then exit 1; fi`)
				if policy := f.stepPolicy(f.dir, "sh"); policy != nil {
					t.Errorf("the owner's next step is confined: %s", policy.Describe())
				}
			})
		}
	}
}

func TestOnlyATurnMakesAFolderAnAgents(t *testing.T) {
	f := newFixture(t, namespaces)
	f.overlap()
	f.config.File = ""
	f.mustRun(f.policy().ForCheck(), `test -e ~/.dummy/login.json`)
	if policy := f.stepPolicy(f.dir, "sh"); policy != nil {
		t.Errorf("after a check, a step is confined: %s", policy.Describe())
	}
	f.mustRun(f.policy(), `touch ~/session`)
	f.mustRun(f.policy().ForCheck(), `test -e ~/session`)

	_, entry, found := strings.Cut(f.stepPolicy(f.dir, "sh").Explain(errors.New("failed")).Error(), "and delete ")
	if !found {
		t.Fatal("the error does not say how to release the workspace")
	}
	f.mustRun(nil, "rm -r "+strings.Fields(entry)[0])
	if policy := f.stepPolicy(f.dir, "sh"); policy != nil {
		t.Errorf("after the release, a step is confined: %s", policy.Describe())
	}
}

func TestABlockedFileIsNeverReplaced(t *testing.T) {
	f := newFixture(t, landlock)
	f.mustRun(f.policy(), `echo first >.envrc`)
	f.mustRun(f.policy(), `echo second >.envrc`)
	f.mustRun(nil, `grep first .envrc.blocked; grep second .envrc.2.blocked; ! test -e .envrc`)
}

func TestANewDotEnvIsBlockedOnlyInTheWorkspace(t *testing.T) {
	for _, m := range []mode{namespaces, landlock} {
		t.Run(m.String(), func(t *testing.T) {
			f := newFixture(t, m)
			f.mustRun(f.policy(), `echo KEY=project >.env`)
			f.mustRun(nil, `grep project .env`)

			f.overlap()
			f.mustRun(nil, `rm errand.yaml .env`)
			f.config.File = ""
			f.mustRun(f.policy(), `echo KEY=planted >.env`)
			f.mustRun(nil, `test -e .env.blocked && ! test -e .env`)
		})
	}
}
