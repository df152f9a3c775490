package journal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

const inNamespace = "JAVELIN_TEST_IN_MOUNT_NAMESPACE"

// onSmallDisk runs test with a tmpfs of 8 MiB, in a process that has mounts of its own.
func onSmallDisk(t *testing.T, test func(dir string)) {
	t.Helper()
	cannot := t.Skipf
	if os.Getenv("CI") == "true" {
		cannot = t.Fatalf
	}
	if os.Getenv(inNamespace) != "" {
		dir := t.TempDir()
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=8m"); err != nil {
			cannot("can't mount a tmpfs: %v", err)
		}
		t.Cleanup(func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
		test(dir)
		return
	}
	t.Parallel()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$", fmt.Sprint("-seeds=", *seeds))
	child.Env = append(os.Environ(), inNamespace+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := child.CombinedOutput()
	switch _, hasRun := errors.AsType[*exec.ExitError](err); {
	case hasRun:
		t.Fatalf("%s", output)
	case err != nil:
		cannot("can't make a user namespace: %v", err)
	case bytes.Contains(output, []byte("--- SKIP")):
		t.Skipf("%s", output)
	}
}

// fillDisk gives all the room that is left to another file.
func fillDisk(t *testing.T, dir string) {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(dir, "another program's"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	defer file.Close()
	if _, err := file.Write(make([]byte, 8<<20)); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal("the disk didn't fill:", err)
	}
}

// growUntilFull adds small values to a job, which also uses up the database's free pages.
func growUntilFull(t *testing.T, j *Journal, want model, job string) {
	t.Helper()
	for seq := uint64(1 << 20); ; seq++ {
		edit := Edit{Job: job, Put: []Entry{{Key{'l', seq}, make([]byte, 3000)}}}
		err := j.Commit([]Edit{edit})
		if errors.Is(err, syscall.ENOSPC) {
			return
		}
		must(t, err)
		want.apply(edit)
	}
}

func TestDroppingAJobOnAFullDiskMakesRoomForOthers(t *testing.T) {
	onSmallDisk(t, func(dir string) {
		j := open(t, dir)
		want := model{}
		for i := range 4 {
			want.commit(t, j, fill(fmt.Sprint("cancelled", i), 200, 1000))
		}
		for i := range 4 {
			fillDisk(t, dir)
			growUntilFull(t, j, want, "growing")
			fillDisk(t, dir)
			waiting := fill(fmt.Sprint("waiting", i), 2, 100<<10)
			if err := j.Commit([]Edit{waiting}); !errors.Is(err, syscall.ENOSPC) {
				t.Fatal("a write to a full disk:", err)
			}
			if i%2 == 1 {
				must(t, j.Close())
				j = open(t, dir)
			}
			want.compare(t, j)
			want.commit(t, j, Edit{Job: fmt.Sprint("cancelled", i), Drop: true})
			want.commit(t, j, waiting)
		}
		must(t, j.Close())
		want.compare(t, open(t, dir))
	})
}

func TestTheReserveCoversADropThatRewritesTheWholeListOfJobs(t *testing.T) {
	onSmallDisk(t, func(dir string) {
		j := open(t, dir)
		want := model{}
		var drops []Edit
		for i := range 1200 {
			job := fmt.Sprintf("job%04d", i)
			want.commit(t, j, fill(job, 1, 900))
			if i%3 == 0 {
				drops = append(drops, Edit{Job: job, Drop: true})
			}
		}
		growUntilFull(t, j, want, "growing")
		fillDisk(t, dir)
		want.commit(t, j, drops...)
		want.compare(t, j)
	})
}

func TestRandomEditsOnADiskThatKeepsFilling(t *testing.T) {
	onSmallDisk(t, func(dir string) {
		random := rand.New(rand.NewPCG(1, 3))
		j := openVolatile(t, dir)
		want := model{}
		refused := 0
		for step := range *seeds * 10 {
			edit := randomEdit(random)
			if edit.Drop {
				edit.Put = nil
			}
			err := j.Commit([]Edit{edit})
			switch {
			case err == nil:
				want.apply(edit)
			case errors.Is(err, syscall.ENOSPC) && !edit.Drop:
				refused++
			default:
				t.Fatalf("step %d: %v", step, err)
			}
			if step%500 == 499 {
				must(t, os.Remove(filepath.Join(dir, "another program's")))
			}
			if step%100 == 50 {
				fillDisk(t, dir)
				must(t, j.Close())
				j = openVolatile(t, dir)
				want.compare(t, j)
			}
		}
		if refused == 0 {
			t.Error("the disk was never full")
		}
	})
}

func TestAJournalThatIsMostlyLiveGetsHoles(t *testing.T) {
	onSmallDisk(t, func(dir string) {
		j := open(t, dir)
		want := model{}
		want.commit(t, j, fill("gone", 1000, 1000), fill("kept", 2000, 1000))
		before := spaceTaken(j.db.file)
		want.commit(t, j, Edit{Job: "gone", Drop: true})
		if after := spaceTaken(j.db.file); before-after < 1<<20 {
			t.Errorf("the file went from %d to %d bytes", before, after)
		}
		want.commit(t, j, fill("later", 500, 1000))
		must(t, j.Close())
		want.compare(t, open(t, dir))
	})
}
