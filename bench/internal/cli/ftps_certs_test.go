package cli_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestFTPSWithCertificates(t *testing.T) {
	t.Parallel()
	certs := filepath.Join(t.TempDir(), "certs")
	if out, err := exec.CommandContext(t.Context(), "lossybench", "ftps", "certs", certs).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	secured := func(args ...string) []string { return append(args, "--transport", "quic", "--certs", certs) }
	s := &ftpsSystem{t: t, gossip: startFTPS(t, nil, secured("gossip", "--listen", "127.0.0.1:0")...)}
	s.start(nil, secured("server", "--servers", "1")...)
	sub := s.start(nil, secured("sub", "t", "--wait")...)
	s.publish("secret\n", secured("t", "--subscribers", "1")...).expectExit(0, "")
	sub.expectOutput("secret\n")

	for want, args := range map[string][]string{
		"give a new folder":              {"certs", certs},
		"needs a folder of certificates": {"gossip", "--transport", "tls"},
		"would not use the certificates": {"gossip", "--certs", certs},
		"ca.pem: no such file":           {"gossip", "--transport", "tls", "--certs", t.TempDir()},
	} {
		cmd := exec.CommandContext(t.Context(), "lossybench", append([]string{"ftps"}, args...)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), want) {
			t.Errorf("%q: %s: %s", args, cmd.ProcessState, out)
		}
	}
}
