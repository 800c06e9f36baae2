package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"errand/internal/host/keeper"
	"errand/internal/host/proc"
)

// keeperRecords returns the records of the children in a data directory, including those of commands that
// run beside the server.
func keeperRecords(dataDir string) (records []keeper.Record) {
	for _, pattern := range []string{"errand-*", "*/errand-*"} {
		files, _ := filepath.Glob(filepath.Join(dataDir, proc.DirName, pattern))
		for _, file := range files {
			if filepath.Ext(file) != "" {
				continue
			}
			if record := keeper.ReadRecord(file); record.Temp != "" && record.Keeper != 0 {
				records = append(records, record)
			}
		}
	}
	return records
}

// endKeepers ends the keepers and children that would otherwise wait for the next server.
func endKeepers(dataDir string) {
	for _, record := range keeperRecords(dataDir) {
		record.EndProcesses()
	}
}

// signalKeepers sends a signal to every keeper. All of them must be running.
func (f *fixture) signalKeepers(signal os.Signal) {
	f.t.Helper()
	records := keeperRecords(f.dataDir())
	if len(records) == 0 {
		f.t.Fatal("there is no keeper")
	}
	for _, record := range records {
		process, err := os.FindProcess(record.Keeper)
		check(f.t, err)
		check(f.t, process.Signal(signal))
	}
}

// children lists the running processes that Errand has started for this fixture, and their descendants. It knows
// them by their private temporary folders, and finds none on a system without /proc.
func (f *fixture) children() (found []string) {
	marker := []byte("TMPDIR=" + filepath.Join(filepath.Dir(f.dir), "errand-"))
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if environ, _ := os.ReadFile(process + "/environ"); bytes.Contains(environ, marker) {
			found = append(found, process)
		}
	}
	return found
}

func (f *fixture) awaitNoChildren() {
	f.t.Helper()
	pollUntil(f.t, "no child is left", func() bool { return len(f.children()) == 0 })
}

// awaitEnded waits until none of the given children is running.
func (f *fixture) awaitEnded(children []string) {
	f.t.Helper()
	pollUntil(f.t, "the children have ended", func() bool {
		return !slices.ContainsFunc(f.children(), func(child string) bool { return slices.Contains(children, child) })
	})
}
