//go:build !linux

package outside

import (
	"errors"
	"os/exec"
)

func runInNamespace(*exec.Cmd) ([]byte, error) { return nil, errors.ErrUnsupported }

func raiseLoopback() error { return errors.ErrUnsupported }
