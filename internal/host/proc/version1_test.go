//go:build unix

package proc

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

// These are the bytes of version 1 of the keeper's protocol. Errand attaches to the keepers of the release before
// it, so never change them. A new version gets a test of its own.
const (
	version1Record = `{"temp":"/nonexistent/errand-OLD"}` + "\n" + `{"state":{"capped":true}}` + "\n" +
		`{"keeper":2,"keeper_birth":"boot/1"}` + "\n" + `{"leader":3,"birth":"boot/2"}` + "\n"
	version1Greeting = "\x01" + "h\x00\x00\x00\x8d" +
		`{"pid":3,"jobs":[{"name":"lost","offset":-9,"lost":true},{"name":"a","notes":["first","second"],"offset":0},{"name":"b","offset":4}],"new":1}`
	version1Output = "o\x00\x00\x00\x04one\n" + "e\x00\x00\x00\x05oops\n" + "n\x00\x00\x00\x06notice" + "?\x00\x00\x00\x03new" + "o\x00\x00\x00\x04two\n"
	version1Exit   = "x\x00\x00\x00\x32" + `{"code":3,"status":"exit status 3","stopped":true}`
	// version1Requests is what a keeper of version 1 understands.
	version1Requests = "I\x00\x00\x00\x01\n" + "J\x00\x00\x00\x0cb\x00note\x00input" + "R\x00\x00\x00\x04lost" + "C\x00\x00\x00\x00" + "S\x00\x00\x00\x00"
)

func writeVersion1Record(t *testing.T) (file string) {
	file = filepath.Join(t.TempDir(), "errand-OLD")
	must(t, os.WriteFile(file, []byte(version1Record), 0o600))
	return file
}

func checkVersion1(t *testing.T, p *Process, stderr *bytes.Buffer) {
	t.Helper()
	jobs := []Job{{Name: "lost", Offset: -9, Lost: true}, {Name: "a", Notes: []string{"first", "second"}}, {Name: "b", Offset: 4}}
	if !reflect.DeepEqual(p.InheritedJobs(), jobs) || p.Pid() != 3 {
		t.Errorf("got process %d with %+v", p.Pid(), p.InheritedJobs())
	}
	if r := p.record; r.Temp != "/nonexistent/errand-OLD" || r.Keeper != 2 || r.KeeperStartTime != "boot/1" || r.Leader != 3 || r.StartTime != "boot/2" {
		t.Errorf("got the record %+v", r)
	}
	out, exit := readAll(t, p), p.Wait()
	if out != "one\ntwo\n" || stderr.String() != "oops\n" || exit != (Exit{Code: 3, Status: "exit status 3", Stopped: true}) {
		t.Errorf("got %q, %q and %+v", out, stderr, exit)
	}
}

func TestResultOfVersion1(t *testing.T) {
	t.Parallel()
	record := writeVersion1Record(t)
	must(t, os.WriteFile(record+".result", []byte(version1Greeting+version1Output+version1Exit), 0o600))
	s, stderr := openAt(t, filepath.Dir(record)), &bytes.Buffer{}
	checkVersion1(t, attach(t, s, "a", stderr), stderr)
	releaseAndCheck(t, s, "lost", "a", "b")
}

func TestKeeperOfVersion1(t *testing.T) {
	t.Parallel()
	record := writeVersion1Record(t)
	file, err := listenAt(record + ".sock")
	must(t, err)
	defer file.Close()
	listener, err := net.FileListener(file)
	must(t, err)
	defer listener.Close()
	received := make(chan string, 1)
	go func() {
		defer close(received)
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, version1Greeting+version1Output)
		requests := make([]byte, len(version1Requests))
		_, _ = io.ReadFull(conn, requests)
		_, _ = io.WriteString(conn, version1Exit)
		received <- string(requests)
	}()

	s, stderr := openAt(t, filepath.Dir(record)), &bytes.Buffer{}
	p := attach(t, s, "a", stderr)
	sendLine(t, p)
	must(t, p.SendJob("b", "note", []byte("input")))
	s.Release("lost")
	must(t, p.Stdin().Close())
	p.Stop()
	if got := <-received; got != version1Requests {
		t.Errorf("the keeper got %q", got)
	}
	checkVersion1(t, p, stderr)
	releaseAndCheck(t, s, "a", "b")
}
