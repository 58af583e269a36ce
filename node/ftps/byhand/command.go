// Package byhand is the commands of `lossybench ftps`: FTPS on the host's own
// network, with no orchestrator. Its publisher and subscriber are built on
// package pubsub.
package byhand

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/transport/certfiles"
	"github.com/lossybench/lossybench/node/ftps/pubsub"
)

const (
	defaultGossipAddress = "127.0.0.1:7400"
	anyLoopbackPort      = "127.0.0.1:0"
)

// Command returns `lossybench ftps`. Its subcommands check their arguments before they run.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ftps",
		Short: "Use fault-tolerant publish/subscribe by hand",
		Long: `Run the processes of FTPS one by one, on this machine's own network: a gossip
service, its servers, publishers, subscribers, and the stores of durable topics.
To measure FTPS, use lossybench run --workload ftps.

With the default transport, tcp, there is no authentication and no encryption.
Whoever reaches a port can read, publish and disrupt, and every user of this machine
reaches loopback. Any other address is refused without certificates, unless you give
--insecure. Make certificates with lossybench ftps certs, and give every process
--transport tls (or quic) and --certs.`,
		Example: `  lossybench ftps gossip &
  lossybench ftps server --gossip 127.0.0.1:7400 --servers 1 &
  lossybench ftps sub news --gossip 127.0.0.1:7400 --wait &
  echo hello | lossybench ftps pub news --gossip 127.0.0.1:7400 --subscribers 1`,
	}
	cmd.AddCommand(newGossipCommand(), newServerCommand(), newPubCommand(), newSubCommand(), newCertsCommand())
	cmd.AddCommand(newStoreCommand(), newStatusCommand(), newDumpCommand())
	return cmd
}

func newCertsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "certs DIR",
		Short: "Make the certificates for --transport tls or quic",
		Long: `Write ca.pem, cert.pem and key.pem into a folder. Copy the folder to every machine
of the system, and give it to every process with --certs. Whoever has key.pem is a
member of the system, so a key that other users can read is refused. The certificates
are valid for one year.`,
		Example: `  lossybench ftps certs certs
  lossybench ftps gossip --transport tls --certs certs`,
		Args: cobra.ExactArgs(1),
		// A folder that cannot take them is a wrong argument.
		PreRunE: func(_ *cobra.Command, args []string) error { return certfiles.Create(args[0]) },
		Run: func(cmd *cobra.Command, args []string) {
			cmd.PrintErrf("wrote the certificates to %s: keep key.pem secret\n", args[0])
		},
	}
}

// listenFlags are a network, once they are checked.
type listenFlags struct {
	pubsub.Network
	listen string
}

func addListenFlags(cmd *cobra.Command, listenByDefault string) *listenFlags {
	network := new(listenFlags)
	cmd.Flags().StringVar(&network.listen, "listen", listenByDefault, "IPv4 `HOST:PORT` at which the others reach this process, with no authentication unless --certs is given; port 0 is any")
	cmd.Flags().StringVar(&network.Transport, "transport", "tcp", "`NAME` of the transport, the same for every process: tcp, tls or quic")
	cmd.Flags().StringVar(&network.Certs, "certs", "", "`DIR` from 'lossybench ftps certs', with which tls and quic authenticate both ends")
	cmd.Flags().BoolVar(&network.Insecure, "insecure", false, "allow --listen beyond loopback without --certs, so that whoever reaches the port can read, publish and disrupt")
	return network
}

func (f *listenFlags) check() (err error) {
	f.Listen, err = resolve("--listen", f.listen)
	if err != nil {
		return err
	}
	if err := f.Check(); err != nil {
		return fmt.Errorf("--transport, --certs and --insecure: %w", err)
	}
	if f.Certs != "" {
		if _, err := certfiles.Load(f.Certs); err != nil {
			return fmt.Errorf("--certs: %w", err)
		}
	}
	return nil
}

// withGossip completes the command of a role that needs the gossip service.
func withGossip(cmd *cobra.Command, newRole func(args []string) (role, error)) *cobra.Command {
	network := addListenFlags(cmd, anyLoopbackPort)
	gossipFlag := cmd.Flags().String("gossip", "", "`HOST:PORT` of the gossip service (required)")
	var gossip netip.AddrPort
	var chosen role
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		if chosen, err = newRole(args); err != nil {
			return err
		}
		if *gossipFlag == "" {
			return fmt.Errorf("--gossip is required: give the address that 'lossybench ftps gossip' printed, such as %s", defaultGossipAddress)
		}
		gossip, err = resolve("--gossip", *gossipFlag)
		err = errors.Join(network.check(), err)
		switch {
		case err != nil:
			return err
		case gossip.Port() == 0:
			return fmt.Errorf("--gossip %s needs the port that the service printed", *gossipFlag)
		case gossip == network.Listen:
			return fmt.Errorf("--listen and --gossip are both %s: each process needs an address of its own", gossip)
		case network.Listen.Addr().IsLoopback() && !gossip.Addr().IsLoopback():
			return fmt.Errorf("the gossip service at %s is not on loopback: give --listen an address at which its other clients can reach this one", gossip)
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return play(cmd, network.Network, gossip, chosen) }
	return cmd
}

// resolve finds the one address by which a process is known.
func resolve(flag, hostPort string) (netip.AddrPort, error) {
	address, err := eventloop.Resolve(hostPort)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("%s takes an IPv4 HOST:PORT: %w", flag, err)
	}
	if !address.Addr().IsValid() || address.Addr().IsUnspecified() {
		return netip.AddrPort{}, fmt.Errorf("%s %q names no one host: processes know each other by address, so write it out, as in %s", flag, hostPort, defaultGossipAddress)
	}
	return address, nil
}
