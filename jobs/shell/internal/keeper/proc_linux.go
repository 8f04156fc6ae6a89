package keeper

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// readProc reads one of a process's files, which is empty once the process is gone. It avoids
// os.ReadFile, whose attempt to use the poller doubles the system calls.
func readProc(pid int, name string) []byte {
	fd, err := syscall.Open("/proc/"+strconv.Itoa(pid)+"/"+name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	text, _ := io.ReadAll(descriptor(fd))
	return text
}

// numbers returns those of the words that are numbers.
func numbers(words []string) (found []int) {
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			found = append(found, n)
		}
	}
	return found
}

func numberedEntries(path string) []int {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return numbers(names)
}

func allProcesses() []int { return numberedEntries("/proc") }

// listsChildren reports whether the kernel was built with CONFIG_PROC_CHILDREN, as the distributions' are.
var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

func childFinder() func(process) []process {
	if listsChildren() {
		return listedChildren
	}
	return scanForChildren()
}

// listedChildren asks each thread, since a child belongs to the one that started it.
func listedChildren(parent process) (children []process) {
	threads := []int{parent.pid}
	if parent.threads != 1 {
		threads = numberedEntries("/proc/" + strconv.Itoa(parent.pid) + "/task")
	}
	var pids []int
	for _, thread := range threads {
		pids = append(pids, numbers(strings.Fields(string(readProc(parent.pid, "task/"+strconv.Itoa(thread)+"/children"))))...)
	}
	slices.Sort(pids)
	for _, pid := range slices.Compact(pids) { // a thread that ends hands its children to another
		if p, ok := readProcess(pid); ok && p.parent == parent.pid {
			children = append(children, p)
		}
	}
	return children
}

// readProcess takes all it needs from one read of proc_pid_stat(5).
func readProcess(pid int) (p process, ok bool) {
	stat := readProc(pid, "stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 22 {
		return p, false
	}
	number := func(i int) int { n, _ := strconv.Atoi(fields[i]); return n }
	return process{pid: pid, parent: number(1), session: number(3), threads: number(17), resident: uint64(number(21) * os.Getpagesize())}, true
}

// readSize returns the bytes on a line such as "Pss:  12 kB".
func readSize(pid int, file, label string) (size uint64, ok bool) {
	_, after, _ := bytes.Cut(readProc(pid, file), []byte("\n"+label+":"))
	amount, _, _ := bytes.Cut(after, []byte("kB"))
	kB, err := strconv.ParseUint(string(bytes.TrimSpace(amount)), 10, 64)
	return kB << 10, err == nil
}

// proportionalMemory counts each shared page as this process's fraction of it.
func proportionalMemory(p process) uint64 {
	if size, ok := readSize(p.pid, "smaps_rollup", "Pss"); ok {
		return size
	}
	now, _ := readProcess(p.pid) // an old kernel, or the process has ended
	return now.resident
}

func ownPeak() uint64 {
	size, _ := readSize(os.Getpid(), "status", "VmHWM")
	return size
}
