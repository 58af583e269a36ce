package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/transport/certfiles"
	"github.com/lossybench/lossybench/node/ftps/byhand"
	"github.com/lossybench/lossybench/node/ftps/pubsub"
)

const (
	defaultGossipAddress = "127.0.0.1:7400"
	anyLoopbackPort      = "127.0.0.1:0"
)

func newFTPSCommand(app *app) *cobra.Command {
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
	cmd.AddCommand(newGossipCommand(app), newFTPSServerCommand(app), newPubCommand(app), newSubCommand(app), newCertsCommand(app))
	cmd.AddCommand(newStoreCommand(app), newStatusCommand(app), newDumpCommand(app))
	return cmd
}

func newGossipCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gossip",
		Short: "Run the service through which servers and groups are found",
		Long: `Run the service through which servers and groups are found. It stores nothing:
started again at the same address, it is refilled by the others.`,
		Example: `  lossybench ftps gossip --listen 127.0.0.1:7400`,
		Args:    cobra.NoArgs,
	}
	networkFlags := addListenFlags(cmd, defaultGossipAddress)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		network, err := networkFlags()
		if err != nil {
			return err
		}
		return app.play(cmd, byhand.Gossip, network, byhand.Process{})
	}
	return cmd
}

func newFTPSServerCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "server --gossip HOST:PORT",
		Short: "Run one replica of the list of topics",
		Long: `Run one replica of the list of topics. The servers start to serve once all that
are configured have met, and go on creating topics while a majority is together.`,
		Example: `  lossybench ftps server --gossip 127.0.0.1:7400 --servers 3`,
		Args:    cobra.NoArgs,
	}
	servers := cmd.Flags().Int("servers", 3, "the configured number `N` of servers: give each the same")
	data := cmd.Flags().String("data", "", "keep the list of topics in the folder `DIR`, across restarts; each server needs its own")
	return app.withGossip(cmd, func([]string) (byhand.Role, error) { return byhand.Server(*servers, *data) })
}

func newPubCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pub TOPIC --gossip HOST:PORT",
		Short: "Publish the lines of standard input",
		Long: `Announce a topic, wait for its subscribers, and publish each line of standard
input, of up to 1 MiB. The exit status is 0 once every subscriber has printed
all the lines. It is 1 if a subscriber ended or was dropped before, and the message
says how many lines were not confirmed. An evicted publisher holds its lines
until it has merged back. Nothing is stored for subscribers that come later.
Views go to standard error.

With --qos durable the stores keep the lines, and the exit status is 0 once a
majority of them has every line on disk.`,
		Example: `  seq 1000 | lossybench ftps pub numbers --gossip 127.0.0.1:7400 --qos sv+ot --subscribers 2`,
		Args:    cobra.ExactArgs(1),
	}
	var options pubsub.AnnounceOptions
	cmd.Flags().StringVar(&options.QoS, "qos", "sv", "the topic's `QOS`: sv (view synchrony), sv+ot (with total order), sv+causal (with causal order), durable (stored), or an XML file of layers")
	cmd.Flags().IntVar(&options.Subscribers, "subscribers", 0, "wait for at least `N` subscribers; those that subscribed earlier are always waited for")
	cmd.Flags().IntVar(&options.InFlight, "in-flight", 0, "with --qos durable, send at most `N` lines that are not yet acknowledged; 0 leaves only the limit of 4 MiB")
	return app.withGossip(cmd, func(args []string) (byhand.Role, error) { return byhand.Publisher(args[0], options) })
}

func newSubCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sub TOPIC... --gossip HOST:PORT",
		Short: "Print what is published on some topics",
		Long: `Subscribe to topics, and print each payload on a line, until interrupted or until
--count lines are printed. Views go to standard error. A slow reader of the output
holds the publishers back. After evict-after (30 seconds by default), or 2 seconds
of silence, the subscriber is evicted. It exits with status 1 if it is evicted or
finds that it missed a line.

A durable topic can be read again with --from or --name. Its subscribers hold
nobody back, and exit with status 1 if the stores no longer have a line.`,
		Example: `  lossybench ftps sub numbers news --gossip 127.0.0.1:7400 --wait`,
		Args:    cobra.MinimumNArgs(1),
	}
	var options pubsub.SubscribeOptions
	cmd.Flags().BoolVar(&options.Wait, "wait", false, "wait for a topic that nobody has announced yet, instead of failing")
	from := cmd.Flags().String("from", "now", "where a durable topic begins: now, start, oldest (that is still stored), or a `POSITION` from 1 on")
	cmd.Flags().StringVar(&options.Name, "name", "", "save the position in the stores under this `NAME`; a known name continues from its position, and --from only passes over lines that have expired")
	count := cmd.Flags().Int("count", 0, "exit after printing `N` lines; a name moves past exactly those lines")
	return app.withGossip(cmd, func(args []string) (_ byhand.Role, err error) {
		if cmd.Flags().Changed("count") && *count < 1 {
			return nil, fmt.Errorf("--count must be at least 1, not %d", *count)
		}
		options.From, err = parsePosition(*from)
		if err != nil {
			return nil, fmt.Errorf("--from: %w", err)
		}
		return byhand.Subscriber(args, options, *count)
	})
}

