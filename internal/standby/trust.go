package standby

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/noderepair/noderepair/internal/leader"
)

var errStranger = errors.New("its key is not on the Lease")

// newCertificate makes a key for this process. The certificate only carries it: no name or date in it counts.
func newCertificate() (_ tls.Certificate, key string, _ error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return tls.Certificate{}, "", fmt.Errorf("make a key: %w", err)
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return tls.Certificate{}, "", fmt.Errorf("make a certificate: %w", err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, base64.StdEncoding.EncodeToString(public), nil
}

// keyOf returns the key that the other end has proved to hold.
func keyOf(state *tls.ConnectionState) string {
	if len(state.PeerCertificates) == 0 {
		return ""
	}
	public, _ := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey)
	return base64.StdEncoding.EncodeToString(public)
}

func isAmong(replicas []leader.Replica, key string) bool {
	return key != "" && slices.ContainsFunc(replicas, func(r leader.Replica) bool { return r.Key == key })
}

// trusting serves for either end of a connection.
func (l *Link) trusting(replicas func() []leader.Replica) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{l.certificate},
		ClientAuth: tls.RequireAnyClientCert, SessionTicketsDisabled: true,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection pins the key instead
		VerifyConnection: func(state tls.ConnectionState) error {
			if !isAmong(replicas(), keyOf(&state)) {
				return errStranger
			}
			return nil
		},
	}
}
