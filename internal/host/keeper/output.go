package keeper

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"
)

// maxChunk is the largest payload of a frame of output.
const maxChunk = 32 << 10

// An output sends the child's output to Errand, and keeps it for as long as a job needs it.
type output struct {
	limit int64

	// sendMu is held while the journal is changed or read, and during each write to conn, which may block.
	sendMu  sync.Mutex
	changed sync.Cond
	conn    connection // nil while no Errand is attached
	journal journal
	// abandoned means that output no longer waits for an Errand.
	abandoned bool
	// stopping means that new output is not kept. What a child says while it is stopped is no result of its jobs.
	stopping atomic.Bool
	frame    []byte
	// exit is the last frame, once the child has ended.
	exit []byte

	// mu is never held for long, so that Errand's frames are handled while Errand does not read.
	mu   sync.Mutex
	jobs []*job // oldest first
	end  position
}

// A position counts the bytes of all frames so far, and the bytes of the standard output in them.
type position struct{ frames, stdout int64 }

type job struct {
	Job
	start position
}

func newOutput(filePrefix string, limit int64) *output {
	o := &output{limit: limit, journal: journal{filePrefix: filePrefix}, frame: make([]byte, 0, headerSize+maxChunk)}
	o.changed.L = &o.sendMu
	return o
}

// addNote adds a note to a job. A new job begins after the output so far.
func (o *output) addNote(name, note string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.IndexFunc(o.jobs, func(j *job) bool { return j.Name == name })
	if i < 0 {
		i, o.jobs = len(o.jobs), append(o.jobs, &job{Job{Name: name}, o.end})
	}
	if note != "" {
		o.jobs[i].Notes = append(o.jobs[i].Notes, note)
	}
}

func (o *output) release(name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.jobs = slices.DeleteFunc(o.jobs, func(j *job) bool { return j.Name == name })
	if o.sendMu.TryLock() { // otherwise the next frame does this
		o.journal.trim(o.oldest().frames)
		o.sendMu.Unlock()
	}
}

func (o *output) hasJobs() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.jobs) > 0
}

// oldest returns where the output that a job needs begins. The caller holds o.mu.
func (o *output) oldest() position {
	for _, j := range o.jobs {
		if !j.Lost {
			return j.start
		}
	}
	return o.end
}

// send keeps one frame, and sends it to Errand. It waits while Errand is slow, or is away and the frame cannot be kept.
func (o *output) send(kind Kind, payload []byte) {
	o.sendMu.Lock()
	defer o.sendMu.Unlock()
	for o.conn == nil && !o.abandoned && !o.canKeep(headerSize+len(payload)) {
		o.changed.Wait()
	}
	o.frame = AppendFrame(o.frame[:0], kind, payload)
	if !o.stopping.Load() {
		o.keep(kind, o.frame)
	}
	o.write(o.frame)
}

func (o *output) canKeep(size int) bool {
	o.mu.Lock()
	fits := len(o.jobs) > 0 && o.end.frames-o.oldest().frames+int64(size) <= o.limit
	o.mu.Unlock()
	return fits && o.journal.makeRoom(size) == nil
}

func (o *output) keep(kind Kind, frame []byte) {
	failed := o.journal.makeRoom(len(frame)) != nil
	o.journal.append(frame)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.end.frames += int64(len(frame))
	if kind == KindStdout {
		o.end.stdout += int64(len(frame) - headerSize)
	}
	for _, j := range o.jobs {
		if !failed && o.end.frames-j.start.frames <= o.limit {
			break
		}
		j.Lost = true
	}
	o.journal.trim(o.oldest().frames)
}

// finish sends the last frame.
func (o *output) finish(exit Exit) {
	o.sendMu.Lock()
	defer o.sendMu.Unlock()
	o.exit = JSONFrame(KindExit, exit)
	o.write(o.exit)
}

func (o *output) write(frame []byte) {
	if o.conn != nil {
		_, _ = o.conn.Write(frame) // the reader of the connection notices its end
	}
}

// attach sends a new Errand all that is kept, in the background. New output waits until that is done.
func (o *output) attach(conn connection, pid int) {
	o.sendMu.Lock()
	o.conn = conn
	go func() {
		defer o.sendMu.Unlock()
		defer o.changed.Broadcast()
		if conn.sendVersion() != nil || o.replay(conn, pid) != nil {
			_ = conn.Close()
		}
	}()
}

// detach forgets a connection, which must be closed.
func (o *output) detach() {
	o.sendMu.Lock()
	defer o.sendMu.Unlock()
	o.conn = nil
}

func (o *output) stopWaiting() {
	o.sendMu.Lock()
	defer o.sendMu.Unlock()
	o.abandoned = true
	o.changed.Broadcast()
}

// save writes what a new Errand would be sent.
func (o *output) save(to io.Writer, pid int) error {
	o.sendMu.Lock()
	defer o.sendMu.Unlock()
	if _, err := to.Write([]byte{Version}); err != nil {
		return err
	}
	return o.replay(to, pid)
}

// replay writes the Hello and the frames that are kept. The caller holds o.sendMu.
func (o *output) replay(to io.Writer, pid int) error {
	o.mu.Lock()
	hello, from := Hello{Pid: pid}, o.oldest()
	for _, j := range o.jobs {
		j.Offset = j.start.stdout - from.stdout
		hello.Jobs = append(hello.Jobs, j.Job)
	}
	o.mu.Unlock()
	if _, err := to.Write(JSONFrame(KindHello, hello)); err != nil {
		return err
	}
	if err := o.journal.writeTo(to, from.frames); err != nil || o.exit == nil {
		return err
	}
	_, err := to.Write(o.exit)
	return err
}
