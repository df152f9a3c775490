package identity

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
)

// Trust is placed in one authority and a role, never in a host name, so each
// configuration here replaces the standard verification by its own.

// Protocol is the ALPN name under which a role is served. Roles can share a port.
func Protocol(server Role) string { return "javelin-" + string(server) }

func (m *Member) certificates() []tls.Certificate {
	cert := m.cert.Load()
	return []tls.Certificate{{Certificate: [][]byte{cert.Raw, m.authority.Raw}, PrivateKey: m.private, Leaf: cert}}
}

// ServerTLS admits callers with no certificate too, who can only enrol: see Identify.
func (m *Member) ServerTLS() *tls.Config {
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		NextProtos:             []string{Protocol(m.Role)},
		Certificates:           m.certificates(),
		ClientAuth:             tls.RequestClientCert,
		SessionTicketsDisabled: true,
	}
}

// Identify returns the member at the other end of an accepted connection. It
// returns a zero Peer for anyone else.
func (m *Member) Identify(state tls.ConnectionState) Peer {
	if len(state.PeerCertificates) == 0 {
		return Peer{}
	}
	peer, _ := verify(state.PeerCertificates[0], m.authority)
	return peer
}

// DialTLS reaches a server of this member's network.
func (m *Member) DialTLS(server Role) *tls.Config {
	config := pinned(m.Network(), server)
	config.Certificates = m.certificates()
	return config
}

// DialTLS reaches the BNS that made the invite, and no other.
func (i Invite) DialTLS() *tls.Config { return pinned(i.Fingerprint, BNS) }

// BrokerTLS reaches a broker of the invite's network, as a stranger.
func (i Invite) BrokerTLS() *tls.Config { return pinned(i.Fingerprint, Broker) }

func pinned(network Fingerprint, server Role) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		NextProtos:         []string{Protocol(server)},
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			return checkServer(state.PeerCertificates, network, server)
		},
	}
}

func checkServer(chain []*x509.Certificate, network Fingerprint, want Role) error {
	if len(chain) != 2 || fingerprint(chain[1].Raw) != network {
		return ErrStranger
	}
	peer, err := verify(chain[0], chain[1])
	if err != nil {
		return err
	}
	if peer.Role != want {
		return fmt.Errorf("it is a %s, not a %s; check the address", peer.Role, want)
	}
	return nil
}
