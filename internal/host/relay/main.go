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
	"os"
	"sync"
	"sync/atomic"

	"errand/internal/host/httpproxy"
)

func init() {
	if len(os.Args) != 2 || os.Args[1] != Name {
		return
	}
	// Package initialization is locked to its thread, which would make each switch between goroutines slow.
	go func() {
		serve(os.Stdin, os.Stdout, httpproxy.NewTransport())
		os.Exit(0)
	}()
	select {}
}

const (
	// maxPart is the most data in one part, and maxHeader the size limit of a response's header, in bytes.
	maxPart, maxHeader = 4 << 10, 1 << 20
	// maxQueued is how many parts wait for the output before the responses do.
	maxQueued = 256
)

// serve is the relay. It returns at the end of its input.
func serve(in io.Reader, out io.Writer, transport *http.Transport) {
	transport.MaxResponseHeaderBytes = maxHeader
	lines := make(chan []byte, maxQueued)
	go func() {
		buffered := bufio.NewWriterSize(out, 32<<10)
		for line := range lines {
			if _, _ = buffered.Write(line); len(lines) == 0 { // the keeper ends this process if it cannot read
				_ = buffered.Flush()
			}
		}
	}()

	var cancels sync.Map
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
		ctx, cancel := context.WithCancel(context.Background())
		cancels.Store(r.ID, cancel)
		go func() {
			defer cancels.Delete(r.ID)
			defer cancel()
			send := func(kind byte, payload []byte) { lines <- appendPart(nil, kind, r.ID, payload) }
			var connected atomic.Bool
			traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
			err := forward(traced, transport, r, send)
			send(partEnd, encode(newEnd(err, connected.Load())))
		}()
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
