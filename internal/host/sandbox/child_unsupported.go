//go:build !linux && !darwin

package sandbox

import (
	"errors"
	"os/exec"
	"runtime"
)

func detectSupport() support {
	return support{tier: None, cause: "Errand has no sandbox for " + runtime.GOOS, upgrade: "run Errand on Linux, for example in WSL 2"}
}

func (*Child) wrap(*exec.Cmd, *view, environment) error { return errors.ErrUnsupported }
