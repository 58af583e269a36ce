package fabric

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/stack"
)

// readCapture has gopacket decode a capture and verify its checksums.
func readCapture(t *testing.T, capture []byte) (packets []gopacket.Packet) {
	t.Helper()
	reader, err := pcapgo.NewReader(bytes.NewReader(capture))
	must(t, err)
	for packet := range gopacket.NewPacketSource(reader, reader.LinkType()).Packets() {
		must(t, packet.TransportLayer().(interface {
			SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
		}).SetNetworkLayerForChecksum(packet.NetworkLayer()))
		err, mismatches := packet.VerifyChecksums()
		if err != nil || len(mismatches) > 0 || packet.Metadata().Truncated {
			t.Fatalf("%v, %+v in %v", err, mismatches, packet)
		}
		packets = append(packets, packet)
	}
	return packets
}

func TestCaptureHoldsWhatWasDelivered(t *testing.T) {
	eachSetup(t, setups[:3], func(t *testing.T, s setup) {
		var capture bytes.Buffer
		start := time.Now()
		r := s.start(t, Config{Nodes: 2, Capture: &capture})
		r.join(1, 2)
		r.SetLink(2, 1, link.Model{Loss: 1})
		r.send(2, 1, 0)
		r.sendBatch(0)
		r.awaitSent(perBatch + 1)
		must(t, r.Close())

		packets := readCapture(t, capture.Bytes())
		if len(packets) != perBatch {
			t.Fatalf("captured %d packets, want %d", len(packets), perBatch)
		}
		for i, packet := range packets {
			at, flow := packet.Metadata().Timestamp, packet.NetworkLayer().NetworkFlow().String()
			number := binary.BigEndian.Uint32(packet.TransportLayer().LayerPayload())
			if int(number) != i || flow != "198.18.0.1->198.18.0.2" || at.Sub(start).Abs() > patience {
				t.Errorf("packet %d is number %d, %s, at %v", i, number, flow, at)
			}
		}
	})
}

// tcpFrame is a batch from node 1, as the kernel would hand it over.
func tcpFrame(t testing.TB, to int, payload []byte, segmentSize uint16) frame {
	ip := &layers.IPv4{Version: 4, Id: 0xffff, TTL: 64, Protocol: layers.IPProtocolTCP, SrcIP: stack.Address(1).AsSlice(), DstIP: stack.Address(to).AsSlice()}
	tcp := &layers.TCP{
		SrcPort: 5001, DstPort: 5002, Seq: 1<<32 - 1500, Ack: 1, Window: 1000, ACK: true, PSH: true, FIN: true, CWR: true,
		Options: []layers.TCPOption{{OptionType: layers.TCPOptionKindTimestamps, OptionData: make([]byte, 8)}},
	}
	packet := gopacket.NewSerializeBuffer()
	must(t, gopacket.SerializeLayers(packet, gopacket.SerializeOptions{FixLengths: true}, ip, tcp, gopacket.Payload(payload)))
	head, err := binary.Append([]byte{needsChecksum, tcpBatch}, binary.NativeEndian, []uint16{0, segmentSize, 20, 16})
	must(t, err)
	return append(head, packet.Bytes()...)
}

func captureOfATCPBatch(t *testing.T, payload []byte) []byte {
	var out bytes.Buffer
	c := newCapture(&out, time.Now())
	c.record(tcpFrame(t, 2, payload, 1000), 0)
	must(t, c.flush())
	return out.Bytes()
}

func TestTCPBatchSplitsAsACardWould(t *testing.T) {
	payload := bytes.Repeat([]byte("0123456789a"), 273)
	packets := readCapture(t, captureOfATCPBatch(t, payload))
	var joined []byte
	for i, packet := range packets {
		ip, tcp, last := packet.NetworkLayer().(*layers.IPv4), packet.TransportLayer().(*layers.TCP), i == len(packets)-1
		if tcp.Seq != uint32(1000*i-1500) || ip.Id != uint16(i-1) || tcp.FIN != last || tcp.PSH != last || tcp.CWR != (i == 0) {
			t.Errorf("segment %d is %v", i, packet)
		}
		joined = append(joined, tcp.Payload...)
	}
	if len(packets) != 4 || !bytes.Equal(joined, payload) {
		t.Errorf("%d segments carry %d bytes of %d", len(packets), len(joined), len(payload))
	}
}

func TestCaptureOpensInTshark(t *testing.T) {
	if _, err := exec.LookPath("tshark"); err != nil {
		t.Skip("needs tshark")
	}
	tshark := exec.Command("tshark", "-n", "-r", "-", "-o", "tcp.check_checksum:TRUE", "-o", "ip.check_checksum:TRUE",
		"-T", "fields", "-e", "ip.dst", "-e", "tcp.len", "-e", "ip.checksum.status", "-e", "tcp.checksum.status")
	tshark.Stdin = bytes.NewReader(captureOfATCPBatch(t, make([]byte, 1001)))
	out, err := tshark.Output()
	must(t, err)
	if got, want := strings.Join(strings.Fields(string(out)), " "), "198.18.0.2 1000 1 1 198.18.0.2 1 1 1"; got != want {
		t.Errorf("tshark printed %q, want %q", got, want)
	}
}

func TestCloseReportsASpoiledCapture(t *testing.T) {
	reader, writer := io.Pipe()
	reader.CloseWithError(os.ErrPermission)
	f, err := New(Config{Nodes: 1, Capture: writer})
	must(t, err)
	if err := f.Close(); !errors.Is(err, os.ErrPermission) {
		t.Errorf("got %v", err)
	}
}
