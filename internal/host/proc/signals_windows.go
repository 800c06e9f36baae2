package proc

import "os/exec"

// StartCommand starts cmd. Windows has no signal state to reset.
func StartCommand(cmd *exec.Cmd) error { return cmd.Start() }
