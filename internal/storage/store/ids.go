package store

import (
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"sync"
	"time"
)

// idAlphabet is in ASCII order, and omits the letters that look like digits.
const idAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"

var idEncoding = base32.NewEncoding(idAlphabet)

type idGenerator struct {
	mu   sync.Mutex
	last string
}

func idBits(at time.Time) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(max(0, at.UnixMilli()))<<16), 0, 0)
}

// firstID returns a lower bound for the ids that are made at or after the given time.
func firstID(at time.Time) string { return idEncoding.EncodeToString(idBits(at)) }

// NewID returns a 16-character id that sorts after all earlier run ids, even if the clock was set back.
func (s Runs) NewID() string { return s.newID() }

func (s *conn) newID() string {
	bits := idBits(time.Now())
	rand.Read(bits[6:])
	id := idEncoding.EncodeToString(bits)

	s.ids.mu.Lock()
	defer s.ids.mu.Unlock()
	if id <= s.ids.last {
		last, _ := idEncoding.DecodeString(s.ids.last)
		binary.BigEndian.PutUint64(last[2:], binary.BigEndian.Uint64(last[2:])+1)
		id = idEncoding.EncodeToString(last)
	}
	s.ids.last = id
	return id
}
