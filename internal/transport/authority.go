package transport

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
)

// An Authority certifies the nodes of one run. Its key never leaves memory.
type Authority struct {
	key         ed25519.PrivateKey
	certificate *x509.Certificate
}

// Credentials let one peer prove who it is, and check the others.
type Credentials struct {
	// Authority and Certificate are in DER, and Key is an Ed25519 seed.
	Authority, Certificate, Key []byte
	// Shared says that all peers have this certificate, from [Authority.IssueShared].
	Shared bool
}

// SharedName is the DNS name in a certificate that stands for any peer.
const SharedName = "lossybench-member"

// NewAuthority makes an authority that nothing else trusts.
func NewAuthority() (*Authority, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, fmt.Errorf("making the run's key: %w", err)
	}
	template := certificateFor("lossybench")
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("making the run's certificate: %w", err)
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, fmt.Errorf("reading the run's certificate: %w", err)
	}
	return &Authority{key: key, certificate: certificate}, nil
}

// Issue certifies p. A peer gets the same key each time, so that after a
// restart it can reset the QUIC connections of its last incarnation.
func (a *Authority) Issue(p Peer) (Credentials, error) { return a.issue(p.hostName()) }

// IssueShared makes one certificate for all peers, for a system whose peers are not
// known beforehand. It proves that a peer belongs, but not which peer it is.
func (a *Authority) IssueShared() (Credentials, error) { return a.issue(SharedName) }

func (a *Authority) issue(name string) (Credentials, error) {
	seed := sha256.Sum256(append(a.key.Seed(), name...))
	template := certificateFor(name)
	template.DNSNames = []string{name}
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, ed25519.NewKeyFromSeed(seed[:]).Public(), a.key)
	if err != nil {
		return Credentials{}, fmt.Errorf("certifying %s: %w", name, err)
	}
	return Credentials{Authority: a.certificate.Raw, Certificate: der, Key: seed[:], Shared: name == SharedName}, nil
}

func certificateFor(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: now.AddDate(0, 0, -1),
		NotAfter:  now.AddDate(1, 0, 0),
		KeyUsage:  x509.KeyUsageDigitalSignature,
	}
}

func (p Peer) hostName() string { return "node-" + strconv.Itoa(int(p)) }

// An identity is the TLS configuration that tls and quic share.
type identity struct {
	server *tls.Config
	shared bool
	keys   keyFile
}

func newIdentity(config Config) (*identity, error) {
	c := config.Credentials
	if len(c.Key) != ed25519.SeedSize {
		return nil, errors.New("it needs credentials from the run's authority")
	}
	authority, err := x509.ParseCertificate(c.Authority)
	if err != nil {
		return nil, fmt.Errorf("reading the authority's certificate: %w", err)
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(authority)
	return &identity{shared: c.Shared, keys: keyFile(config.KeyFile), server: &tls.Config{
		MinVersion:   tls.VersionTLS13,
		NextProtos:   []string{"lossybench"},
		Certificates: []tls.Certificate{{Certificate: [][]byte{c.Certificate}, PrivateKey: ed25519.NewKeyFromSeed(c.Key)}},
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		// The default adds ML-KEM, which spreads each hello over two packets.
		CurvePreferences: []tls.CurveID{tls.X25519},
		// Every handshake is a full one, so that all cost the same.
		SessionTicketsDisabled: true,
	}}, nil
}

func (id *identity) client(of Peer) *tls.Config {
	config := id.server.Clone()
	if config.ServerName = of.hostName(); id.shared {
		config.ServerName = SharedName
	}
	if id.keys != "" {
		config.KeyLogWriter = id.keys
	}
	return config
}

// A keyFile is shared by all nodes, so each line is appended in one write.
type keyFile string

func (path keyFile) Write(line []byte) (int, error) {
	file, err := os.OpenFile(string(path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(line)
	return n, errors.Join(err, file.Close())
}

// certifies says that a handshake proved the other end to be p.
func certifies(state tls.ConnectionState, p Peer) bool {
	return len(state.VerifiedChains) > 0 && slices.ContainsFunc(state.PeerCertificates[0].DNSNames, func(name string) bool {
		return name == p.hostName() || name == SharedName
	})
}
