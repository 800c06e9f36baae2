//go:build !linux && !darwin

package sandbox

import (
	"errors"
	"runtime"

	"errand/internal/host/keeper"
	"errand/internal/host/sandbox/helper"
)

func detectSupport() support {
	return support{tier: None, cause: "Errand has no sandbox for " + runtime.GOOS, upgrade: "run Errand on Linux, for example in WSL 2"}
}

func (*Child) wrap(*keeper.Command, *Policy, *view, environment) error { return errors.ErrUnsupported }

func (*Child) reserve([]helper.Rule) error { return nil }
