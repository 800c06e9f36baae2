package proc

import (
	"errors"
	"net"
	"os"

	"errand/internal/host/keeper"
)

func startKeeper(*keeper.Plan, string, *os.File) (*link, error) {
	conn, keeperEnd := net.Pipe()
	go keeper.Serve(keeperEnd)
	return &link{conn: conn}, nil
}

func dialKeeper(string) (net.Conn, error) { return nil, errors.ErrUnsupported }

func (l *link) readVersion() (byte, error) { return l.readByte() }

func shareListener(*net.TCPListener) (*os.File, error) { return nil, nil }
