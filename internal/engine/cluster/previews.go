package cluster

import (
	"strings"
	"sync"
	"time"
)

const (
	// previewInterval is the minimum time between two batches of previews. Chats update more slowly.
	previewInterval = 100 * time.Millisecond
	// maxPreview limits the partial answer that is sent to another node, in bytes.
	maxPreview = 64 << 10
)

type preview struct {
	Run      string `json:"run"`
	Text     string `json:"text"`
	Activity string `json:"activity"`
}

// A previewSender sends the latest preview of each run to the other nodes, one of which holds the run's bot.
type previewSender struct {
	topic topic[preview]

	mu     sync.Mutex
	latest map[string]preview
	// throttled means that a batch was just sent, and that a timer will send the next batch.
	throttled bool
}

func (s *previewSender) send(p preview) {
	s.mu.Lock()
	s.latest[p.Run] = p
	first := !s.throttled
	s.throttled = true
	s.mu.Unlock()
	if first {
		s.flush()
	}
}

func (s *previewSender) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.latest {
		if len(p.Text) > maxPreview {
			p.Text = strings.ToValidUTF8(p.Text[:maxPreview], "")
		}
		s.topic.publishRemote(p)
	}
	s.throttled = len(s.latest) > 0
	if s.throttled {
		time.AfterFunc(previewInterval, s.flush)
	}
	clear(s.latest)
}
