package cluster

import (
	"strings"
	"sync"
	"time"
)

const (
	// previewGap is the least time between two lots of previews from a node. Chats take them more slowly.
	previewGap = 100 * time.Millisecond
	// maxPreview is how much of an answer a chat on another node is shown before it is whole, in bytes.
	maxPreview = 64 << 10
)

type preview struct {
	Run      string `json:"run"`
	Text     string `json:"text"`
	Activity string `json:"activity"`
}

// previews takes the latest of each run to the other nodes, one of which has its bot.
type previews struct {
	topic topic[preview]

	mu     sync.Mutex
	latest map[string]preview
	// resting means that a lot has just gone, and a timer will send the next.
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
	if all.resting = len(all.latest) > 0; all.resting {
		time.AfterFunc(previewGap, all.flush)
	}
	clear(all.latest)
}
