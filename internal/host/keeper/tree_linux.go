package keeper

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"errand/internal/host/sandbox/helper"
)

// A tree is a process and its descendants, as found in /proc. A process belongs to the tree if its TMPDIR is
// the tree's private folder, or if its parent or another process in its session belongs. The keeper adopts
// every process that loses its parent, so one can escape only after the keeper was killed.
type tree struct {
	marker   []byte
	leader   int // zero for a tree that was left by a crash
	started  time.Time
	sessions map[int]bool
	members  []int // the result of the last call to alive
}

// childTree returns the tree of a process that the keeper has just started.
func childTree(pid int, temp string) *tree {
	t := newTree(temp)
	t.leader, t.started, t.sessions[pid] = pid, time.Now(), true
	return t
}

func leftoverTree(r Record) *tree {
	t := newTree(r.Temp)
	if r.leaderIsRunning() {
		t.sessions[r.Leader] = true
	}
	return t
}

func newTree(temp string) *tree {
	return &tree{marker: []byte("TMPDIR=" + temp), sessions: map[int]bool{}}
}

func (t *tree) alive() bool {
	if t.leader != 0 && !helper.HasChildren() {
		return false
	}
	self, _ := readStat(os.Getpid())
	var others []procStat
	for _, pid := range listPids(t.lowestPid()) {
		// This process's own session is skipped, even if Errand was started from inside the tree.
		s, ok := readStat(pid)
		if !ok || s.dead || s.session == self.session || s.session == 0 {
			continue
		}
		if !t.sessions[s.session] && t.hasMarker(pid) {
			t.sessions[s.session] = true
		}
		others = append(others, s)
	}

	t.members = t.members[:0]
	found := map[int]bool{self.pid: t.leader != 0}
	for grew := true; grew; {
		grew = false
		for _, s := range others {
			if !found[s.pid] && (t.sessions[s.session] || found[s.parent]) {
				found[s.pid], t.sessions[s.session], grew = true, true, true
				t.members = append(t.members, s.pid)
			}
		}
	}
	return len(t.members) > 0
}

// lowestPid returns the lowest id that a member can have, so that a short command does not search older
// processes. Ids rise until they wrap around, and they cannot complete a full cycle within half a second.
func (t *tree) lowestPid() int {
	if t.leader == 0 || time.Since(t.started) > 500*time.Millisecond {
		return 0
	}
	load, _ := os.ReadFile("/proc/loadavg")
	newest, _ := strconv.Atoi(string(bytes.TrimSpace(load[bytes.LastIndexByte(load, ' ')+1:])))
	if newest < t.leader {
		return 0
	}
	return t.leader
}

func (t *tree) hasMarker(pid int) bool {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	for entry := range bytes.SplitSeq(environ, []byte{0}) {
		if bytes.HasPrefix(entry, t.marker) {
			return true
		}
	}
	return false
}

func (t *tree) terminate() { t.signal(syscall.SIGTERM) }
func (t *tree) kill()      { t.signal(syscall.SIGKILL) }

func (t *tree) signal(sig syscall.Signal) {
	for _, pid := range t.members {
		_ = syscall.Kill(pid, sig)
	}
}

// release kills the process group of the main process. This covers children that were forked during the last
// search, and systems without /proc.
func (t *tree) release() { _ = syscall.Kill(-t.leader, syscall.SIGKILL) }

func listPids(lowest int) []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer closeAll(dir)
	names, _ := dir.Readdirnames(0)
	var pids []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && pid >= lowest {
			pids = append(pids, pid)
		}
	}
	return pids
}

// A procStat holds some fields of /proc/PID/stat.
type procStat struct {
	pid, parent, session int
	dead                 bool
	started              string // in ticks since boot
}

func readStat(pid int) (procStat, bool) {
	// These indexes count from the field after the program's name, which can contain spaces and brackets.
	const state, parent, session, threads, started = 0, 1, 3, 17, 19
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) <= started {
		return procStat{}, false
	}
	s := procStat{pid: pid, started: fields[started], dead: fields[state] == "Z" && fields[threads] == "1"}
	s.parent, _ = strconv.Atoi(fields[parent])
	s.session, _ = strconv.Atoi(fields[session])
	return s, true
}

// BootID is different after each start of the machine. It is empty if that cannot be told.
var BootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

func startTime(pid int) string {
	s, ok := readStat(pid)
	if !ok {
		return ""
	}
	return BootID() + "/" + s.started
}
