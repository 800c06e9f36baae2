package proc

import (
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"errand/internal/host/keeper"
)

// A Job is work whose output a keeper keeps until it is released, so that the next Errand can attach to it.
type Job = keeper.Job

// SendJob writes to Stdin, and in the same step adds a note to a job, which begins if it is new. The next Errand
// finds a note if and only if the process got its input. With an empty job, SendJob only writes.
func (p *Process) SendJob(job, note string, input []byte) error {
	if job == "" {
		_, err := p.Stdin().Write(input)
		return err
	}
	s := p.supervisor
	s.mu.Lock()
	refused := s.detached && s.Handover > 0
	if !refused {
		s.addJob(job, p)
	}
	s.mu.Unlock()
	if refused {
		return ErrClosed
	}
	return p.send(keeper.JobInput(job, note, input))
}

// addJob notes which process has a job. The caller must hold s.mu.
func (s *Supervisor) addJob(job string, p *Process) {
	if s.jobs[job] == nil {
		s.jobs[job] = p
		p.jobs++
	}
}

// InheritedJobs returns the jobs that the process had when this Errand found it, oldest first.
func (p *Process) InheritedJobs() []Job { return p.hello.Jobs }

// Released is closed when one of the InheritedJobs has been released.
func (p *Process) Released(job string) <-chan struct{} { return p.released[job] }

// InheritedJobs lists the jobs of earlier Errands that have not been released.
func (s *Supervisor) InheritedJobs() (jobs []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for job, p := range s.jobs {
		if p.released[job] != nil {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// HasJob reports whether a job has begun, and has not been released.
func (s *Supervisor) HasJob(job string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.jobs[job] != nil
}

// Attach returns the process of an earlier Errand that has a job. Its Stdout begins with the output of its
// oldest job. Attach returns nil if no keeper has the job's whole output. See Spec for stderr.
func (s *Supervisor) Attach(job string, stderr io.Writer) *Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.jobs[job]
	if p == nil || !p.inherited {
		return nil
	}
	s.markAttached(job)
	for _, j := range p.hello.Jobs {
		if j.Name == job && !j.Lost {
			p.attached = true
			p.startReading(stderr)
			return p
		}
	}
	return nil
}

// Attached is closed when each job of an earlier Errand has been attached to or released.
func (s *Supervisor) Attached() <-chan struct{} { return s.allAttached }

// markAttached takes a job off the list of those that wait. The caller must hold s.mu.
func (s *Supervisor) markAttached(job string) {
	if s.unattached[job] {
		delete(s.unattached, job)
		if len(s.unattached) == 0 {
			close(s.allAttached)
		}
	}
}

// Release lets a keeper forget a job, if there is one. Call it when the job's result is stored, or is not wanted.
// A process of an earlier Errand that nobody has attached to is stopped with its last job.
func (s *Supervisor) Release(job string) {
	s.mu.Lock()
	p := s.jobs[job]
	if p == nil || p.detached {
		s.mu.Unlock()
		return
	}
	delete(s.jobs, job)
	s.markAttached(job)
	if released := p.released[job]; released != nil {
		close(released)
	}
	p.jobs--
	_, linked := s.linked[p]
	isLast := p.jobs == 0
	if isLast && p.inherited && !p.attached {
		s.requestStop(p)
	}
	s.mu.Unlock()

	if linked {
		_ = p.link.send(keeper.AppendFrame(nil, keeper.KindRelease, []byte(job))) // forget clears up after a keeper that is gone
	} else if isLast {
		p.record.Remove()
	}
}

// Detach leaves each process that has a job with its keeper, for the next Errand. Nothing more is sent to it,
// and its Done is closed. If Handover is zero, that applies only to the processes of an earlier Errand.
func (s *Supervisor) Detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.detached = true
	for p := range s.linked {
		s.detachIfKept(p)
	}
}

// CancelHandover makes the running processes end with this Errand, even if it is killed before Close. It waits
// until the keepers have been told, but not for long.
func (s *Supervisor) CancelHandover() {
	s.mu.Lock()
	s.noHandover = true
	count := len(s.linked)
	sent := make(chan error, count)
	for p := range s.linked {
		go func() { sent <- p.cancelHandover() }()
	}
	s.mu.Unlock()
	timeout := time.After(time.Second)
	for range count {
		select {
		case <-sent: // an error means that the process has ended
		case <-timeout:
			return
		}
	}
}

func (p *Process) cancelHandover() error {
	return p.send(keeper.AppendFrame(nil, keeper.KindNoHandover, nil))
}

// detachIfKept detaches from a process that can outlive this Errand. The caller must hold s.mu.
func (s *Supervisor) detachIfKept(p *Process) {
	if p.jobs > 0 && (p.inherited || s.Handover > 0) {
		p.detached = true
		p.link.close()
		p.stdout.stopBlocking()
		p.startReading(nil)
	}
}

// generationFile holds the boot's id and the generation.
const generationFile = "generation"

// Generation returns an id that stays the same across restarts for as long as no job can have been lost. So
// if work was to start under the current id, and no keeper has its job, then it never started. The id changes
// when the machine restarts or a keeper is killed. It is empty if it cannot be kept.
func (s *Supervisor) Generation() string {
	file, boot := filepath.Join(s.dir, generationFile), keeper.BootID()
	if boot == "" {
		return ""
	}
	stored, _ := os.ReadFile(file) // a missing file begins a new generation
	if id, current := strings.CutPrefix(string(stored), boot+" "); current {
		return id
	}
	id := rand.Text()[:13]
	if os.WriteFile(file, []byte(boot+" "+id), 0o600) != nil {
		return ""
	}
	return id
}

// NewGeneration makes the next Errand with the records in dir assume that jobs may have been lost.
func NewGeneration(dir string) { _ = os.Remove(filepath.Join(dir, generationFile)) }
