//go:build unix

package proc

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"errand/internal/host/keeper"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await polls for a change in another process, which sends no signal to this one.
func await(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// openAt opens a Supervisor whose jobs outlive it.
func openAt(t testing.TB, dir string) *Supervisor {
	t.Helper()
	s, err := Open(dir, 0)
	must(t, err)
	s.Handover = 2 * time.Minute
	t.Cleanup(s.Close)
	return s
}

func leave(s *Supervisor) {
	s.Detach()
	s.Close()
}

func startJob(t testing.TB, s *Supervisor, script string) *Process {
	t.Helper()
	spec := shell(script)
	spec.Job = "job"
	return start(t, s, spec)
}

func attach(t testing.TB, s *Supervisor, job string, stderr io.Writer) *Process {
	t.Helper()
	p := s.Attach(job, stderr)
	if p == nil {
		t.Fatalf("cannot attach to %q; the jobs are %q", job, s.InheritedJobs())
	}
	return p
}

func expect(t testing.TB, p *Process, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(p.Stdout(), got); string(got) != want {
		t.Fatalf("got %d bytes, %.100q, and %v; want %d bytes, %.100q", n, got[:n], err, len(want), want)
	}
}

func sendLine(t testing.TB, p *Process) {
	t.Helper()
	_, err := io.WriteString(p.Stdin(), "\n")
	must(t, err)
}

// newGate returns a command that waits until open is called. It works while no Errand is attached.
func newGate(t testing.TB) (wait string, open func()) {
	fifo := filepath.Join(t.TempDir(), "gate")
	must(t, syscall.Mkfifo(fifo, 0o600))
	return "read _ <'" + fifo + "'", func() { must(t, os.WriteFile(fifo, []byte("\n"), 0)) }
}

// numbers returns what seq prints.
func numbers(last int) string {
	var text strings.Builder
	for i := range last {
		fmt.Fprintln(&text, i+1)
	}
	return text.String()
}

func keeperPid(p *Process) int { return keeper.ReadRecord(p.record.File).Keeper }

func awaitExit(t testing.TB, pid int) {
	t.Helper()
	await(t, "a process to exit", func() bool { return syscall.Kill(pid, 0) != nil })
}

// releaseAndCheck releases jobs, and checks that nothing of their processes is left.
func releaseAndCheck(t testing.TB, s *Supervisor, jobs ...string) {
	t.Helper()
	for _, job := range jobs {
		s.Release(job)
	}
	s.Close()
	if left, _ := filepath.Glob(filepath.Join(s.dir, recordPrefix+"*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAttachAfterDetach(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]string{"short path": "", "path too long for a socket": strings.Repeat("long", 50)} {
		t.Run(name, func(t *testing.T) {
			s := openAt(t, filepath.Join(t.TempDir(), folder))
			generation := s.Generation()
			first := startJob(t, s, `printf 'one\0\377'; echo early >&2; read _; printf two; echo late >&2; exit 3`)
			for p := first; ; p = attach(t, s, "job", nil) {
				expect(t, p, "one\x00\xff")
				leave(s)
				if exit := p.Wait(); !exit.Stopped {
					t.Errorf("a detached process ended with %+v", exit)
				}
				if s = openAt(t, s.dir); p != first {
					break
				}
			}

			var stderr bytes.Buffer
			p := attach(t, s, "job", &stderr)
			sendLine(t, p)
			out, exit := readAll(t, p), p.Wait()
			if out != "one\x00\xfftwo" || stderr.String() != "early\nlate\n" || exit != (Exit{Code: 3, Status: "exit status 3"}) || p.Pid() != first.Pid() {
				t.Errorf("got %q, %q and %+v from process %d", out, &stderr, exit, p.Pid())
			}
			if s.Generation() != generation {
				t.Error("the generation has changed")
			}
			releaseAndCheck(t, s, "job")
		})
	}
}

func TestResultStaysUntilItIsReleased(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	p := startJob(t, s, "echo done; exit 5")
	for range 3 {
		if out, exit := readAll(t, p), p.Wait(); out != "done\n" || exit.Code != 5 || exit.Stopped {
			t.Fatalf("got %q and %+v", out, exit)
		}
		leave(s)
		s = openAt(t, s.dir)
		p = attach(t, s, "job", nil)
	}
	releaseAndCheck(t, s, "job")
}

func TestProcessWithoutAJobEndsWithErrand(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	p := start(t, s, shell("exec sleep 60"))
	p.link.hangUp() // this is all that the keeper sees of a crash
	awaitExit(t, p.Pid())
	releaseAndCheck(t, s)
}

func TestOverlappingJobs(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	p := start(t, s, shell(`while read line; do echo noise >&2; echo "$line"; done`))
	for _, step := range [][3]string{{"", "", "hello\n"}, {"a", "a1", "A\n"}, {"b", "b1", "BB\n"}, {"c", "", "CCC\n"}, {"b", "b2", "BBBB\n"}} {
		must(t, p.SendJob(step[0], step[1], []byte(step[2])))
		expect(t, p, step[2])
	}
	s.Release("a")
	leave(s)
	if err := p.SendJob("d", "", nil); err == nil {
		t.Error("a job began after Detach")
	}

	s = openAt(t, s.dir)
	p = attach(t, s, "c", nil)
	want := []Job{{Name: "b", Notes: []string{"b1", "b2"}}, {Name: "c", Offset: int64(len("BB\n"))}}
	if got := p.InheritedJobs(); !reflect.DeepEqual(got, want) || s.HasJob("a") {
		t.Errorf("got %+v, want %+v", got, want)
	}
	expect(t, p, "BB\nCCC\nBBBB\n")
	s.Release("b")
	<-p.Released("b")
	<-s.Attached()
	leave(s)

	s = openAt(t, s.dir)
	p = attach(t, s, "c", nil)
	must(t, p.Stdin().Close())
	if out, jobs := readAll(t, p), p.InheritedJobs(); out != "CCC\nBBBB\n" || !reflect.DeepEqual(jobs, []Job{{Name: "c"}}) {
		t.Errorf("got %q for %+v", out, jobs)
	}
	releaseAndCheck(t, s, "c")
}

func TestReleaseStopsAProcessThatNobodyWants(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	p := startJob(t, s, "exec sleep 60")
	leave(s)
	s = openAt(t, s.dir)
	s.Release("job")
	awaitExit(t, p.Pid())
	releaseAndCheck(t, s)
}

func TestOutputThatSpillsToFiles(t *testing.T) {
	t.Parallel()
	s, want := openAt(t, t.TempDir()), numbers(100_000)
	p := startJob(t, s, "seq 100000; read _")
	expect(t, p, want)
	if files, _ := filepath.Glob(p.record.File + ".*"); !slices.Equal(files, []string{p.record.Socket()}) {
		t.Errorf("the output must be in files without a name, but there are %v", files)
	}
	leave(s)

	s = openAt(t, s.dir)
	p = attach(t, s, "job", nil)
	sendLine(t, p)
	if out := readAll(t, p); out != want {
		t.Errorf("got %d bytes, want %d", len(out), len(want))
	}
	releaseAndCheck(t, s, "job")
}

func TestCutOutputIsNoResult(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	p := startJob(t, s, "seq 100000")
	readAll(t, p)
	leave(s)

	s = openAt(t, s.dir)
	p = attach(t, s, "job", nil)
	if exit, out := p.Stop(), readAll(t, p); !exit.Stopped || len(out) >= len(numbers(100_000)) {
		t.Errorf("got %+v with %d bytes", exit, len(out))
	}
}

// checkLost prints more than the keeper can keep while Errand is there, and checks what the next Errand finds.
func checkLost(t *testing.T, s *Supervisor, p *Process) {
	t.Helper()
	generation := s.Generation()
	must(t, p.SendJob("old", "", []byte("100000\n")))
	expect(t, p, numbers(100_000))
	must(t, p.SendJob("new", "", []byte("3\n")))
	expect(t, p, numbers(3))
	leave(s)

	s = openAt(t, s.dir)
	if s.Attach("old", nil) != nil || !s.HasJob("old") || s.Generation() != generation {
		t.Errorf("a job that is lost must be known, and refuse Attach: %q", s.InheritedJobs())
	}
	p = attach(t, s, "new", nil)
	must(t, p.Stdin().Close())
	if out := readAll(t, p); out != numbers(3) {
		t.Errorf("got %.100q", out)
	}
	releaseAndCheck(t, s, "old", "new")
}

const printsNumbers = `while read last; do seq $last; done`

func TestOutputLimitWhileAttached(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	s.keeperLimits.Output = 200 << 10
	checkLost(t, s, start(t, s, shell(printsNumbers)))
}

func TestInputLimit(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	s.keeperLimits.Input = 1 << 20
	piece := strings.Repeat("x", 300<<10)

	reads := start(t, s, shell("cat"))
	for range 8 {
		_, err := io.WriteString(reads.Stdin(), piece)
		must(t, err)
		expect(t, reads, piece)
	}

	ignores := start(t, s, shell("exec sleep 60"))
	for range 5 {
		_, err := io.WriteString(ignores.Stdin(), piece)
		must(t, err)
	}
	if exit := ignores.Wait(); exit != (Exit{Code: -1, Status: "it left over 1 MiB of input unread"}) {
		t.Errorf("got %+v", exit)
	}
}

// TestKeeperEndsItsChild covers each cause that needs no Errand.
func TestKeeperEndsItsChild(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		handover time.Duration
		cause    func(s *Supervisor, keeperPid int) error
	}{
		"the handover is over": {time.Millisecond, func(*Supervisor, int) error { return nil }},
		"SIGTERM":              {time.Hour, func(_ *Supervisor, pid int) error { return syscall.Kill(pid, syscall.SIGTERM) }},
		"the lease is over":    {time.Hour, func(s *Supervisor, _ int) error { return s.ExtendLease(time.Now()) }},
		"the lease is gone":    {time.Hour, func(s *Supervisor, _ int) error { return os.Remove(s.leaseFile) }},
		"errand stop": {time.Hour, func(s *Supervisor, _ int) error {
			if ended, err := EndInherited(s.dir); ended != 1 {
				return fmt.Errorf("ended %d: %w", ended, err)
			}
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := openAt(t, t.TempDir())
			s.Handover = test.handover
			must(t, s.ExtendLease(time.Now().Add(time.Hour)))
			p := startJob(t, s, `trap 'echo goodbye; exit 0' TERM; echo started; while :; do sleep 1 & wait; done`)
			expect(t, p, "started\n")
			generation, pid := s.Generation(), keeperPid(p)
			leave(s)
			must(t, test.cause(s, pid))
			awaitExit(t, pid)
			awaitExit(t, p.Pid())
			if info, err := os.Stat(p.record.Result()); err != nil || info.Mode() != 0o600 {
				t.Fatalf("the result is %v: %v", info, err)
			}
			if _, err := os.Stat(p.record.Temp); err == nil {
				t.Error("the temporary folder is left")
			}

			s = openAt(t, s.dir)
			p = attach(t, s, "job", nil)
			if out, exit := readAll(t, p), p.Wait(); out != "started\n" || !exit.Stopped || s.Generation() != generation {
				t.Errorf("got %q and %+v", out, exit)
			}
			releaseAndCheck(t, s, "job")
		})
	}
}

func TestLeaseEndsTheChildOfAnErrandThatDoesNotRead(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	must(t, s.ExtendLease(time.Now().Add(time.Hour)))
	p := startJob(t, s, "trap '' TERM; echo; exec yes")
	expect(t, p, "\n")
	must(t, s.ExtendLease(time.Now()))
	awaitExit(t, p.Pid())
}

func TestStopDuringEndlessOutput(t *testing.T) {
	t.Parallel()
	p := start(t, openAt(t, t.TempDir()), shell("exec yes"))
	_, err := io.CopyN(io.Discard, p.Stdout(), 1<<20)
	must(t, err)
	if exit := p.Stop(); exit != (Exit{Code: -1, Status: "signal: terminated", Stopped: true}) {
		t.Errorf("got %+v", exit)
	}
}

// A machine that shuts down signals all processes, and the keeper may see the end of its child first.
func TestChildThatIsSignalledWithItsKeeperCountsAsStopped(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	// The subshell signals the keeper when the keeper ends what is left of the child.
	p := startJob(t, s, `(trap "kill $PPID" TERM; kill $$; while :; do sleep 1 & wait; done) & wait`)
	if exit := p.Wait(); exit != (Exit{Code: -1, Status: "signal: terminated", Stopped: true}) {
		t.Errorf("got %+v", exit)
	}
}

func TestKilledKeeperChangesTheGeneration(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		script string
		away   bool
	}{
		"while Errand is there":  {"exec sleep 60", false},
		"while Errand is away":   {"exec sleep 60", true},
		"after its child's exit": {"true", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := openAt(t, t.TempDir())
			p := startJob(t, s, test.script)
			generation, pid := s.Generation(), keeperPid(p)
			if test.script == "true" {
				p.Wait()
			}
			if test.away {
				leave(s)
			}
			must(t, syscall.Kill(pid, syscall.SIGKILL))
			p.Wait()
			awaitExit(t, pid)
			leave(s)

			s = openAt(t, s.dir)
			if s.HasJob("job") || s.Generation() == generation {
				t.Errorf("the jobs are %q, and the generation went from %q to %q", s.InheritedJobs(), generation, s.Generation())
			}
			releaseAndCheck(t, s)
		})
	}
}

