package rawio_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"

	"github.com/lossybench/lossybench/internal/base/rawio"
)

func TestOfferedBytesArriveUntilTheSocketIsFull(t *testing.T) {
	near, file, err := rawio.SocketPair(0)
	if err != nil {
		t.Fatal(err)
	}
	far, err := rawio.UnixConn(file)
	if err != nil {
		t.Fatal(err)
	}
	defer far.Close()
	var sent []byte
	writer, random := rawio.Wrap(near), rand.NewChaCha8([32]byte{})
	for turn, full := 0, false; !full; turn++ {
		data := make([]byte, []int{1, 100, 5000}[turn%3])
		_, _ = random.Read(data)
		taken := writer.Offer(data)
		sent, full = append(sent, data[:taken]...), taken < len(data)
	}
	near.Close()
	if got, err := io.ReadAll(rawio.Wrap(far)); err != nil || len(sent) == 0 || !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes and %v, want the %d that were taken", len(got), err, len(sent))
	}
}

func TestOfferTakesNothingWithoutADescriptor(t *testing.T) {
	conn, _ := net.Pipe()
	if taken := rawio.Wrap(conn).Offer([]byte("x")); taken != 0 {
		t.Errorf("took %d bytes", taken)
	}
}
