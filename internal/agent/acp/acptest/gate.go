package acptest

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"strconv"
	"testing"
	"time"
)

// waitTimeout limits how long a test waits for the agent.
const waitTimeout = 2 * time.Minute

// A Gate blocks turns at a known point until the test lets them continue.
type Gate struct {
	t        testing.TB
	listener *net.TCPListener
}

// An Arrival is a turn that waits at a Gate.
type Arrival struct {
	Label string
	// Pid is the id of the agent's process.
	Pid int

	conn net.Conn
}

// NewGate listens on loopback until the test ends. After that, turns pass the gate without waiting.
func NewGate(t testing.TB) *Gate {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return &Gate{t: t, listener: listener}
}

// Directive returns the text that makes a prompt wait at the gate.
func (g *Gate) Directive(label string) string {
	return fmt.Sprintf("@@gate %s %s", g.listener.Addr(), strconv.Quote(label))
}

// Wait returns the next turn to arrive, and fails the test if none does.
func (g *Gate) Wait() Arrival {
	g.t.Helper()
	_ = g.listener.SetDeadline(time.Now().Add(waitTimeout))
	conn, err := g.listener.Accept()
	if err != nil {
		g.t.Fatalf("wait for a turn at the gate: %v", err)
	}
	arrival := Arrival{conn: conn}
	g.t.Cleanup(arrival.Pass)
	if _, err := fmt.Fscanf(bufio.NewReader(conn), "%d %q\n", &arrival.Pid, &arrival.Label); err != nil {
		g.t.Fatalf("read who is at the gate: %v", err)
	}
	return arrival
}

// Pass lets the turn continue.
func (a Arrival) Pass() { _ = a.conn.Close() }

func passGate(addr, label string, cancelled <-chan struct{}) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	_, _ = fmt.Fprintf(conn, "%d %q\n", os.Getpid(), label)
	opened := make(chan struct{})
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		close(opened)
	}()
	select {
	case <-opened:
	case <-cancelled:
	}
}
