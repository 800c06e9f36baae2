package channel

import (
	"context"
	"sync"
)

// Connections keeps a set of links running. The zero value has none. It is not safe for concurrent use.
type Connections struct{ stops map[*Link]func() }

// Set runs exactly the wanted links, until ctx is done. It stops the others first, because a platform may allow a
// bot only one connection.
func (c *Connections) Set(ctx context.Context, wanted map[*Link]Receiver) {
	var stopping sync.WaitGroup
	stops := make(map[*Link]func(), len(wanted))
	for link, stop := range c.stops {
		if wanted[link] == nil {
			stopping.Go(stop)
		} else {
			stops[link] = stop
		}
	}
	stopping.Wait()
	for link, receiver := range wanted {
		if stops[link] == nil {
			stops[link] = link.Start(ctx, receiver)
		}
	}
	c.stops = stops
}