func parsePosition(text string) (pubsub.Position, error) {
	switch strings.ToLower(text) {
	case "now":
		return pubsub.Now, nil
	case "start":
		return pubsub.Start, nil
	case "oldest":
		return pubsub.Oldest, nil
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%q is not now, start, oldest, or a position from 1 on", text)
	}
	return pubsub.Position(number), nil
}

func newCertsCommand(app *app) *cobra.Command {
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
		RunE: func(_ *cobra.Command, args []string) error {
			if err := certfiles.Create(args[0]); err != nil {
				return usage(err)
			}
			fmt.Fprintf(app.stderr, "wrote the certificates to %s: keep key.pem secret\n", args[0])
			return nil
		},
	}
}

// addListenFlags returns a function that reads the flags, once they are parsed.
func addListenFlags(cmd *cobra.Command, listenByDefault string) func() (pubsub.Network, error) {
	var network pubsub.Network
	listen := cmd.Flags().String("listen", listenByDefault, "IPv4 `HOST:PORT` at which the others reach this process, with no authentication unless --certs is given; port 0 is any")
	cmd.Flags().StringVar(&network.Transport, "transport", "tcp", "`NAME` of the transport, the same for every process: tcp, tls or quic")
	cmd.Flags().StringVar(&network.Certs, "certs", "", "`DIR` from 'lossybench ftps certs', with which tls and quic authenticate both ends")
	cmd.Flags().BoolVar(&network.Insecure, "insecure", false, "allow --listen beyond loopback without --certs, so that whoever reaches the port can read, publish and disrupt")
	return func() (_ pubsub.Network, err error) {
		network.Listen, err = resolve("--listen", *listen)
		if err != nil {
			return network, err
		}
		if err := network.Check(); err != nil {
			return network, usagef("--transport, --certs and --insecure: %w", err)
		}
		if network.Certs != "" {
			if _, err := certfiles.Load(network.Certs); err != nil {
				return network, usagef("--certs: %w", err)
			}
		}
		return network, nil
	}
}

// withGossip completes the command of a role that needs the gossip service.
func (a *app) withGossip(cmd *cobra.Command, newRole func(args []string) (byhand.Role, error)) *cobra.Command {
	networkFlags := addListenFlags(cmd, anyLoopbackPort)
	gossipFlag := cmd.Flags().String("gossip", "", "`HOST:PORT` of the gossip service (required)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		role, err := newRole(args)
		if err != nil {
			return usage(err)
		}
		if *gossipFlag == "" {
			return usagef("--gossip is required: give the address that 'lossybench ftps gossip' printed, such as %s", defaultGossipAddress)
		}
		network, networkErr := networkFlags()
		gossip, gossipErr := resolve("--gossip", *gossipFlag)
		switch listen := network.Listen; {
		case networkErr != nil || gossipErr != nil:
			return errors.Join(networkErr, gossipErr)
		case gossip.Port() == 0:
			return usagef("--gossip %s needs the port that the service printed", *gossipFlag)
		case gossip == listen:
			return usagef("--listen and --gossip are both %s: each process needs an address of its own", listen)
		case listen.Addr().IsLoopback() && !gossip.Addr().IsLoopback():
			return usagef("the gossip service at %s is not on loopback: give --listen an address at which its other clients can reach this one", gossip)
		}
		return a.play(cmd, role, network, byhand.Process{Gossip: gossip})
	}
	return cmd
}

// resolve finds the one address by which a process is known.
func resolve(flag, hostPort string) (netip.AddrPort, error) {
	address, err := eventloop.Resolve(hostPort)
	if err != nil {
		return netip.AddrPort{}, usagef("%s takes an IPv4 HOST:PORT: %w", flag, err)
	}
	if !address.Addr().IsValid() || address.Addr().IsUnspecified() {
		return netip.AddrPort{}, usagef("%s %q names no one host: processes know each other by address, so write it out, as in %s", flag, hostPort, defaultGossipAddress)
	}
	return address, nil
}

func (a *app) play(cmd *cobra.Command, role byhand.Role, network pubsub.Network, p byhand.Process) (err error) {
	if p.Node, err = pubsub.Listen(network); err != nil {
		return err
	}
	eventloop.Enter(p.Node, eventloop.IDOf(cmp.Or(p.Gossip, eventloop.AddressOf(p.Node.Self()))))
	fmt.Fprintln(a.stderr, "listening on", eventloop.AddressOf(p.Node.Self()))
	if network.Exposed() {
		a.warnf("there is no authentication: whoever reaches this port can read, publish and disrupt; use --transport tls with --certs")
	}
	// There is one event loop. More threads only wake each other, which adds latency.
	runtime.GOMAXPROCS(1)
	p.In, p.Out, p.Log = cmd.InOrStdin(), a.stdout, a.stderr
	return role(cmd.Context(), p)
}
