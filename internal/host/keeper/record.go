package keeper

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
)

// The suffixes of the files beside a record.
const (
	socketSuffix  = ".sock"
	resultSuffix  = ".result"
	scratchSuffix = ".part"
)

// unknownKeeper is the Keeper of a record that cannot be read.
const unknownKeeper = -1

// A Record is the file through which the next Errand finds a keeper, or else what is left of its child. Errand
// writes the first JSON line, and the keeper adds a line before the child starts and a line after. The file
// is not synced, because a power failure also ends the processes.
type Record struct {
	File string `json:"file,omitempty"`
	// Temp is the child's private temporary folder. It has the same name as File.
	Temp string `json:"temp,omitempty"`
	// State is what Errand needs to take the child over.
	State json.RawMessage `json:"state,omitempty"`

	// Keeper is zero if the child cannot have started. The start times tell a process from a later one with the same id.
	Keeper          int    `json:"keeper,omitempty"`
	KeeperStartTime string `json:"keeper_birth,omitempty"`
	Leader          int    `json:"leader,omitempty"`
	StartTime       string `json:"birth,omitempty"`
}

// ReadRecord reads a record's file. It ignores a line that is partly written.
func ReadRecord(file string) Record {
	var r Record
	data, err := os.ReadFile(file)
	if err != nil && !os.IsNotExist(err) { // the keeper may just have removed it
		r.Keeper = unknownKeeper
	}
	for line := range strings.Lines(string(data)) {
		_ = json.Unmarshal([]byte(line), &r)
	}
	r.File = file
	return r
}

// Socket returns the path on which the keeper listens.
func (r Record) Socket() string { return r.File + socketSuffix }

// Result returns the path of the file that a keeper leaves if it exits with jobs. It holds what the keeper
// would have sent to the next Errand.
func (r Record) Result() string { return r.File + resultSuffix }

// Append adds a line with the fields of more that are set.
func (r Record) Append(more Record) error {
	file, err := os.OpenFile(r.File, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(more), file.Close())
}

func (r Record) addKeeper() error {
	return r.Append(Record{Keeper: os.Getpid(), KeeperStartTime: startTime(os.Getpid())})
}

// addLeader records the id of the main process. An error is ignored, because the process is already running.
func (r Record) addLeader(pid int) { _ = r.Append(Record{Leader: pid, StartTime: startTime(pid)}) }

func (r Record) saveResult(write func(io.Writer) error) error {
	file, err := os.OpenFile(r.File+scratchSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), r.Result())
}

// Remove removes the record and all that belongs to it. The record goes before the socket and the result,
// because a record without either means that the keeper was killed.
func (r Record) Remove() {
	_ = os.RemoveAll(r.Temp)
	for _, suffix := range []string{"", socketSuffix, resultSuffix, scratchSuffix} {
		_ = os.Remove(r.File + suffix)
	}
}

// EndProcesses kills a keeper that does not answer, and ends what is left of its child.
func (r Record) EndProcesses() {
	if isRunning(r.Keeper, r.KeeperStartTime) {
		if process, err := os.FindProcess(r.Keeper); err == nil {
			_ = process.Kill() // it may just have exited
			_ = process.Release()
		}
	}
	if t := leftoverTree(r); t != nil && t.alive() {
		stopTree(t, stopGrace)
	}
}

func (r Record) leaderIsRunning() bool { return isRunning(r.Leader, r.StartTime) }

func isRunning(pid int, started string) bool {
	return pid > 1 && started != "" && startTime(pid) == started
}
