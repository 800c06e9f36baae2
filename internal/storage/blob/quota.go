package blob

import (
	"fmt"
	"io"
	"sync"
	"time"

	"errand/internal/core/errs"

	"github.com/dustin/go-humanize"
)

// A quota limits the total size of the stored files, including those that are being written.
type quota struct {
	measure func() (int64, error)

	mu          sync.Mutex
	limit, used int64
	// measured is when used was last measured. Other nodes and the owner can change the real size.
	measured time.Time
}

// measureInterval is how long a measured total is trusted.
const measureInterval = time.Minute

// SetLimit sets the most bytes that all files together may have.
func (s *Store) SetLimit(bytes int64) {
	s.quota.mu.Lock()
	defer s.quota.mu.Unlock()
	s.quota.limit = bytes
}

func (q *quota) reserve(size int64) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Since(q.measured) > measureInterval {
		used, err := q.measure()
		if err != nil {
			return fmt.Errorf("measure the stored files: %w", err)
		}
		q.used, q.measured = used, time.Now()
	}
	if size > q.limit-q.used {
		return errs.Refuse(errs.ErrTooLarge, "Errand's stored files have reached their total limit of %s; raise limits.files in errand.yaml, or wait for older files to expire",
			humanize.IBytes(uint64(q.limit)))
	}
	q.used += size
	return nil
}

func (q *quota) release(size int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.used = max(0, q.used-size)
}

// measure returns the size of this node's files, or of all nodes' files if that is more.
func (s *Store) measure() (total int64, err error) {
	folders, err := listFolders(s.dir)
	for _, folder := range folders {
		if info, err := stat(folder); err == nil {
			total += info.Size()
		}
	}
	if err != nil || s.remote == nil {
		return total, err
	}
	shared, err := s.remote.Size()
	return max(total, shared), err
}

// A limitedWriter enforces MaxSize and the quota.
type limitedWriter struct {
	to      io.Writer
	quota   *quota
	written int
}

func (w *limitedWriter) Write(p []byte) (int, error) {
	if w.written+len(p) > MaxSize {
		return 0, errs.Refuse(errs.ErrTooLarge, "it is over the limit of %d MiB", MaxSize>>20)
	}
	if w.quota != nil {
		if err := w.quota.reserve(int64(len(p))); err != nil {
			return 0, err
		}
	}
	w.written += len(p)
	return w.to.Write(p)
}
