package eventloop

import (
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/node"
)

type complaint string

func (c *complaint) Observe(topic string, data []byte) { *c = complaint(topic + " " + string(data)) }

func TestALogRefusesWhatIsOverItsLimits(t *testing.T) {
	var said complaint
	var disk Disk
	if disk.Append(&said, make([]byte, node.MaxMessageSize+1)) || !strings.Contains(string(said), "at most 2 MiB") || disk.Records != nil {
		t.Errorf("a record that is too long gave %q", said)
	}
	disk.Records = make([]byte, MaxLogSize-lengthSize-1, MaxLogSize)
	if !disk.Append(&said, []byte{1}) {
		t.Errorf("the last byte gave %q", said)
	}
	if disk.Append(&said, nil) || !strings.Contains(string(said), TopicRefused+" filled its log, which holds at most 256 MiB") {
		t.Errorf("a full log gave %q", said)
	}
}
