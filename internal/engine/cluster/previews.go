package cluster

import (
	"strings"
	"sync"
	"time"

	"errand/internal/storage/store"
)

const (
	// previewInterval is the least time between two previews of a run. Chats update more slowly.
	previewInterval = 200 * time.Millisecond
	// maxPreview limits the partial answer that is stored for another node, in bytes.
	maxPreview = 64 << 10
)

// A previewWriter stores the latest preview of each run, for the node that holds the run's bot.
type previewWriter struct {
	node *Node
	mu   sync.Mutex
	// next has an entry for each run whose previews are being written. It is nil if none waits.
	next map[string]*store.Preview
}

func (w *previewWriter) write(p store.Preview) {
	if len(p.Text) > maxPreview {
		p.Text = strings.ToValidUTF8(p.Text[:maxPreview], "")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, writing := w.next[p.Run]; !writing {
		go w.drain(p.Run)
	}
	w.next[p.Run] = &p
}

func (w *previewWriter) drain(runID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for p := w.next[runID]; p != nil; p = w.next[runID] {
		w.next[runID] = nil
		w.mu.Unlock()
		_ = w.node.Store.Apply(*p)                                              // a preview may be missed
		w.node.Bots.enqueue(store.Change{Kind: store.PreviewStored, ID: runID}) // this node may be about to load the message
		time.Sleep(previewInterval)
		w.mu.Lock()
	}
	delete(w.next, runID)
}
