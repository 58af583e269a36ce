//go:build linux && (amd64 || arm64)

package virtualkernel

import (
	"reflect"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/marshal/primitive"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/socket"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/waiter"

	"github.com/lossybench/lossybench/internal/network/stack"
)

// adoptSocket lets the node's stack send for a new TCP socket, as it does for those of Go code.
func adoptSocket(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		descriptor, control, err := original(t, number, args)
		if err == nil {
			withEndpoint(t, int32(descriptor), func(endpoint *tcpip.Endpoint, events *waiter.Queue) {
				*endpoint = machineOf(t).network.ForProgram(*endpoint, events)
			})
		}
		return descriptor, control, err
	}
}

func followOptions(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		result, control, err := original(t, number, args)
		if err == nil && args[1].Int() == linux.SOL_TCP {
			withEndpoint(t, args[0].Int(), func(endpoint *tcpip.Endpoint, _ *waiter.Queue) { stack.OptionsChanged(*endpoint) })
		}
		return result, control, err
	}
}

// completeInfo fills in what tools such as iperf3 read from TCP_INFO.
func completeInfo(original kernel.SyscallFn) kernel.SyscallFn {
	return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		result, control, err := original(t, number, args)
		if err != nil || args[1].Int() != linux.SOL_TCP || args[2].Int() != linux.TCP_INFO {
			return result, control, err
		}
		var size primitive.Int32
		var info linux.TCPInfo
		if _, err := size.CopyIn(t, args[4].Pointer()); err != nil {
			return 0, nil, err
		}
		limit := min(max(int(size), 0), info.SizeBytes())
		if _, err := info.CopyInN(t, args[3].Pointer(), limit); err != nil {
			return 0, nil, err
		}
		withEndpoint(t, args[0].Int(), func(endpoint *tcpip.Endpoint, _ *waiter.Queue) {
			segmentBytes, retransmissions := stack.Sending(*endpoint)
			info.SndMss, info.TotalRetrans = uint32(segmentBytes), uint32(retransmissions)
		})
		_, err = info.CopyOutN(t, args[3].Pointer(), limit)
		return result, control, err
	}
}

// withEndpoint does nothing unless the descriptor is that of an IP socket. gVisor exports such a socket's fields, but not its type.
func withEndpoint(t *kernel.Task, descriptor int32, use func(*tcpip.Endpoint, *waiter.Queue)) {
	file := t.GetFile(descriptor)
	if file == nil {
		return
	}
	defer file.DecRef(t)
	opened, isSocket := file.Impl().(socket.Socket)
	if !isSocket {
		return
	}
	family, _, _ := opened.Type()
	if family == linux.AF_INET || family == linux.AF_INET6 {
		fields := reflect.ValueOf(opened).Elem()
		use(fields.FieldByName("Endpoint").Addr().Interface().(*tcpip.Endpoint), fields.FieldByName("Queue").Interface().(*waiter.Queue))
	}
}
