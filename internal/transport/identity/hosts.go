package identity

import (
	"crypto/tls"
	"errors"
)

// AcceptHostTLS takes direct links, from hosts of this member's network alone. Identify says which one has called.
func (m *Member) AcceptHostTLS() *tls.Config {
	config := m.ServerTLS()
	config.ClientAuth = tls.RequireAnyClientCert
	config.DynamicRecordSizingDisabled = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if m.Identify(state).Role != Host {
			return errors.New("the caller is no host of this network")
		}
		return nil
	}
	return config
}

// DialHostTLS reaches the host with this ID. Anyone else sees only the TLS greeting, and not this member's certificate.
func (m *Member) DialHostTLS(id string) *tls.Config {
	config := m.DialTLS(Host)
	config.DynamicRecordSizingDisabled = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if answered := m.Identify(state); answered.Role != Host || answered.ID != id {
			return errors.New("it isn't the host that the broker introduced")
		}
		return nil
	}
	return config
}
