// Package virtualkernel runs unchanged Linux programs in virtual time, on gVisor's kernel as a library.
//
// Each thread of a program is a goroutine in the testing/synctest bubble. While the thread computes, in a
// process of the host that can make no system call of its own, its goroutine waits in a real system call,
// and the clock stands still. When the thread waits, its goroutine waits on a channel or a timer, and the
// clock may move.
//
// Each node has a kernel of its own, and with it its own processes, IPC and network stack. All share one
// view of the host's files.
package virtualkernel
