package proc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"errand/internal/host/keeper"
	"errand/internal/host/sandbox"
)

// inherit takes over the processes that an earlier Errand left. It ends those that have no job, and what is
// left of those whose keeper is gone.
func (s *Supervisor) inherit() error {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	var all sync.WaitGroup
	names := map[string]bool{}
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry.Name(), ".")
		if strings.HasPrefix(name, recordPrefix) && !names[name] {
			names[name] = true
			all.Go(func() { s.inheritOne(keeper.Record{File: filepath.Join(s.dir, name)}) })
		}
	}
	cleanAbandonedShared(s.dir)
	all.Wait()
	if len(s.unattached) == 0 {
		close(s.allAttached)
	}
	return nil
}

func (s *Supervisor) inheritOne(record keeper.Record) {
	l, hello, err := reconnect(record)
	record = readRecord(record.File)
	if err != nil {
		s.clearAway(record, record.Keeper != 0 || errors.Is(err, errSilent)) // a silent keeper may yet start its child
		return
	}
	var state processState
	_ = json.Unmarshal(record.State, &state) // a keeper that has just exited has taken its record along
	p := newProcess(s, state.Capped && s.limit > 0)
	p.record, p.link, p.hello, p.inherited, p.sandboxState = record, l, hello, true, state.Sandbox

	s.mu.Lock()
	s.running.Add(1)
	s.linked[p] = struct{}{}
	if p.capped {
		s.slotsUsed++
	}
	p.released = map[string]chan struct{}{}
	for _, job := range hello.Jobs {
		p.released[job.Name] = make(chan struct{})
		s.addJob(job.Name, p)
		s.unattached[job.Name] = true
	}
	if s.inheritedListener == nil && len(hello.Jobs) > 0 {
		s.inheritedListener = l.held
	} else {
		_ = l.held.Close() // it may be nil
	}
	s.mu.Unlock()
	if len(hello.Jobs) == 0 {
		p.Stop()
	}
}

// reconnect greets a record's keeper, or else opens the result that the keeper has left.
func reconnect(record keeper.Record) (l *link, hello keeper.Hello, err error) {
	var failures error
	for _, open := range []func() (io.ReadWriteCloser, error){
		func() (io.ReadWriteCloser, error) { return dialKeeper(record.Socket()) },
		func() (io.ReadWriteCloser, error) { return os.Open(record.Result()) }, // writes to it fail, as to a keeper that is gone
	} {
		l = &link{}
		if l.conn, err = open(); err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		if hello, err = l.greet(); err == nil {
			return l, hello, nil
		}
		failures = errors.Join(failures, err)
		l.close()
		_ = l.held.Close() // it may be nil
	}
	return nil, hello, failures
}

// readRecord leaves out the temporary folder of a damaged record, so that no other folder is removed in its place.
func readRecord(file string) keeper.Record {
	r := keeper.ReadRecord(file)
	if !filepath.IsAbs(r.Temp) || filepath.Base(r.Temp) != filepath.Base(file) {
		return keeper.Record{File: file, Keeper: r.Keeper}
	}
	return r
}

// clearAway ends what is left of a process that has lost its keeper.
func (s *Supervisor) clearAway(record keeper.Record, mayHaveJobs bool) {
	if mayHaveJobs {
		NewGeneration(s.dir)
	}
	if record.Temp != "" {
		record.EndProcesses()
	}
	record.Remove()
}

// EndInherited ends the processes that are recorded in dir, and returns how many were still running. The results
// of their jobs stay for the next Open. No open Supervisor may use dir.
func EndInherited(dir string) (ended int, err error) {
	s, err := Open(dir, 0)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for p := range s.linked {
		if _, err := os.Stat(p.record.Result()); err != nil && p.jobs > 0 {
			ended++
		}
	}
	return ended, nil
}

// RestoreSandboxes resumes watching the folders of the processes that an earlier Errand left. Call it before
// the first Start or Attach.
func (s *Supervisor) RestoreSandboxes(manager *sandbox.Manager) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for p := range s.linked {
		if p.jobs > 0 {
			p.sandbox = manager.Restore(p.sandboxState)
		}
	}
}

// Listen returns a listener on loopback that keepers hold open. It has the same port after a restart, and a
// child's connection to it waits meanwhile. Call it once, before the first Start.
func (s *Supervisor) Listen() (listener net.Listener, err error) {
	if s.inheritedListener != nil {
		listener, err = net.FileListener(s.inheritedListener)
	} else {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, err
	}
	if s.held, err = shareListener(listener.(*net.TCPListener)); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// InheritedListener returns the listener that an earlier Errand got from Listen, or nil if no keeper holds it.
func (s *Supervisor) InheritedListener() net.Listener {
	if s.inheritedListener == nil {
		return nil
	}
	listener, _ := net.FileListener(s.inheritedListener) // after an error, the calls wait for the next Errand
	return listener
}

// ExtendLease sets the time at which keepers kill their children, even if Errand is frozen or gone. It applies
// to the processes that start after its first call, which must come before the first Start.
func (s *Supervisor) ExtendLease(until time.Time) error {
	if s.leaseFile == "" {
		file, err := os.OpenFile(filepath.Join(s.dir, "lease"), os.O_CREATE, 0o600)
		if err != nil {
			return fmt.Errorf("keep the lease: %w", err)
		}
		_ = file.Close()
		s.leaseFile = file.Name()
	}
	return os.Chtimes(s.leaseFile, until, until)
}
