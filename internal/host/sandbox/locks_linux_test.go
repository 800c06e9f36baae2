package sandbox_test

import (
	"fmt"
	"testing"
)

func TestAnAgentsLockIsRemovedOnlyWhenNoChildUsesItsHome(t *testing.T) {
	const takeLock = "mkdir -p ~/.nested; mkdir ~/.nested/lock"
	for _, m := range []mode{namespaces, landlock} {
		t.Run(m.String(), func(t *testing.T) {
			f := newFixture(t, m)
			holder, err := f.start(f.policy(), takeLock+"; echo locked; cat")
			must(t, err)
			_, err = fmt.Fscanln(holder.Stdout(), new(string))
			must(t, err)
			f.mustRun(f.policy(), "test -d ~/.nested/lock")

			holder.Stop()
			f.mustRun(f.policy(), takeLock)
		})
	}
}

func TestRemovingALockDoesNotFollowALinkOutOfTheHome(t *testing.T) {
	f := newFixture(t, namespaces)
	f.write("extra/lock", "")
	f.mustRun(f.policy(), `ln -s "$ROOT/extra" ~/.nested`)
	f.config.Sandbox.Read = []string{f.root + "/extra"}
	f.mustRun(f.policy(), `test -e "$ROOT/extra/lock"`)
}
