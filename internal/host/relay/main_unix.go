//go:build unix

package relay

import "errand/internal/host/keeper"

func init() { keeper.MainIfNamed(Name, keeper.Extension{Service: serve}) }
