package deque_test

import (
	"fmt"
	"log"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
)

// A host dies with the job's one piece, and the other host finishes it.
func ExampleLevel() {
	home := deque.NewHome(deque.Deterministic, 1)
	root := home.Add([]byte("6 × 7"))
	flush := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
		effects := home.Flush(0)
		for _, to := range effects.Orders {
			if to.Order.Grant != nil {
				fmt.Printf("%s gets %s\n", to.Child, to.Order.Grant.Data)
			}
		}
		if effects.Result != nil {
			fmt.Printf("the result is %s\n", effects.Result)
		}
	}
	for _, host := range []string{"laptop", "server"} {
		home.AttachRelay(host)
		flush(home.Report(host, lease.Report{Status: &lease.Status{Want: 1}}))
	}

	home.Detach("laptop")
	flush(nil)

	mint := lease.Mint{Origin: 2}
	done := lease.Node{ID: mint.Next(), State: lease.Done, Data: []byte("42")}
	update := &lease.Update{ID: root.ID, Tree: []lease.Node{done}}
	flush(home.Report("server", lease.Report{Seq: 1, Update: update}))
	// Output:
	// laptop gets 6 × 7
	// server gets 6 × 7
	// the result is 42
}
