//go:build unix

package proxy

import "errand/internal/host/keeper"

func init() { keeper.MainIfNamed(keeper.NameWithProxy, keeper.Extension{Proxy: Serve}) }
