package relay

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"

	"errand/internal/host/httpproxy"
)

const (
	// maxPart is the most data in one part, and maxHeader the size limit of a response's header, in bytes.
	maxPart, maxHeader = 4 << 10, 1 << 20
	// maxQueued is how many parts wait for the output before the responses do.
	maxQueued = 256
)

// serve is the relay. It returns at the end of its input.
func serve(in io.Reader, out io.Writer) {
	transport := httpproxy.NewTransport()
	transport.MaxResponseHeaderBytes = maxHeader
	lines := make(chan []byte, maxQueued)
	written := make(chan struct{})
	go func() {
		defer close(written)
		buffered := bufio.NewWriterSize(out, 32<<10)
		for line := range lines {
			if _, _ = buffered.Write(line); len(lines) == 0 { // a keeper's output cannot fail
				_ = buffered.Flush()
			}
		}
	}()

	var cancels sync.Map
	var running sync.WaitGroup
	all, cancelAll := context.WithCancel(context.Background())
	defer func() {
		cancelAll()
		running.Wait()
		close(lines)
		<-written
	}()
	for requests := bufio.NewReader(in); ; {
		r, err := readRequest(requests)
		if err != nil {
			return
		}
		if r.Size > largeBody {
			lines <- appendPart(nil, partTaken, r.ID, nil)
		}
		if r.URL == "" {
			if cancel, found := cancels.Load(r.ID); found {
				cancel.(context.CancelFunc)()
			}
			continue
		}
		ctx, cancel := context.WithCancel(all)
		cancels.Store(r.ID, cancel)
		running.Go(func() {
			defer cancels.Delete(r.ID)
			defer cancel()
			send := func(kind byte, payload []byte) { lines <- appendPart(nil, kind, r.ID, payload) }
			var connected atomic.Bool
			traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
			err := forward(traced, transport, r, send)
			if all.Err() == nil { // Otherwise Errand learns that the relay has ended.
				send(partEnd, encode(newEnd(err, connected.Load())))
			}
		})
	}
}

func readRequest(from *bufio.Reader) (r request, err error) {
	line, err := from.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &r)
	}
	if err == nil {
		r.body = make([]byte, r.Size)
		_, err = io.ReadFull(from, r.body)
	}
	return r, err
}

// forward makes one request, and sends the head and the data of its response.
func forward(ctx context.Context, transport http.RoundTripper, r request, send func(kind byte, payload []byte)) error {
	outgoing, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.body))
	if err != nil {
		return errors.New("the URL is not valid") // the error would quote it, with any credential
	}
	outgoing.Header = r.Header
	response, err := transport.RoundTrip(outgoing)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	send(partHead, encode(head{response.StatusCode, response.Header}))
	for data := make([]byte, maxPart); ; {
		n, err := response.Body.Read(data)
		if n > 0 {
			send(partData, data[:n])
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// encode marshals one of this package's own types, which cannot fail.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
