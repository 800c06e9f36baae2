package keeper

import (
	"io"
	"os"
)

const (
	// maxBuffered is how much of a journal stays in memory. It is more than the largest frame.
	maxBuffered = 64 << 10
	// segmentSize is the size of a journal's files. A file is freed when no job needs any of it.
	segmentSize = 8 << 20
)

// A journal is a stream of bytes whose start can be dropped. Its newest bytes are in memory, and the others
// are in files that have no name, so that nobody else can open them and none can be left behind.
type journal struct {
	filePrefix string
	segments   []segment
	buffer     []byte
	// bufferStart is the position of the buffer's first byte.
	bufferStart int64
}

type segment struct {
	file       *os.File
	start, end int64
}

// append adds data. Call makeRoom first.
func (j *journal) append(data []byte) {
	if j.buffer == nil {
		j.buffer = make([]byte, 0, maxBuffered) // growing it would leave several times as much garbage
	}
	j.buffer = append(j.buffer, data...)
}

// makeRoom moves the buffer to a file, unless size more bytes fit in it. After an error, nothing is lost.
func (j *journal) makeRoom(size int) error {
	if len(j.buffer)+size <= maxBuffered {
		return nil
	}
	if n := len(j.segments); n == 0 || j.segments[n-1].end-j.segments[n-1].start >= segmentSize {
		file, err := os.OpenFile(j.filePrefix+scratchSuffix, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		if err := os.Remove(file.Name()); err != nil {
			_ = file.Close()
			return err
		}
		j.segments = append(j.segments, segment{file, j.bufferStart, j.bufferStart})
	}
	last := &j.segments[len(j.segments)-1]
	if _, err := last.file.WriteAt(j.buffer, last.end-last.start); err != nil {
		return err
	}
	last.end += int64(len(j.buffer))
	j.bufferStart, j.buffer = last.end, j.buffer[:0]
	return nil
}

// trim frees what it can of the bytes before a position.
func (j *journal) trim(from int64) {
	for len(j.segments) > 0 && j.segments[0].end <= from {
		_ = j.segments[0].file.Close()
		j.segments = j.segments[1:]
	}
	if from == j.bufferStart+int64(len(j.buffer)) {
		j.bufferStart, j.buffer = from, j.buffer[:0]
	}
}

// writeTo writes the bytes from a position on.
func (j *journal) writeTo(to io.Writer, from int64) error {
	for _, s := range j.segments {
		if start := max(from, s.start); start < s.end {
			if _, err := io.Copy(to, io.NewSectionReader(s.file, start-s.start, s.end-start)); err != nil {
				return err
			}
		}
	}
	_, err := to.Write(j.buffer[max(from-j.bufferStart, 0):])
	return err
}
