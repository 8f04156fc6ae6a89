package slurm

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

var hostLists = map[string]string{
	"n1":                      "n1",
	"n[01-03,7],gpu[1-2]":     "n01 n02 n03 n7 gpu1 gpu2",
	"r[1-2]n[9-10],login":     "r1n9 r1n10 r2n9 r2n10 login",
	"nid[000099-000100].site": "nid000099.site nid000100.site",
	"n[1-2":                   "unmatched bracket",
	"n1]":                     "unmatched bracket",
	"n[3-1]":                  `"3-1" is not a range`,
	"a,,b":                    "a node has no name",
	"n[0-99999999999]":        errTooManyNodes.Error(),
	"a[1-9999]b[1-9999]":      errTooManyNodes.Error(),
}

func shown[T any](value T, err error) string {
	if err != nil {
		return err.Error()
	}
	return strings.Trim(fmt.Sprint(value), "[]")
}

func TestNodeLists(t *testing.T) {
	for list, want := range hostLists {
		if got := shown(expandHosts(list)); got != want {
			t.Errorf("%s: got %s, want %s", list, got, want)
		}
	}
}

func TestTimeLimits(t *testing.T) {
	const h, m = time.Hour, time.Minute
	for text, want := range map[string]time.Duration{
		"90": 90 * m, "8:00": 8 * m, "0:01": m, "8:00:00": 8 * h, "2-12": 60 * h, "1-0:30": 24*h + 30*m, "7-00:00:00": 168 * h,
		"infinite": unlimited, "UNLIMITED": unlimited, "0:00": unlimited, "8h": 0, "": 0, "1:2:3:4": 0,
	} {
		if got, err := parseLimit(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestAllocationOfUnequalNodes(t *testing.T) {
	t.Setenv("SLURM_JOB_ID", "7")
	t.Setenv("SLURM_JOB_NODELIST", "n[1-2],gpu1")
	t.Setenv("SLURM_JOB_CPUS_PER_NODE", "72(x2),36")
	t.Setenv("SLURM_GPUS_ON_NODE", "2")
	for _, c := range []struct {
		tasks, cpusPerTask string
		ranks              int
	}{{"", "", 180}, {"", "16", 10}, {"3", "16", 3}} {
		t.Setenv("SLURM_NTASKS", c.tasks)
		t.Setenv("SLURM_CPUS_PER_TASK", c.cpusPerTask)
		a, err := Current()
		if err != nil || a.Ranks() != c.ranks || a.GPUs != 2 || !slices.Equal(a.Nodes, []Node{{"n1", 72}, {"n2", 72}, {"gpu1", 36}}) {
			t.Errorf("%+v: got %+v, %v", c, a, err)
		}
	}
}

func TestEndTimeWithoutSqueue(t *testing.T) {
	t.Setenv("PATH", "")
	t.Setenv("SLURM_JOB_END_TIME", "")
	a := &Allocation{JobID: "7"}
	if _, err := a.StopAt(t.Context(), 0); err == nil {
		t.Error("no error, with nothing to go on")
	}
	now := time.Now().Unix()
	t.Setenv("SLURM_JOB_START_TIME", fmt.Sprint(now))
	for limit, margin := range map[int64]int64{60: 15, 3600: 180, 86400: 300} {
		t.Setenv("SLURM_JOB_END_TIME", fmt.Sprint(now+limit))
		if got, err := a.StopAt(t.Context(), 0); err != nil || got.Unix() != now+limit-margin {
			t.Errorf("a job of %d s stops after %d s, %v", limit, got.Unix()-now, err)
		}
	}
}

func TestOptions(t *testing.T) {
	for line, want := range map[string]string{
		"-N2 -t 10 --mem=4G --qos low --exclusive -A x": "{--nodes 2} {--time 10} {--mem 4G} {--qos low} {--exclusive } {-A x}",
		"--nodes 2 run": `"run" is not an option: the command to run goes after --`,
	} {
		if got := shown(ParseOptions(strings.Fields(line))); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
	if _, err := ParseOptions([]string{"--comment=a\ntouch b"}); err == nil {
		t.Error("an option may add a line to the script")
	}
}

func TestQuotedWordsStayText(t *testing.T) {
	words := []string{"", "a b", "$(echo x)", "`y`", "it's", `"`, `\`, "*", "~", "{1,2}", "#", "a\n#SBATCH b", "\xff", "a=b", ";"}
	output, err := exec.Command("bash", "-c", `printf '%s\0' `+quote(words...)).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(output) != want {
		t.Errorf("got %q, %v; want %q", output, err, want)
	}
}

func FuzzNotation(f *testing.F) {
	for list := range hostLists {
		f.Add(list)
	}
	f.Add("72(x2),36")
	f.Add("2-12:30")
	f.Add("--comment=a -N 2")
	f.Fuzz(func(t *testing.T, text string) {
		if hosts, err := expandHosts(text); err == nil && (len(hosts) == 0 || strings.ContainsAny(strings.Join(hosts, ""), "[],")) {
			t.Errorf("hosts %q", hosts)
		}
		if counts, err := expandCounts(text); err == nil && slices.Min(counts) < 1 {
			t.Errorf("counts %v", counts)
		}
		if limit, err := parseLimit(text); err == nil && limit < time.Minute {
			t.Errorf("limit %v", limit)
		}
		options, _ := ParseOptions(strings.Split(text, " "))
		for _, o := range options {
			if strings.Contains(o.directive(), "\n") {
				t.Errorf("directive %q", o.directive())
			}
		}
	})
}
