//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/test/testnet"
)

// damage flips a bit in each of the files.
func damage(t *testing.T, pattern ...string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(pattern...))
	if len(paths) == 0 {
		t.Fatal("there is no", pattern)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err == nil {
			data[len(data)/2] ^= 1
			err = os.WriteFile(path, data, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestDataTravelsOnceAndIsMendedWhenDamaged(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home, hostDir := n.NewBroker(), t.TempDir()
	host := n.Host("h", "--slots", "3", "--dir", hostDir)
	const size, list = 6 << 20, 6 * 32
	args := "-mode share -act read -n 25 -jobs 2 -arg " + inputFile(t, size)
	submit(t, n, args).Output()
	submit(t, n, args).Output()
	if up, down := home.Metric("javelin_broker_data_uploaded_bytes_total"), host.Metric("javelin_host_data_fetched_bytes_total"); up != size+list || down != up {
		t.Errorf("%v bytes went up and %v down, of %d", up, down, size+list)
	}

	damage(t, home.Dir, "broker-data", "chunks-1", "*")
	damage(t, hostDir, "host-data", "chunks-1", "*")
	submit(t, n, args).Output()
	home.Await("it will be sent again.*the chunk is damaged")
	host.Await("it will be sent again.*the chunk is damaged")
}

func TestAnInputThatCantBeSentAgainIsNamed(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home, input := n.NewBroker(), inputFile(t, 3<<20)
	client := submit(t, n, "-mode share -act read -arg "+input)
	client.Await("uploaded")
	damage(t, home.Dir, "broker-data", "chunks-1", "*")
	damage(t, input)
	n.Host("h")
	client.Fails("a piece needs data that its broker lacks: " + input + " has changed since it was uploaded")
}

func TestDataWithinDiskLimits(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t, "--data-disk", "48MiB")
	host := n.Host("small", "--disk", "128MiB")
	submit(t, n, "-mode share -act read -arg "+inputFile(t, 50<<20)).Fails("it takes 50 MiB, and the broker has 48 MiB for data.*raise --data-disk")

	t.Log("a program's earlier input gives way to its own, but not to another's")
	host.Signal(syscall.SIGSTOP)
	first := submit(t, n, "-mode share -act read -word "+inputFile(t, 20<<20)+" -arg "+inputFile(t, 40<<20))
	first.Await("uploaded")
	submit(t, n, "-mode share -act read -arg "+inputFile(t, 10<<20)).Fails("48 MiB for data are full.*raise --data-disk")
	host.Signal(syscall.SIGCONT)
	first.Output()
	if size := host.Metric("javelin_host_data_bytes"); size == 0 || size > 32<<20 {
		t.Errorf("the host keeps %v bytes", size)
	}
}

func TestReadsThatOutlastTheirLeavesDoNoHarm(t *testing.T) {
	t.Parallel()
	embedded(t, "-mode share -act stray -n 200 -arg "+inputFile(t, 1<<20)).Output()
}

func TestDataOnFullDisks(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	hostDir := t.TempDir()
	host := n.Host("h", "--dir", hostDir)
	// A limit on the host's files would pass to its slots, so a file takes its cache's place.
	if err := os.WriteFile(filepath.Join(hostDir, "host-data"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	submit(t, n, "").Output() // which stores the guest
	limitFiles(t, n.Broker, 500_000)
	args := "-mode share -act read -arg " + inputFile(t, 3<<20)
	submit(t, n, args).Fails("uploading data: .*the broker's disk is full")
	writer := submit(t, n, "-mode share -act write -n 2 -pad 2000000")
	writer.Await("waiting: .*the broker's disk is full")

	limitFiles(t, n.Broker, unix.RLIM_INFINITY)
	writer.Output()
	submit(t, n, args).Output()
	host.Await("can't cache data")
}

func TestAnUploadResumesAndAMovedJobTakesItsData(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	relay := testnet.NewLongRelay(t, 100*time.Millisecond)
	home := n.NewBroker("--listen", relay.Behind, "--advertise", relay.Address)
	const size = 40 << 20
	client := submit(t, n, "-mode share -act read -arg "+inputFile(t, size))
	uploaded := func() float64 { return home.Metric("javelin_broker_data_uploaded_bytes_total") }
	testnet.Until(t, "half of the upload", func() bool { return uploaded() > size/2 })
	relay.Cut()
	client.Await("no hosts are connected")
	if sent := uploaded(); sent >= size*3/2 {
		t.Errorf("%v bytes were sent of %d", sent, size)
	}
	home.Kill()
	heir := n.NewBroker()
	n.Host("h")
	client.Output()
	client.Await("the job goes on at " + heir.Listen)
}

func TestTheExamplesThatShareData(t *testing.T) {
	mostlyCompiles(t)
	tour := goRun(t, testnet.Root(), "./examples/tsp", "examples/tsp/sample.tsp").Output()
	want(t, tour[:5], "4180\n")
	table := filepath.Join(t.TempDir(), "points.csv")
	if err := os.WriteFile(table, []byte("x,y\r\n0,0\r\n0,2\r\n9,9\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	want(t, goRun(t, testnet.Root(), "./examples/kmeans", "-k", "2", table).Output(), "size,x,y\n2,0,1\n1,9,9")
}
