package helper

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// listen brings up the loopback interface of a private network, and listens on its ports. The keeper
// accepts the connections from outside the namespace, so the helper relays nothing.
func listen(ports []int) (listeners []int, err error) {
	for i, port := range ports {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			loopback, _ := unix.NewIfreq("lo") // the name is short enough
			loopback.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
			err = unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, loopback)
		}
		address := &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}
		if err = errors.Join(err, unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN)); err != nil {
			return nil, fmt.Errorf("port %d: %w", port, err)
		}
		listeners = append(listeners, fd)
	}
	return listeners, nil
}

func unixRights(fds []int) []byte {
	if len(fds) == 0 {
		return nil
	}
	return unix.UnixRights(fds...)
}