func TestGenerationAfterARecordWithoutAKeeper(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		leave   func(r keeper.Record) error
		changes bool
	}{
		"no keeper has started": {func(r keeper.Record) error { return r.Append(keeper.Record{}) }, false},
		"unreadable":            {func(r keeper.Record) error { return os.Mkdir(r.File, 0o700) }, true},
		"unknown version": {func(r keeper.Record) error {
			hello := keeper.JSONFrame(keeper.KindHello, keeper.Hello{Jobs: []Job{{Name: "job"}}})
			must(t, os.WriteFile(r.Result(), append([]byte{keeper.Version + 1}, hello...), 0o600))
			return r.Append(keeper.Record{Keeper: 2})
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := openAt(t, t.TempDir())
			generation := s.Generation()
			s.Close()
			must(t, test.leave(keeper.Record{File: filepath.Join(s.dir, recordPrefix+"OLD")}))
			s = openAt(t, s.dir)
			if changed := s.Generation() != generation; changed != test.changes || s.HasJob("job") {
				t.Errorf("changed is %v, and the jobs are %q", changed, s.InheritedJobs())
			}
			releaseAndCheck(t, s)
		})
	}
}

func TestHeldListener(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	listener, err := s.Listen()
	must(t, err)
	startJob(t, s, "exec sleep 60")
	must(t, listener.Close())
	leave(s)

	client, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	defer client.Close()

	s = openAt(t, s.dir)
	again, err := s.Listen()
	must(t, err)
	defer again.Close()
	if again.Addr().String() != listener.Addr().String() {
		t.Fatalf("it listens on %v, and did on %v", again.Addr(), listener.Addr())
	}
	accepted, err := again.Accept()
	must(t, err)
	defer accepted.Close()
	if accepted.RemoteAddr().String() != client.LocalAddr().String() {
		t.Errorf("accepted %v, want %v", accepted.RemoteAddr(), client.LocalAddr())
	}
	releaseAndCheck(t, s, "job")
}
