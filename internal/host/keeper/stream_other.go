//go:build !linux

package keeper

import (
	"io"
	"os"
)

func newStream(file *os.File) io.ReadWriteCloser { return file }
