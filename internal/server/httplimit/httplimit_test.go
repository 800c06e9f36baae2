package httplimit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A pipeListener accepts in-memory connections, which follow the fake clock of synctest.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error { close(l); return nil }
func (pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

// post sends a request's headers to a new server, and returns the client's end of the connection.
func post(t *testing.T, header string, handler http.HandlerFunc) net.Conn {
	listener := make(pipeListener)
	server := &http.Server{Handler: Handler(handler)}
	go func() { _ = server.Serve(Listener(listener)) }()
	client, accepted := net.Pipe()
	listener <- accepted
	t.Cleanup(func() {
		_ = client.Close()
		_ = server.Close()
		time.Sleep(time.Hour) // The fake clock stops when the test ends, so sleeping goroutines must finish first.
	})
	fmt.Fprintf(client, "POST / HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n", header)
	return client
}

// trickle writes piece count times, with a pause after each.
func trickle(conn net.Conn, piece string, count int, pause time.Duration) {
	for range count {
		if _, err := io.WriteString(conn, piece); err != nil {
			return
		}
		time.Sleep(pause)
	}
}

func countBody(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		w.WriteHeader(Status(err))
	}
	fmt.Fprint(w, len(body))
}

func TestSlowBodyClosesTheConnection(t *testing.T) {
	refuse := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }
	ownDeadline := func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(5 * time.Second))
		countBody(w, r)
	}
	for name, c := range map[string]struct {
		handler      http.HandlerFunc
		burst, count int
		status       string
		within       time.Duration
	}{
		"stalled":               {countBody, 0, 1, "408", readTimeout},
		"trickling":             {countBody, 0, 1000, "408", readTimeout + time.Second},
		"trickling after burst": {countBody, 1 << 20, 1000, "408", readTimeout + time.Second},
		"refused unread":        {refuse, 0, 1000, "401", drainTimeout},
		"accepted unread":       {func(http.ResponseWriter, *http.Request) {}, 0, 1, "200", readTimeout},
		"handler's deadline":    {ownDeadline, 0, 1000, "408", 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				conn, start := post(t, fmt.Sprint("Content-Length: ", c.burst+2000), c.handler), time.Now()
				go func() {
					_, _ = conn.Write(make([]byte, c.burst))
					trickle(conn, "x", c.count, 7*time.Second)
				}()
				_ = conn.SetReadDeadline(start.Add(c.within + time.Second))
				if answer, err := io.ReadAll(conn); err != nil || !strings.HasPrefix(string(answer), "HTTP/1.1 "+c.status) {
					t.Errorf("after %v: %v, %q", time.Since(start), err, answer)
				}
			})
		})
	}
}

func readAnswer(t *testing.T, conn net.Conn) string {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestSlowButMovingUploadArrives(t *testing.T) {
	const size = 600 * 2000 // This takes over half an hour.
	for header, framing := range map[string][2]string{
		fmt.Sprint("Content-Length: ", size): {},
		"Transfer-Encoding: chunked":         {fmt.Sprintf("%x\r\n", size), "\r\n0\r\n\r\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			conn := post(t, header, countBody)
			go func() {
				fmt.Fprint(conn, framing[0])
				trickle(conn, strings.Repeat("x", 600), 2000, time.Second)
				fmt.Fprint(conn, framing[1])
			}()
			if got := readAnswer(t, conn); got != fmt.Sprint(size) {
				t.Errorf("%s: %s bytes arrived, want %d", header, got, size)
			}
		})
	}
}

func TestLongPollIsNotCancelled(t *testing.T) {
	for _, body := range []string{"", "{}"} {
		synctest.Test(t, func(t *testing.T) {
			conn := post(t, fmt.Sprint("Content-Length: ", len(body)), func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.ReadAll(r.Body)
				_, _ = r.Body.Read(make([]byte, 1))
				time.Sleep(time.Hour)
				fmt.Fprint(w, r.Context().Err())
			})
			fmt.Fprint(conn, body)
			if got := readAnswer(t, conn); got != "<nil>" {
				t.Errorf("with body %q: %s", body, got)
			}
		})
	}
}

func TestWriteFailsOnlyWhenTheClientStopsReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failed := make(chan error, 1)
		conn := post(t, "Content-Length: 0", func(w http.ResponseWriter, _ *http.Request) {
			_, err := w.Write(make([]byte, 1<<20))
			failed <- err
		})
		for range 100 {
			time.Sleep(writeTimeout / 2)
			if _, err := conn.Read(make([]byte, 100)); err != nil {
				t.Fatalf("a slow reader was dropped: %v", err)
			}
		}
		select {
		case err := <-failed:
			if timeout, ok := errors.AsType[net.Error](err); !ok || !timeout.Timeout() {
				t.Errorf("got %v, want a timeout", err)
			}
		case <-time.After(writeTimeout + 2*progressInterval):
			t.Error("the write still waits")
		}
	})
}

func TestMeasureJSON(t *testing.T) {
	for text, want := range map[string][2]int{
		`1`: {0, 0}, `[1,2,3]`: {3, 1}, `{"a":[1,{"b":2}],"c":3}`: {5, 3}, `["[,\"{,\\",1]`: {2, 1}, `[[[`: {3, 3},
	} {
		if values, depth := MeasureJSON([]byte(text)); [2]int{values, depth} != want {
			t.Errorf("%s: got %d values at depth %d, want %v", text, values, depth, want)
		}
	}
}
