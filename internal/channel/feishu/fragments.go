package feishu

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"
)

const (
	// maxFrameBytes is the size of the largest frame in bytes. It also limits the total size of buffered
	// fragments.
	maxFrameBytes = 4 << 20
	maxFragments  = 1024
	// fragmentTimeout is how long the fragments of incomplete events are kept after the last fragment arrived.
	fragmentTimeout = 10 * time.Second
)

var errTooManyFragments = fmt.Errorf("unfinished events have over %d fragments or %d MiB", maxFragments, maxFrameBytes>>20)

// An assembler reassembles events from fragments, which may be interleaved and in any order. Fragments that it
// drops were not acknowledged, so Feishu sends them again.
type assembler struct {
	incomplete   map[eventKey]map[int][]byte
	count, bytes int
	lastArrival  time.Time
}

type eventKey struct {
	id            string
	fragmentCount int
}

// add buffers a fragment. If the fragment completes an event, add returns the event's payload.
func (a *assembler) add(f frame) (payload []byte, whole bool, err error) {
	sum, sumErr := strconv.Atoi(cmp.Or(f.header("sum"), "1"))
	seq, seqErr := strconv.Atoi(cmp.Or(f.header("seq"), "0"))
	key := eventKey{f.header("message_id"), sum}
	switch {
	case sumErr == nil && sum <= 1:
		return f.payload, true, nil
	case sumErr != nil || seqErr != nil || seq < 0 || seq >= sum || len(key.id) > maxIDLength:
		return nil, false, errors.New("it is a fragment with an invalid sum, seq or message_id")
	case a.incomplete == nil || time.Since(a.lastArrival) > fragmentTimeout:
		*a = assembler{incomplete: map[eventKey]map[int][]byte{}}
	}

	parts := a.incomplete[key]
	if parts == nil {
		parts = map[int][]byte{}
		a.incomplete[key] = parts
	}
	if _, repeated := parts[seq]; !repeated {
		parts[seq] = bytes.Clone(f.payload) // Copy, so that the rest of the frame can be freed.
		a.count, a.bytes, a.lastArrival = a.count+1, a.bytes+len(f.payload), time.Now()
	}
	if a.count > maxFragments || a.bytes > maxFrameBytes {
		*a = assembler{}
		return nil, false, errTooManyFragments
	}
	if len(parts) < sum {
		return nil, false, nil
	}
	for i := range sum {
		payload = append(payload, parts[i]...)
	}
	delete(a.incomplete, key)
	a.count, a.bytes = a.count-sum, a.bytes-len(payload)
	return payload, true, nil
}
