package helper

import (
	"errors"
	"math"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A denial refuses a system call. If mask is not zero, it does so only if the masked argument equals value.
type denial struct {
	call, argument, mask, value uint32
}

// denials returns the system calls that reach outside the sandbox in a way that the plan's other
// means do not stop.
func denials(plan Plan) []denial {
	// The kernel's key rings can hold the user's passwords and tickets.
	all := []denial{{call: unix.SYS_KEYCTL}, {call: unix.SYS_ADD_KEY}, {call: unix.SYS_REQUEST_KEY}}
	if plan.Namespaces {
		return all
	}
	const whole = math.MaxUint32
	for _, pid := range plan.Protected { // their limits must not be lowered from inside
		all = append(all, denial{unix.SYS_PRLIMIT64, 0, whole, uint32(pid)})
	}
	if plan.ABI < SocketsABI {
		// A datagram pair can send to any socket, and io_uring opens sockets without a system call.
		const typeMask = 0xf
		all = append(all, denial{unix.SYS_SOCKET, 0, whole, unix.AF_UNIX}, denial{call: unix.SYS_IO_URING_SETUP},
			denial{unix.SYS_SOCKETPAIR, 1, typeMask, unix.SOCK_DGRAM}, denial{unix.SYS_SOCKETPAIR, 1, typeMask, unix.SOCK_RAW})
	}
	if plan.ABI < ScopesABI {
		// A filter sees only numbers. It can protect some ids and their groups, and stop "kill -1".
		all = append(all, denial{unix.SYS_KILL, 0, whole, whole}, denial{call: unix.SYS_PIDFD_SEND_SIGNAL})
		for _, pid := range plan.Protected {
			group, _ := unix.Getpgid(pid)
			all = append(all, denial{unix.SYS_KILL, 0, whole, uint32(-group)})
			for _, call := range []uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO} {
				all = append(all, denial{call, 0, whole, uint32(pid)})
			}
		}
	}
	return all
}

// auditArch holds the architectures that the filter supports. Both are little-endian.
var auditArch = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// applySeccomp makes the denials fail with EPERM for the calling thread.
func applySeccomp(plan Plan) error {
	arch, supported := auditArch[runtime.GOARCH]
	if !supported {
		return errors.New("there is no filter for " + runtime.GOARCH)
	}
	const (
		callOffset, archOffset, argumentsOffset = 0, 4, 16 // in struct seccomp_data
		firstX32Call                            = 0x40000000
	)
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	skipUnlessEqual := func(value uint32, count uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: value, Jf: count}
	}
	deny := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}

	// Other instruction sets have other numbers for their calls, so all of those are refused.
	filter := []unix.SockFilter{
		load(archOffset), {Code: unix.BPF_JMP | unix.BPF_JEQ, K: arch, Jt: 1}, deny,
		load(callOffset), {Code: unix.BPF_JMP | unix.BPF_JGE, K: firstX32Call, Jf: 1}, deny,
	}
	for _, d := range denials(plan) {
		filter = append(filter, load(callOffset), skipUnlessEqual(d.call, 4),
			load(argumentsOffset+8*d.argument), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND, K: d.mask}, skipUnlessEqual(d.value, 1), deny)
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)))
	return errnoOrNil(errno)
}
