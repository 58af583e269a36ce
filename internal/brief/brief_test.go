package brief_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"

	"github.com/lossybench/lossybench/internal/attach"
	"github.com/lossybench/lossybench/internal/brief"
)

func TestOfferedBytesArriveUntilTheSocketIsFull(t *testing.T) {
	near, file, err := attach.SocketPair(0)
	if err != nil {
		t.Fatal(err)
	}
	far, err := attach.UnixConn(file)
	if err != nil {
		t.Fatal(err)
	}
	defer far.Close()
	var sent []byte
	writer, random := brief.Wrap(near), rand.NewChaCha8([32]byte{})
	for turn, full := 0, false; !full; turn++ {
		data := make([]byte, []int{1, 100, 5000}[turn%3])
		_, _ = random.Read(data)
		taken := writer.Offer(data)
		sent, full = append(sent, data[:taken]...), taken < len(data)
	}
	near.Close()
	if got, err := io.ReadAll(brief.Wrap(far)); err != nil || len(sent) == 0 || !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes and %v, want the %d that were taken", len(got), err, len(sent))
	}
}

func TestOfferTakesNothingWithoutADescriptor(t *testing.T) {
	conn, _ := net.Pipe()
	if taken := brief.Wrap(conn).Offer([]byte("x")); taken != 0 {
		t.Errorf("took %d bytes", taken)
	}
}
