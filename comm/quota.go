package comm

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strings"
)

func quota() int { return quotaIn(os.DirFS("/")) }

// quotaIn is the tightest processor quota, in whole cores, of this process's
// control group and those above it. The runtime's own figure will not do: it is
// never below two, and $GOMAXPROCS replaces it.
func quotaIn(root fs.FS) int {
	read := func(elements ...string) string {
		text, _ := fs.ReadFile(root, path.Join(elements...))
		return string(text)
	}
	tightest := math.MaxInt
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		if controllers != "" && !slices.Contains(strings.Split(controllers, ","), "cpu") {
			continue
		}
		for group = path.Join("/", group); ; group = path.Dir(group) {
			dir := path.Join("sys/fs/cgroup", controllers, group)
			limit := read(dir, "cpu.max") // version 2
			if controllers != "" {
				limit = read(dir, "cpu.cfs_quota_us") + read(dir, "cpu.cfs_period_us")
			}
			var allowed, period int
			if _, err := fmt.Sscan(limit, &allowed, &period); err == nil && allowed > 0 && period > 0 {
				tightest = min(tightest, (allowed+period-1)/period)
			}
			if group == "/" {
				break
			}
		}
	}
	return tightest
}
