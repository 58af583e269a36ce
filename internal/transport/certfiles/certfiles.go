// Package certfiles keeps the credentials that a system's processes share in a
// folder of PEM files.
package certfiles

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lossybench/lossybench/internal/base/textfile"
	"github.com/lossybench/lossybench/internal/transport"
)

const (
	authorityFile, certificateFile, keyFile = "ca.pem", "cert.pem", "key.pem"
	certificateBlock, keyBlock              = "CERTIFICATE", "PRIVATE KEY"

	maxFileBytes = 64 << 10
)

// Create makes a new authority and one certificate from it. The authority's key is
// not kept, so nobody can make a second certificate. Create replaces no file.
func Create(dir string) error {
	for _, name := range []string{authorityFile, certificateFile, keyFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s: %w: give a new folder, so that no certificate in use is lost", filepath.Join(dir, name), fs.ErrExist)
		}
	}
	authority, err := transport.NewAuthority()
	if err != nil {
		return err
	}
	c, err := authority.IssueShared()
	if err != nil {
		return err
	}
	key, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(c.Key))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	write := func(name, block string, der []byte, mode fs.FileMode) error {
		return os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: block, Bytes: der}), mode)
	}
	return errors.Join(
		write(authorityFile, certificateBlock, c.Authority, 0o644),
		write(certificateFile, certificateBlock, c.Certificate, 0o644),
		write(keyFile, keyBlock, key, 0o600),
	)
}

// Load refuses files with which no handshake could succeed, since a failed
// handshake looks only like a peer that is down. It also refuses a key that is not private.
func Load(dir string) (transport.Credentials, error) {
	authority, authorityErr := read(dir, authorityFile, certificateBlock, x509.ParseCertificate)
	certificate, certificateErr := read(dir, certificateFile, certificateBlock, x509.ParseCertificate)
	anyKey, keyErr := read(dir, keyFile, keyBlock, x509.ParsePKCS8PrivateKey)
	if err := errors.Join(authorityErr, certificateErr, keyErr); err != nil {
		return transport.Credentials{}, err
	}
	if err := checkPrivate(filepath.Join(dir, keyFile)); err != nil {
		return transport.Credentials{}, err
	}
	key, ok := anyKey.(ed25519.PrivateKey)
	if !ok || !key.Public().(ed25519.PublicKey).Equal(certificate.PublicKey) {
		return transport.Credentials{}, fmt.Errorf("%s is not the Ed25519 key of %s", filepath.Join(dir, keyFile), certificateFile)
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(authority)
	if _, err := certificate.Verify(x509.VerifyOptions{Roots: trusted, DNSName: transport.SharedName}); err != nil {
		return transport.Credentials{}, fmt.Errorf("%s is not valid under %s: %w", filepath.Join(dir, certificateFile), authorityFile, err)
	}
	return transport.Credentials{Authority: authority.Raw, Certificate: certificate.Raw, Key: key.Seed(), Shared: true}, nil
}

func checkPrivate(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("other users have access to the private key (mode %03o): run chmod 600 %s, or make new certificates if it may have been read", info.Mode().Perm(), path)
	}
	return nil
}

func read[T any](dir, name, blockType string, parse func(der []byte) (T, error)) (parsed T, err error) {
	path := filepath.Join(dir, name)
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return parsed, err
	}
	block, _ := pem.Decode([]byte(text))
	if block == nil || block.Type != blockType {
		return parsed, fmt.Errorf("%s does not hold a PEM block of the type %s", path, blockType)
	}
	if parsed, err = parse(block.Bytes); err != nil {
		return parsed, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, nil
}
