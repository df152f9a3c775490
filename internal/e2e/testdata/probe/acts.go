package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/javelin/javelin/work"
)

var kept [][]byte

var coresAtStart = fmt.Sprint(runtime.NumCPU(), runtime.GOMAXPROCS(0))

func number() int {
	n, _ := strconv.Atoi(*arg)
	return n
}

// perform does the act. An attempt on the sandbox notes "done" or "denied".
func perform(ctx context.Context, s Span) (r Result, err error) {
	switch *act {
	case "error":
		fmt.Println("about to fail")
		return r, errors.New("no luck")
	case "panic":
		panic("out of cheese")
	case "exit":
		fmt.Println("about to exit")
		os.Exit(3)
	case "big":
		r.Pad = make([]byte, number())
	case "print":
		fmt.Printf("leaf %d%s\n", s.Lo, *arg)
	case "flood":
		fmt.Print(strings.Repeat(strings.Repeat("x", 99)+"\n", number()/100))
	case "nap":
		fmt.Println("napping")
		time.Sleep(time.Duration(number()) * time.Millisecond)
	case "outlast":
		return r, outlastAFreeze(ctx, time.Duration(number())*time.Millisecond)
	case "meet":
		fmt.Println("waiting for the others")
		time.Sleep(time.Hour)
	case "wide":
		fmt.Println(strings.Repeat("語", number()))
	case "stages":
		return stages(ctx)
	case "reserve":
		if kept == nil {
			kept = append(kept, make([]byte, number()<<20))
		}
	case "spin":
		fmt.Println("spinning")
		for until := time.Now().Add(time.Duration(number()) * time.Millisecond); number() == 0 || time.Now().Before(until); {
			for forever, i := number() == 0, 0; forever || i < 1e8; {
				i++
			}
		}
	case "recurse":
		r.Note = fmt.Sprint(recurse(number()), " deep")
	case "cores":
		r.Note = coresAtStart
	case "random":
		r.Note = fmt.Sprint(rand.IntN(2))
	case "flags":
		r.Note = fmt.Sprint(words, flag.Lookup("invite"), *arg)
	case "allocate":
		for _, size := range strings.Split(*arg, ",") {
			mib, _ := strconv.Atoi(size)
			kept = append(kept, make([]byte, mib<<20))
			for i := 0; i < mib<<20; i += 4096 {
				kept[len(kept)-1][i] = 1
			}
		}
		time.Sleep(500 * time.Millisecond)
		r.Note = "done"
	default:
		r.Note = attempt()
	}
	return r, nil
}

func recurse(depth int) int {
	if depth == 0 {
		return 0
	}
	return 1 + recurse(depth-1)
}

func stages(ctx context.Context) (r Result, err error) {
	var done int
	for _, err = work.Restore(ctx, &done); err == nil && done < number(); err = work.Save(ctx, done) {
		fmt.Println("stage", done)
		time.Sleep(100 * time.Millisecond)
		done++
	}
	return Result{Note: fmt.Sprint(done, " stages")}, err
}

func attempt() string {
	var err error
	switch *act {
	case "read":
		_, err = os.ReadFile(*arg)
	case "stat":
		_, err = os.Stat(*arg)
	case "write":
		err = os.WriteFile(*arg+".new", nil, 0o600)
	case "dial":
		_, err = net.DialTimeout("tcp", *arg, 5*time.Second)
	case "start":
		_, err = os.StartProcess("/bin/true", []string{"true"}, &os.ProcAttr{})
	case "environment":
		if len(os.Environ()) == 0 {
			err = errors.New("empty")
		}
	default:
		var known bool
		known, err = attemptSyscall()
		if !known {
			return ""
		}
	}
	if err != nil {
		return "denied"
	}
	return "done"
}

// outlastAFreeze returns once the leaf has stood still for so long, with its context's error.
func outlastAFreeze(ctx context.Context, length time.Duration) error {
	fmt.Println("began")
	for last := time.Now(); ctx.Err() == nil; {
		time.Sleep(20 * time.Millisecond)
		now := time.Now()
		if now.Sub(last) > length {
			break
		}
		last = now
	}
	return ctx.Err()
}
