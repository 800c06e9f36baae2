package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// fillDisk makes each of the keeper's writes to a file fail.
func fillDisk(t *testing.T, p *Process) {
	must(t, unix.Prlimit(keeperPid(p), unix.RLIMIT_FSIZE, &unix.Rlimit{}, nil))
}

// bytesWritten returns how much a process has written.
func bytesWritten(pid int) (n int) {
	counts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid))
	_, rest, _ := strings.Cut(string(counts), "wchar:")
	_, _ = fmt.Sscan(rest, &n)
	return n
}

func TestChildWaitsForErrandWhenItsOutputCannotBeKept(t *testing.T) {
	t.Parallel()
	for _, cause := range []string{"limit", "full disk"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			s := openAt(t, t.TempDir())
			if cause == "limit" {
				s.keeperLimits.Output = 512 << 10 // more than a socket holds, so the keeper first sees that Errand has left
			}
			wait, open := newGate(t)
			p := startJob(t, s, wait+"; exec seq 200000")
			if cause == "full disk" {
				fillDisk(t, p)
			}
			leave(s)
			open()
			last := 0
			await(t, "the child to wait", func() bool {
				if !isRunning(p.Pid()) {
					t.Fatal("the child did not wait")
				}
				before := last
				time.Sleep(50 * time.Millisecond)
				last = bytesWritten(p.Pid())
				return last > 64<<10 && last == before
			})

			s = openAt(t, s.dir)
			p = attach(t, s, "job", nil)
			if out, exit := readAll(t, p), p.Wait(); out != numbers(200_000) || exit.Code != 0 || exit.Stopped {
				t.Errorf("got %d bytes and %+v", len(out), exit)
			}
			releaseAndCheck(t, s, "job")
		})
	}
}

func TestFullDiskWhileAttached(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	p := start(t, s, shell(printsNumbers))
	fillDisk(t, p)
	checkLost(t, s, p)
}

func TestResultThatCannotBeSavedChangesTheGeneration(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	s.Handover = time.Millisecond
	p := startJob(t, s, "exec sleep 60")
	generation, pid := s.Generation(), keeperPid(p)
	fillDisk(t, p)
	leave(s)
	awaitExit(t, pid)
	if s = openAt(t, s.dir); s.HasJob("job") || s.Generation() == generation {
		t.Errorf("the generation is still %q, or there are jobs: %q", generation, s.InheritedJobs())
	}
	releaseAndCheck(t, s)
}

// TestNoDescriptorIsLeft must not run in parallel, because it counts the descriptors of the whole test.
func TestNoDescriptorIsLeft(t *testing.T) {
	restart := func() int {
		s := openAt(t, t.TempDir())
		listener, err := s.Listen()
		must(t, err)
		for _, job := range []string{"a", "b"} {
			must(t, start(t, s, shell("cat")).SendJob(job, "", nil))
		}
		must(t, listener.Close())
		leave(s)
		releaseAndCheck(t, openAt(t, s.dir), "a", "b")
		open, _ := filepath.Glob("/proc/self/fd/*")
		count := 0
		for _, fd := range open {
			if target, _ := os.Readlink(fd); strings.HasPrefix(target, "socket:") || strings.HasPrefix(target, s.dir) {
				count++
			}
		}
		return count
	}
	if first, second := restart(), restart(); second > first {
		t.Errorf("%d descriptors became %d", first, second)
	}
}

func TestChildKeepsErrandsScheduling(t *testing.T) {
	t.Parallel()
	p := start(t, openSupervisor(t, 0), shell("cat"))
	own, errOwn := unix.SchedGetAttr(0, 0)
	child, errChild := unix.SchedGetAttr(p.Pid(), 0)
	must(t, errors.Join(errOwn, errChild))
	if child.Policy != own.Policy {
		t.Errorf("the child has the policy %d, and Errand %d", child.Policy, own.Policy)
	}
}
