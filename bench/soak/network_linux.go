package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/taskfarm-hpc/farm/internal/testenv"
)

const delay = 2 * time.Millisecond

// These addresses exist only inside the two namespaces, which have no other link.
var addresses = [2]string{"192.0.2.1", "192.0.2.2"}

// acrossNetwork runs one job on two hosts that are joined by a slow link.
func acrossNetwork(dir string) error {
	r := round{rng: rand.New(rand.NewPCG(1, 1)), dir: dir}
	var names [2]string
	var taps [2]*os.File
	for i := range names {
		names[i] = fmt.Sprintf("tf%d-%d", os.Getpid(), i)
		if err := ip("netns", "add", names[i]); err != nil {
			return fmt.Errorf("%w\nNetwork namespaces need root; -network=false leaves this job out", err)
		}
		defer ip("netns", "delete", names[i]) //nolint:errcheck // nothing more can be done
		var err error
		if taps[i], err = plugIn(names[i], addresses[i]); err != nil {
			return err
		}
		defer taps[i].Close()
	}
	var carried atomic.Int64
	go carry(taps[0], taps[1], &carried)
	go carry(taps[1], taps[0], &carried)

	// mpirun starts its daemon on the second host through this, in place of ssh.
	agent := filepath.Join(dir, "agent")
	script := fmt.Sprintf("#!/bin/sh\nshift\nexec ip netns exec %s unshare --uts sh -c \"hostname second; $*\"\n", names[1])
	err := errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(agent, []byte(script), 0o777))
	if err != nil {
		return err
	}
	if r.workload, err = library(r.rng, dir); err != nil {
		return err
	}
	want, err := r.finish(nil, r.command(filepath.Join(dir, "near"), 2, 1), "near")
	if err != nil {
		return err
	}
	launcher := slices.Concat([]string{"ip", "netns", "exec", names[0], "env"}, testenv.Env(), []string{
		testenv.OpenMPI.Program, "-n", "4", "--host", addresses[0] + ":1," + addresses[1] + ":3", "--bind-to", "none",
		"--mca", "plm_rsh_agent", agent, "--mca", "pml", "ob1", "--mca", "btl", "self,tcp",
		"--mca", "btl_tcp_if_include", "192.0.2.0/24", "--mca", "oob_tcp_if_include", "192.0.2.0/24",
	})
	got, err := r.finish(launcher, r.command(filepath.Join(dir, "far"), 4, 2), "far")
	if err != nil {
		return err
	}
	if hosts := summarize(filepath.Join(dir, "far")).Launch.Hosts; !bytes.Equal(got, want) || hosts[0] == hosts[1] {
		return fmt.Errorf("the job on %v did not match the one in-process", hosts)
	}
	fmt.Printf("A job across two network namespaces, %v apart, sent %d packets and gave the same results.\n", delay, carried.Load())
	return nil
}

func ip(args ...string) error {
	if said, err := exec.Command("ip", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("ip %v: %w: %s", args, err, said)
	}
	return nil
}

// plugIn gives a namespace a network device, and returns the cable's other end.
func plugIn(namespace, address string) (*os.File, error) {
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	request, err := unix.NewIfreq(namespace)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), namespace), errors.Join(
		ip("link", "set", namespace, "netns", namespace),
		ip("-n", namespace, "address", "add", address+"/24", "dev", namespace),
		ip("-n", namespace, "link", "set", namespace, "up"),
		ip("-n", namespace, "link", "set", "lo", "up"),
	)
}

// carry passes packets one way, each after the delay. Not every kernel has netem.
func carry(from, to *os.File, count *atomic.Int64) {
	type packet struct {
		data []byte
		due  time.Time
	}
	cable := make(chan packet, 1<<14)
	defer close(cable)
	go func() {
		for p := range cable {
			time.Sleep(time.Until(p.due))
			if _, err := to.Write(p.data); err == nil {
				count.Add(1)
			}
		}
	}()
	for {
		data := make([]byte, 2048)
		n, err := from.Read(data)
		if err != nil {
			return
		}
		cable <- packet{data[:n], time.Now().Add(delay)}
	}
}
