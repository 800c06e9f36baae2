//go:build unix

package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestOpenShared(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	shared, err := OpenShared(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer shared.Close()
	alive := start(t, shared, cat())

	// An unlocked folder looks like the folder of a Supervisor that was killed.
	killed := openAt(t, filepath.Join(dir, sharedPrefix+"killed"))
	orphan := startJob(t, killed, "cat")
	leave(killed)

	owner, err := Open(dir, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer owner.Close()
	awaitExit(t, orphan.Pid())
	_, _ = io.WriteString(alive.Stdin(), "still here")
	_ = alive.Stdin().Close()
	if got := readAll(t, alive); got != "still here" {
		t.Errorf("the process of the open Supervisor wrote %q", got)
	}
	shared.Close()
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestSidePipes(t *testing.T) {
	t.Parallel()
	s := openSupervisor(t, 0)
	p := start(t, s, Spec{Argv: []string{"sh", "-c"}, SidePipes: true, Prepare: func(setup Setup) ([]string, error) {
		return []string{fmt.Sprintf(`cat; echo noise; test "$TMPDIR" = %q && cat <&%s >&%s`, setup.Temp, setup.In, setup.Out)}, nil
	}})
	_, _ = io.WriteString(p.Stdin(), "hello")
	_ = p.Stdin().Close()
	p.Wait()
	if readAll(t, p) != "hello" || p.StderrTail() != "noise" {
		t.Errorf("the pipes are crossed: the standard error has %q", p.StderrTail())
	}

	var temp string
	_, err := s.Start(t.Context(), Spec{Argv: []string{"true"}, Prepare: func(setup Setup) ([]string, error) {
		temp = setup.Temp
		return nil, io.ErrShortWrite
	}})
	if _, missing := os.Stat(temp); !errors.Is(err, io.ErrShortWrite) || missing == nil {
		t.Errorf("got %v, and for its folder %v", err, missing)
	}
}
