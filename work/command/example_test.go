//go:build unix

package command_test

import (
	"context"
	"fmt"
	"log"

	"github.com/javelin/javelin/work/command"
	"github.com/javelin/javelin/work/worktest"
)

// Sorting has the program sort put some lines in order.
type Sorting struct {
	Sort  command.Program
	Lines string
}

func (s Sorting) Do(ctx context.Context) (string, error) {
	result, err := s.Sort.Run(ctx, command.Call{
		Args:  []string{"-o", "sorted.txt"},
		Stdin: []byte(s.Lines),
		Out:   []string{"sorted.txt"},
	})
	if err != nil {
		return "", err
	}
	if result.Status != 0 {
		return "", fmt.Errorf("sort ended with status %d: %s", result.Status, result.Stderr)
	}
	return string(result.Files["sorted.txt"]), nil
}

// A client would use the context that client.Main gives it, and call client.Map.
func Example() {
	ctx := worktest.Context(context.Background())
	sort, err := command.Pack(ctx, "sort")
	if err != nil {
		log.Fatal(err)
	}
	sorted, err := worktest.Map(ctx, []Sorting{{sort, "pear\napple\n"}, {sort, "2\n1\n"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n", sorted)
	// Output: ["apple\npear\n" "1\n2\n"]
}
