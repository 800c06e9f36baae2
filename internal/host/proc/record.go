package proc

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// recordPrefix starts the name of a record's file. The process's temporary folder has the same name.
const recordPrefix = "errand-"

// A record holds what the next Open needs to find a process tree after a crash. Its file gets one JSON line
// before the process starts and a second line after, so a crash in between still leaves the first line. The
// file is not synced, because a power failure also ends the processes.
type record struct {
	file string

	Temp   string `json:"temp"`
	Leader int    `json:"leader,omitempty"`
	// StartTime distinguishes Leader from a later process with the same id.
	StartTime string `json:"birth,omitempty"`
}

// newRecord writes a record in dir, and then creates the temporary folder in tempRoot, or else in the
// system's temporary folder.
func newRecord(dir, tempRoot string) (record, error) {
	if tempRoot == "" {
		tempRoot = os.TempDir()
	}
	// The name is short because a socket's whole path must fit in about 100 bytes.
	name := recordPrefix + rand.Text()[:13]
	temp, err := filepath.Abs(filepath.Join(tempRoot, name))
	if err != nil {
		return record{}, err
	}
	r := record{file: filepath.Join(dir, name), Temp: temp}
	if err := r.write(); err != nil {
		r.remove()
		return record{}, fmt.Errorf("record the process: %w", err)
	}
	if err := os.Mkdir(temp, 0o700); err != nil {
		_ = os.Remove(r.file)
		return record{}, fmt.Errorf("make its temporary folder: %w", err)
	}
	return r, nil
}

// addLeader records the id of the main process. A write error is ignored, because the process is already
// running.
func (r *record) addLeader(pid int) {
	r.Leader, r.StartTime = pid, startTime(pid)
	_ = r.write()
}

func (r *record) write() error {
	file, err := os.OpenFile(r.file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(file).Encode(r); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}

func (r *record) remove() {
	_ = os.RemoveAll(r.Temp)
	_ = os.Remove(r.file)
}

// leaderIsRunning reports whether the recorded main process is still running.
func (r *record) leaderIsRunning() bool {
	return r.Leader > 1 && r.StartTime != "" && startTime(r.Leader) == r.StartTime
}

// readRecord returns false for a file that is too damaged to use.
func readRecord(path string) (record, bool) {
	r := record{file: path}
	data, err := os.ReadFile(path)
	if err != nil {
		return r, false
	}
	for line := range strings.Lines(string(data)) {
		_ = json.Unmarshal([]byte(line), &r) // A partly written line is ignored.
	}
	return r, filepath.IsAbs(r.Temp) && filepath.Base(r.Temp) == filepath.Base(path)
}

func stopLeftovers(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var all sync.WaitGroup
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), recordPrefix) {
			continue
		}
		all.Go(func() {
			r, ok := readRecord(filepath.Join(dir, entry.Name()))
			if !ok {
				_ = os.Remove(r.file)
				return
			}
			if t := leftoverTree(r); t != nil && t.alive() {
				stopTree(t)
			}
			r.remove()
		})
	}
	cleanAbandonedShared(dir)
	all.Wait()
	return nil
}
