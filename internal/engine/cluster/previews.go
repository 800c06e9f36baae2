package cluster

import (
	"strings"
	"sync"
	"time"
)

const (
	// previewInterval is the minimum time between two batches of previews from a node. Chats update more
	// slowly.
	previewGap = 100 * time.Millisecond
	// maxPreview limits the partial answer that is sent to another node, in bytes.
	maxPreview = 64 << 10
)

type preview struct {
	Run      string `json:"run"`
	Text     string `json:"text"`
	Activity string `json:"activity"`
}

// A previewSender sends the latest preview of each run to the other nodes, one of which holds the run's bot.
type previews struct {
	topic topic[preview]

	mu     sync.Mutex
	latest map[string]preview
	// throttled means that a batch was just sent, and that a timer will send the next batch.
	resting bool
}

func newPreviews(n *Node, hear func(preview) bool) *previews {
	return &previews{topic: newTopic(n.bus, "preview", func(p preview) { hear(p) }), latest: map[string]preview{}}
}

func (all *previews) send(p preview) {
	all.mu.Lock()
	all.latest[p.Run] = p
	first := !all.resting
	all.resting = true
	all.mu.Unlock()
	if first {
		all.flush()
	}
}

func (all *previews) flush() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, p := range all.latest {
		if len(p.Text) > maxPreview {
			p.Text = strings.ToValidUTF8(p.Text[:maxPreview], "")
		}
		all.topic.tellOthers(p)
	}
	all.resting = len(all.latest) > 0
	if all.resting {
		time.AfterFunc(previewGap, all.flush)
	}
	clear(all.latest)
}
