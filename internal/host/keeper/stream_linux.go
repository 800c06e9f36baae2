package keeper

import (
	"io"
	"os"
	"syscall"
	"unsafe"
)

// maxRawReads is how many reads in a row may go unnoticed by Go's scheduler.
const maxRawReads = 16

// A rawStream reads and writes a non-blocking file with raw system calls. An ordinary call wakes Go's monitor
// thread, which for a line of output costs as much as the work itself.
type rawStream struct {
	*os.File
	conn        syscall.RawConn
	read, write rawCall
}

// A rawCall holds the state of a read or a write, so that neither allocates.
type rawCall struct {
	number uintptr
	buf    []byte
	n      int
	errno  syscall.Errno
	// inARow counts the calls since the file last made one wait.
	inARow int
	try    func(fd uintptr) (done bool)
}

func newStream(file *os.File) io.ReadWriteCloser {
	conn, err := file.SyscallConn()
	if err != nil {
		return file
	}
	s := &rawStream{File: file, conn: conn, read: rawCall{number: syscall.SYS_READ}, write: rawCall{number: syscall.SYS_WRITE}}
	s.read.try, s.write.try = s.read.run, s.write.run
	return s
}

func (c *rawCall) run(fd uintptr) (done bool) {
	n, _, errno := syscall.RawSyscall(c.number, fd, uintptr(unsafe.Pointer(unsafe.SliceData(c.buf))), uintptr(len(c.buf)))
	if errno == syscall.EAGAIN {
		c.inARow = 0
		return false
	}
	c.n, c.errno = int(n), errno
	c.inARow++
	return true
}

func (s *rawStream) Read(buf []byte) (int, error) {
	if s.read.inARow >= maxRawReads { // without the monitor, endless output would keep other goroutines from running
		s.read.inARow = 0
		return s.File.Read(buf)
	}
	s.read.buf = buf
	if err := s.conn.Read(s.read.try); err != nil {
		return 0, err
	}
	if s.read.errno != 0 || s.read.n == 0 {
		return s.File.Read(buf) // this reports the error or the end
	}
	return s.read.n, nil
}

func (s *rawStream) Write(data []byte) (n int, err error) {
	s.write.buf = data
	if s.conn.Write(s.write.try) == nil && s.write.errno == 0 {
		n = s.write.n
	}
	if s.write.buf = nil; n == len(data) {
		return n, nil
	}
	rest, err := s.File.Write(data[n:])
	return n + rest, err
}
