package keeper

import (
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

// startService runs a function as if it were a child. That saves a process, and two hops for each request.
func startService(plan *Plan, out *output, serve ServiceFunc) (*child, error) {
	if err := plan.Record.addKeeper(); err != nil {
		return nil, fmt.Errorf("record the process: %w", err)
	}
	reader, writer := io.Pipe()
	c := &child{input: input{pipe: writer, limit: plan.Limits.Input}, stopRequests: make(chan time.Duration, 1), ended: make(chan struct{})}
	c.pid = os.Getpid()
	go func() {
		<-c.stopRequests
		out.stopping.Store(true)
		writer.Close()
	}()
	go func() {
		defer close(c.ended)
		serve(reader, stdoutWriter{out})
		reader.Close()
		exit := Exit{Code: -1, Status: "stopped", Stopped: true}
		if reason := c.failure.Load(); reason != nil {
			exit = Exit{Code: -1, Status: *reason}
		}
		out.finish(exit)
	}()
	return c, nil
}

type stdoutWriter struct{ *output }

func (w stdoutWriter) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, maxChunk) {
		w.send(KindStdout, chunk)
	}
	return len(data), nil
}
