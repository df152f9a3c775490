package membership

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Rules is what the operator and the brokers have decided. Commands change its file while the name service runs.
type Rules struct {
	Version  int       `json:"version"`
	Invites  Invites   `json:"invites"`
	Verdicts Verdicts  `json:"verdicts"`
	Face     DatedFace `json:"face,omitzero"`
}

// Digest is equal for equal rules.
func (r Rules) Digest() string {
	encoded, _ := json.Marshal(r) // plain structs
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:12])
}
