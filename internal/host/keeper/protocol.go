package keeper

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"slices"
	"time"

	"errand/internal/host/sandbox/helper"
)

// Version is the first byte that a keeper sends. Errand attaches to the keepers of earlier releases, so add
// only frames and fields that the other side can ignore. Any other change needs a new version, and Errand
// must then still read this one.
const Version = 1

// A Kind says what a frame holds. A frame is its kind, the length of its payload in four bytes, and the payload.
type Kind byte

// Frames from Errand.
const (
	// KindPlan is a Plan as JSON. It is the first frame of the first connection.
	KindPlan       Kind = 'P'
	KindInput      Kind = 'I'
	KindCloseInput Kind = 'C'
	// KindJobInput adds a note to a job, and input with it. See JobInput.
	KindJobInput Kind = 'J'
	// KindRelease names a job whose result Errand has stored.
	KindRelease Kind = 'R'
	KindStop    Kind = 'S'
	// KindNoHandover says that the child must end with this connection.
	KindNoHandover Kind = 'N'
)

// Frames from a keeper.
const (
	// KindHello is a Hello as JSON. It is the first frame of each connection. The output since the start of
	// the oldest job follows, and then new output.
	KindHello  Kind = 'h'
	KindStdout Kind = 'o'
	KindStderr Kind = 'e'
	// KindNotice is a text from the sandbox's proxy.
	KindNotice Kind = 'n'
	// KindExit is an Exit as JSON. It is the last frame.
	KindExit Kind = 'x'
)

// A Plan tells a new keeper what to run.
type Plan struct {
	Command
	Record Record
	// SidePipes connects the input and the output to SideIn and SideOut. The child's standard input is then
	// empty, and its standard output is merged into its standard error.
	SidePipes bool
	// Job, if set, is a job that begins with the child.
	Job string
	// Input, unless nil, is the child's whole input.
	Input []byte
	// Handover is how long a child with a job goes on without Errand.
	Handover time.Duration
	// LeaseFile, if set, is a file whose time of modification is in the future. The child is killed when that time comes.
	LeaseFile string
	// Holds means that the keeper is started with a file, which it sends to each Errand that attaches.
	Holds  bool
	Limits Limits
}

// Convert returns a copy of the plan in which all paths, arguments and variables are converted. See helper.Escape.
func (p Plan) Convert(convert func(string) string) Plan {
	for _, path := range []*string{&p.Path, &p.Dir, &p.LeaseFile, &p.Record.File, &p.Record.Temp} {
		*path = convert(*path)
	}
	p.Args, p.Env = helper.ConvertAll(p.Args, convert), helper.ConvertAll(p.Env, convert)
	if p.Sandbox != nil {
		p.Sandbox = new(p.Sandbox.Convert(convert))
	}
	return p
}

// Limits say how many bytes a keeper holds.
type Limits struct {
	// Input is how much may wait for a child that does not read it. Past it, the child is ended.
	Input int64
	// Output is how much is kept for jobs. Past it, or on a full disk, the child waits for Errand's return. If
	// Errand is there, the oldest job goes on but can no longer be attached to.
	Output int64
}

// A Command is a program, and how to confine it.
type Command struct {
	Path, Dir string
	Args, Env []string
	// Sandbox is set if the program starts through the helper, on Linux.
	Sandbox *helper.Plan
	// Proxy configures the ProxyFunc. It serves the listeners that the helper opens, or else Listener.
	Proxy    json.RawMessage `json:",omitempty"`
	Listener *os.File        `json:"-"`
}

// A ProxyFunc serves a child's private network in the background. It reports what it refuses through notify.
type ProxyFunc func(config json.RawMessage, listeners []*os.File, notify func(text string)) error

// A ServiceFunc runs inside a keeper, in the place of a child. It must return soon after the end of its input.
type ServiceFunc func(in io.Reader, out io.Writer)

// An Extension is code that only some keepers need. The package that has it enters the keeper under a name of its own.
type Extension struct {
	Proxy   ProxyFunc
	Service ServiceFunc
}

// A Hello describes a keeper's child.
type Hello struct {
	// Error says why the child could not start. No other frame follows it.
	Error string `json:"error,omitempty"`
	Pid   int    `json:"pid"`
	Jobs  []Job  `json:"jobs,omitempty"`
}

// A Job is work whose output the keeper keeps until Errand releases it: a command, or one prompt to an agent.
type Job struct {
	Name string `json:"name"`
	// Notes are the texts that Errand has stored with the job, oldest first.
	Notes []string `json:"notes,omitempty"`
	// Offset is how many bytes of the standard output that follows the Hello are older than the job.
	Offset int64 `json:"offset"`
	// Lost means that the job's output did not fit, and cannot be sent again.
	Lost bool `json:"lost,omitempty"`
}

// An Exit describes how a child ended.
type Exit struct {
	// Code is -1 if a signal ended the child.
	Code int `json:"code"`
	// Status is text such as "exit status 3" or "signal: killed".
	Status string `json:"status"`
	// Stopped means that the child did not end by itself.
	Stopped bool `json:"stopped,omitempty"`
}

const headerSize = 5

// AppendFrame appends one frame to buf.
func AppendFrame(buf []byte, kind Kind, payload []byte) []byte {
	buf = binary.BigEndian.AppendUint32(append(buf, byte(kind)), uint32(len(payload)))
	return append(buf, payload...)
}

// JSONFrame returns a frame with one of this file's types, all of which can be encoded.
func JSONFrame(kind Kind, value any) []byte {
	payload, _ := json.Marshal(value)
	return AppendFrame(nil, kind, payload)
}

// JobInput returns a frame that begins a job unless it has begun, adds a note to it, and writes to the child's
// input. A keeper does all of that or none, so the notes say exactly what the child was sent. Neither job nor
// note may hold a NUL.
func JobInput(job, note string, input []byte) []byte {
	return AppendFrame(nil, KindJobInput, slices.Concat([]byte(job+"\x00"+note+"\x00"), input))
}

func parseJobInput(payload []byte) (job, note string, input []byte) {
	name, rest, _ := bytes.Cut(payload, []byte{0})
	text, input, _ := bytes.Cut(rest, []byte{0})
	return string(name), string(text), input
}

// A Reader reads frames.
type Reader struct {
	from *bufio.Reader
	// unread is the size of the last frame, if that is still in the buffer.
	unread int
}

// NewReader returns a Reader whose buffer holds the largest frame of output.
func NewReader(from io.Reader) *Reader {
	return &Reader{from: bufio.NewReaderSize(from, headerSize+maxChunk)}
}

// Next returns the next whole frame. The payload is valid until the next call.
func (r *Reader) Next() (Kind, []byte, error) {
	_, _ = r.from.Discard(r.unread) // these bytes are in the buffer
	r.unread = 0
	header, err := r.from.Peek(headerSize)
	if err != nil {
		return 0, nil, err
	}
	kind, size := Kind(header[0]), headerSize+int(binary.BigEndian.Uint32(header[1:]))
	var frame []byte
	if size <= r.from.Size() {
		frame, err = r.from.Peek(size)
		r.unread = size
	} else {
		frame = make([]byte, size)
		_, err = io.ReadFull(r.from, frame)
	}
	if err != nil {
		return 0, nil, err
	}
	return kind, frame[headerSize:], nil
}
