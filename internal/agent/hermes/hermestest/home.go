package hermestest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// If a home has one of these files, and it is not empty, the program starts differently.
const (
	// Hang keeps the gateway from opening its port.
	Hang = "hang"
	// Crash makes it write the file's text and exit.
	Crash = "crash"
)

// A Home is a profile's folder. The program appends its arguments to the file "calls" there, and writes its
// environment to the file "environment".
type Home string

// NewHome returns a home with these files, keyed by path. Its gateways are killed when the test ends.
func NewHome(t testing.TB, files map[string]string) Home {
	h := Home(t.TempDir())
	for name, text := range files {
		h.write(name, text)
	}
	t.Cleanup(func() {
		h.Kill()
		profiles, _ := os.ReadDir(h.Path("profiles"))
		for _, profile := range profiles {
			h.Profile(profile.Name()).Kill()
		}
	})
	return h
}

// Profile returns a named profile's home.
func (h Home) Profile(name string) Home { return Home(h.Path("profiles/" + name)) }

// Path returns the full path of a file.
func (h Home) Path(name string) string { return filepath.Join(string(h), filepath.FromSlash(name)) }

// Read returns a file's text, or "" if the file is missing.
func (h Home) Read(name string) string {
	data, _ := os.ReadFile(h.Path(name))
	return string(data)
}

func (h Home) write(name, text string) {
	_ = os.MkdirAll(filepath.Dir(h.Path(name)), 0o700) // the write reports any failure
	if err := os.WriteFile(h.Path(name), []byte(text), 0o600); err != nil {
		log.Panic(err)
	}
}

// Running reports whether the home's gateway is running.
func (h Home) Running() bool { return h.gateway() != nil }

// Kill kills the home's gateway, and waits until its port is free.
func (h Home) Kill() {
	if process := h.gateway(); process != nil {
		_ = process.Kill() // it may just have ended
	}
	for h.Running() {
		time.Sleep(time.Millisecond) // Poll, because only a parent is notified of an exit.
	}
}

func (h Home) gateway() *os.Process {
	var record struct {
		Pid     int
		Started *int64 `json:"start_time"` // set only in files that a test wrote by hand
	}
	if json.Unmarshal([]byte(h.Read("gateway.pid")), &record) != nil || record.Started != nil {
		return nil
	}
	process, err := os.FindProcess(record.Pid)
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", record.Pid))
	unreaped := bytes.Contains(status, []byte("(zombie)")) && bytes.Contains(status, []byte("Threads:\t1\n"))
	if err != nil || unreaped || process.Signal(syscall.Signal(0)) != nil {
		return nil
	}
	return process
}
