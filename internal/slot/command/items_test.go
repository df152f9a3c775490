package command

import (
	"crypto/ed25519"
	"errors"
	"testing"

	"github.com/javelin/javelin/internal/protocol/seal"
	"github.com/javelin/javelin/internal/protocol/task"
)

func TestAHostRunsNoTaskThatABrokerHasAltered(t *testing.T) {
	researcher := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	broker := ed25519.NewKeyFromSeed([]byte("a broker has a key of its own..."))
	plan := &task.Plan{Software: &task.Software{Platform: "linux/amd64", Program: "/sim"}, Campaign: seal.CampaignOf("scan")}
	planHash := task.Hash{1}
	bodyOf := func(args ...string) []byte { return task.Encode(&task.Body{Args: args}) }
	sign := func(sealed *seal.Task, key ed25519.PrivateKey, plan task.Hash, name string) {
		seal.Sign([]*seal.Task{sealed}, plan, seal.CampaignOf(name), func(statement []byte) []byte { return ed25519.Sign(key, statement) })
	}
	resign := func(key ed25519.PrivateKey, plan task.Hash, name string) func(*seal.Task) {
		return func(s *seal.Task) {
			s.Body = bodyOf("sim", "--other")
			sign(s, key, plan, name)
		}
	}
	for change, alter := range map[string]func(*seal.Task){
		"":                   func(*seal.Task) {},
		"its arguments":      func(s *seal.Task) { s.Body = bodyOf("sim", "--other") },
		"its outputs":        func(s *seal.Task) { s.Head = task.Encode(&task.Head{Outs: []task.Out{{Path: ".bashrc"}}}) },
		"no seal":            func(s *seal.Task) { *s = seal.Task{Head: s.Head, Body: bodyOf("sim", "2")} },
		"the broker's own":   resign(broker, planHash, "scan"),
		"another plan's":     resign(researcher, task.Hash{2}, "scan"),
		"another campaign's": resign(researcher, planHash, "other"),
	} {
		it := &items{plan: plan, planHash: planHash, checker: seal.Checker{Signer: researcher.Public().(ed25519.PublicKey), Campaign: plan.Campaign}}
		sealed := &seal.Task{Head: task.Encode(&task.Head{}), Body: bodyOf("sim", "1")}
		sign(sealed, researcher, planHash, "scan")
		// A seal that has passed once must not let its altered task pass.
		if opened, err := it.open(task.Encode(sealed)); err != nil || opened.Args[1] != "1" {
			t.Fatal("the task as it was signed:", err)
		}
		alter(sealed)
		if _, err := it.open(task.Encode(sealed)); errors.Is(err, seal.ErrBroken) != (change != "") {
			t.Errorf("%q: %v", change, err)
		}
	}
}
