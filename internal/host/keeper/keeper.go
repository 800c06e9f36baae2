// Package keeper is the small process that stands between Errand and each of its children. It holds the
// child's pipes and exit status, so that the child can go on while Errand restarts.
//
// Errand names each piece of work that it gives a child: a job. The keeper keeps all output since the start
// of the oldest job, and sends it again to the next Errand. Errand releases a job when it has stored the result.
//
// When Errand's connection ends, a child with no job is ended at once, and any other child after the handover
// time. A keeper whose child has ended saves what it would have sent in a file, and exits.
//
// Errand starts its own binary again under the name Name, and this package's init function takes over. So
// import only small packages here, for the reason that package helper gives.
package keeper

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"errand/internal/host/sandbox/helper"
)

// A connection links a keeper to one Errand.
type connection interface {
	io.ReadWriteCloser
	// sendVersion sends the first byte, together with the file that the keeper holds.
	sendVersion() error
}

type keeper struct {
	plan   Plan
	child  *child
	output *output
	// released signals that a job was released.
	released chan struct{}
	saved    bool
}

// start reads the plan from the first connection, and starts the child. It returns nil if that fails.
func start(conn connection, frames *Reader, extension Extension) *keeper {
	k := &keeper{released: make(chan struct{}, 1)}
	_, payload, err := frames.Next()
	if err != nil || json.Unmarshal(payload, &k.plan) != nil {
		return nil
	}
	k.plan = k.plan.Convert(helper.Unescape)
	k.output = newOutput(k.plan.Record.File, k.plan.Limits.Output)
	if k.plan.Job != "" {
		k.output.addNote(k.plan.Job, "")
	}
	if extension.Service != nil {
		k.child, err = startService(&k.plan, k.output, extension.Service)
	} else {
		k.child, err = startChild(&k.plan, k.output, extension.Proxy)
	}
	if err != nil {
		k.plan.Record.Remove()
		_ = conn.sendVersion() // if Errand is gone, nobody needs the error
		_, _ = conn.Write(JSONFrame(KindHello, Hello{Error: err.Error()}))
		return nil
	}
	if k.plan.Input != nil {
		k.child.input.write(k.plan.Input)
		k.child.input.close()
	}
	k.plan.Command, k.plan.Input = Command{}, nil
	return k
}

// run serves one Errand at a time, until the child has ended and no Errand needs the keeper.
func (k *keeper) run(first connection, frames *Reader, later <-chan connection, terminated <-chan os.Signal) {
	var (
		disconnected = k.serve(first, frames)
		ended        = k.child.ended
		incoming     <-chan connection
		handoverOver <-chan time.Time
	)
	if k.plan.LeaseFile != "" {
		go k.watchLease()
	}
	// A result that cannot be saved, as on a full disk, waits here until the handover is over.
	for ended != nil || terminated != nil && k.output.hasJobs() && (disconnected != nil || handoverOver != nil && !k.saveResult()) {
		select {
		case <-disconnected:
			disconnected, incoming = nil, later
			if k.output.hasJobs() {
				handoverOver = time.After(k.plan.Handover)
			} else {
				k.giveUp()
			}
		case conn := <-incoming:
			disconnected, incoming, handoverOver = k.serve(conn, NewReader(conn)), nil, nil
		case <-handoverOver:
			handoverOver = nil
			k.giveUp()
		case <-terminated:
			terminated = nil
			k.child.keeperSignalled.Store(true)
			k.giveUp()
		case <-ended:
			ended = nil
		case <-k.released:
		}
	}
	k.output.stopWaiting() // this also waits for a replay that is still being sent
	if k.output.hasJobs() {
		k.saveResult() // if this fails, the record remains without a result, which tells Errand that jobs were lost
	} else {
		k.plan.Record.Remove()
	}
}

// saveResult saves what the next Errand would be sent, and reports whether that is on disk.
func (k *keeper) saveResult() bool {
	k.saved = k.saved || k.plan.Record.saveResult(func(to io.Writer) error { return k.output.save(to, k.child.pid) }) == nil
	return k.saved
}

// giveUp ends the child, and stops waiting for an Errand to take its output.
func (k *keeper) giveUp() {
	k.child.stop(stopGrace)
	go k.output.stopWaiting()
}

// serve greets an Errand, and obeys it in the background. The channel is closed when the connection has ended.
func (k *keeper) serve(conn connection, frames *Reader) <-chan struct{} {
	disconnected := make(chan struct{})
	k.output.attach(conn, k.child.pid)
	go func() {
		defer close(disconnected)
		defer k.output.detach()
		defer conn.Close()
		for {
			kind, payload, err := frames.Next()
			if err != nil {
				return
			}
			k.handle(kind, payload)
		}
	}()
	return disconnected
}

func (k *keeper) handle(kind Kind, payload []byte) {
	switch kind {
	case KindInput:
		k.writeInput(payload)
	case KindJobInput:
		job, note, input := parseJobInput(payload)
		k.output.addNote(job, note)
		k.writeInput(input)
	case KindCloseInput:
		k.child.input.close()
	case KindRelease:
		k.output.release(string(payload))
		select {
		case k.released <- struct{}{}:
		default:
		}
	case KindNoHandover:
		k.plan.Handover = 0 // run reads it only after this connection has ended
	case KindStop:
		k.child.stop(stopGrace)
	}
}

func (k *keeper) writeInput(data []byte) {
	if !k.child.input.write(data) {
		k.child.fail(fmt.Sprintf("it left over %d MiB of input unread", k.child.input.limit>>20))
	}
}

// watchLease kills the child when Errand's lease in its cluster runs out, because another node then repeats
// the work. That includes an Errand that is connected but frozen.
func (k *keeper) watchLease() {
	for {
		info, err := os.Stat(k.plan.LeaseFile)
		if err != nil || time.Now().After(info.ModTime()) {
			k.child.stop(0)
			k.giveUp()
			return
		}
		select {
		case <-time.After(min(time.Until(info.ModTime()), time.Second)): // a timer pauses while the machine sleeps
		case <-k.child.ended:
			return
		}
	}
}
