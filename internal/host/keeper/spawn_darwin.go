package keeper

import "os"

func spawn(command Command, files []*os.File, _ string) (process, error) {
	pid, err := startPlain(command, files)
	if err != nil {
		return process{}, err
	}
	return process{pid, &tree{group: pid}, notifyExit(reap(pid)), []*os.File{os.NewFile(fdListener, "listener")}}, nil
}
