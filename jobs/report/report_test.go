package report

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"html"
	"image/png"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/taskfarm-hpc/farm/internal/testenv"
	"github.com/taskfarm-hpc/farm/jobs/inference/fit"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

const hostile = `</title></pre></svg><script>document.title="owned"</script><img src=x onerror=alert(1)>`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A journal writes a launch whose times are known exactly.
type journal struct {
	*rundir.Writer
	began time.Time
	hosts []string
	free  []float64 // by group
}

func launchIn(dir string, groups, perNode int) *journal {
	j := &journal{Writer: must(rundir.Create(dir, true)), began: time.Now().Add(-time.Hour), free: make([]float64, groups)}
	for rank := range groups {
		j.hosts = append(j.hosts, fmt.Sprint("node", rank/perNode))
	}
	j.Append(&rundir.Launch{Time: j.began, Args: []string{"./solve", hostile}, Hosts: j.hosts, GroupSize: 1})
	return j
}

func (j *journal) at(seconds float64) time.Time {
	return j.began.Add(time.Duration(seconds * float64(time.Second)))
}

func (j *journal) start(index, group int) (id rundir.ID) {
	binary.LittleEndian.PutUint64(id[:], uint64(index))
	j.Append(&rundir.Start{ID: id, Index: index, Group: group, Time: j.at(j.free[group])})
	return id
}

// task runs a task after the group's last. With a message, it fails.
func (j *journal) task(index, group int, seconds float64, message string) {
	f := &rundir.Finish{ID: j.start(index, group), Function: "solve", Index: index, Group: group, Rank: group, Host: j.hosts[group],
		Attempts: 1, Started: j.at(j.free[group]), Duration: time.Duration(seconds * float64(time.Second)), Error: message}
	if message != "" {
		f.Outcome = rundir.Failed
		j.AppendText(&f.ErrorOutput, []byte("the beginning\n"+strings.Repeat("more\n", 30)+"\x1b[31mthe end\x1b[0m \xff "+hostile))
	}
	j.Append(f)
	j.free[group] += seconds
}

func (j *journal) complete() {
	j.Append(&rundir.Stop{Time: j.at(slices.Max(j.free)), Complete: true})
	must(0, j.Close())
}

func pageOf(dir string) string {
	var page bytes.Buffer
	must(0, Write(&page, dir))
	return page.String()
}

// expect looks for each text in the page, or for its absence if it starts with "!".
func expect(t *testing.T, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(html.UnescapeString(page), text) == absent {
			t.Errorf("%q: present is %v", text, absent)
		}
	}
}

func TestIdleGroupsAreAccountedFor(t *testing.T) {
	dir := t.TempDir()
	j := launchIn(dir, 4, 2)
	j.task(0, 0, 100, "")
	for i := 1; i <= 9; i++ {
		j.task(i, 1+i%3, 10, "")
	}
	j.Append(&rundir.Steal{Time: j.at(10), From: 0, To: 1, Count: 1})
	j.complete()
	// 190 s of work in 4 × 100 s.
	expect(t, pageOf(dir), "Finished.", "<b>10</b> done", "4</b> ranks on 2 nodes", "100 s</b> elapsed", "52% out of work: 2 of the 4 groups would finish as soon",
		"longest task, 100 s", "solve[0]</code><td>100 s<td>10×", `<path class="steal"`, "Estimated", "!Failures")

	must(0, os.WriteFile(filepath.Join(dir, rundir.TimingFile), []byte(`{"tasks":10,"dead_time_fraction":0.1,"wait_for_task_fraction":0.03,"blocked_in_collectives_fraction":0.4}`), 0o600))
	expect(t, pageOf(dir), "In tasks <b>90%", "Waiting for a task <b>3.0%", "Other <b>7.0%", "smaller --group-size", "!Estimated", "!would finish")
}

func TestAdviceIsTrueOfARealSchedule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := &run{sorted: slices.Sorted(slices.Values(rapid.SliceOfN(rapid.Float64Range(0.1, 100), 1, 60).Draw(t, "lengths")))}
		free := make([]float64, rapid.IntRange(1, 9).Draw(t, "groups"))
		for _, length := range slices.Backward(r.sorted) {
			free[slices.Index(free, slices.Min(free))] += length
		}
		if real, bound := slices.Max(free), r.finishBound(len(free)); bound < real*(1-1e-12) || bound > 2*real {
			t.Fatalf("longest first takes %v, but the bound is %v", real, bound)
		}
	})
}

func TestFailuresAcrossLaunches(t *testing.T) {
	dir := t.TempDir()
	j := launchIn(dir, 2, 1)
	for i := range 30 {
		j.task(i, 0, 1, "")
		j.task(100+i, 1, 1, fmt.Sprintf("no such file: in-%d.dat", i))
	}
	j.task(200, 0, 1, "out of memory")
	j.complete()
	expect(t, pageOf(dir), "<b>31</b> failed", "30 tasks</b> no such file: in-0.dat", "1 task</b> out of memory", "the end \ufffd", "!the beginning",
		"30 of 31 failures were on node1")

	j = launchIn(dir, 2, 1)
	j.task(200, 0, 7, "")
	j.complete()
	launchIn(dir, 2, 1).complete()
	expect(t, pageOf(dir), "<b>31</b> done", "<b>30</b> failed", "!out of memory", "launch 2 of 3", "7 s</b> elapsed")
}

func TestRunningCrashedAndEmpty(t *testing.T) {
	dir := t.TempDir()
	j := launchIn(dir, 2, 2)
	must(0, j.Flush())
	expect(t, pageOf(dir), "Still running", "No task has run")
	j.task(0, 0, 5, "")
	j.start(1, 0)
	j.start(2, 0)
	j.start(3, 1)
	must(0, j.Flush())
	expect(t, pageOf(dir), "Still running", "task[1]", "!task[2]", "task[3]", "not yet", "0.0%</b> dead time")
	must(0, j.Close())
	expect(t, pageOf(dir), "--resume continues it", "5 s</b> elapsed")
	if err := Write(new(bytes.Buffer), t.TempDir()); err == nil {
		t.Error("a folder with no run gave a report")
	}
}

// writeFit gives a run the files of a fit with a divergence, a constant and a parameter that ran off.
func writeFit(dir string) {
	files := map[string]string{
		"summary.csv": "variable,mean,sd,mcse_mean,q5,q50,q95,ess_bulk,ess_tail,rhat\n" +
			"tau,1234.5678,0.25,0,1,2,3,900,900,1\nfixed,2,0,0,2,2,2,NaN,NaN,NaN\n\"z[" + strings.ReplaceAll(hostile, `"`, `""`) + "]\",1e-12,2e-13,0,1,2,3,9,9,1.5\n",
		fit.File: fmt.Sprintf(`{"model":%[1]q,"chains":1,"draws":3,"divergences":1,"verdict":[%[1]q],"fitted":[{"name":%[1]q,"observed":[1,2],"fitted":[1,1]}]}`, hostile),
		"draws/chain-1.csv": "# model = m\nlp__,a__,b__,c__,d__,divergent__,e__,tau,fixed,z.1\n# Adaptation terminated\n" +
			"0,0,0,0,0,0,0,1,2,1\n0,0,0,0,0,1,0,2,2,+Inf\n0,0,0,0,0,0,0,3,2,1e300\n",
	}
	must(0, os.Mkdir(filepath.Join(dir, "draws"), 0o700))
	for name, contents := range files {
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o600))
	}
}

func TestPosterior(t *testing.T) {
	dir := t.TempDir()
	launchIn(dir, 1, 1).complete()
	writeFit(dir)
	expect(t, pageOf(dir), "callout trouble", "tau<td>1234.57<td>0.25", "<td>1.00e-12<td>2.0e-13", `<tr class="bad">`, "Trace of tau", "Density of fixed",
		"fixed against tau", `class="divergent" d="M`, "observed − fitted", "!NaN", "!Inf", "!ZgotmplZ")
}

func writeLargeRun(dir string, tasks, groups int) {
	j, random := launchIn(dir, groups, 100), rand.New(rand.NewPCG(1, 1))
	for i := range tasks {
		message := ""
		if random.IntN(50) == 0 {
			message = "cause " + string(rune('A'+random.IntN(50)))
		}
		j.task(i, i%groups, 10*random.ExpFloat64(), message)
		if i%10 == 0 {
			j.Append(&rundir.Steal{Time: j.at(j.free[i%groups]), From: 0, To: i % groups, Count: 1})
		}
	}
	j.complete()
}

func TestLargeRunStaysSmall(t *testing.T) {
	dir := t.TempDir()
	writeLargeRun(dir, 200_000, 10_000)
	page := pageOf(dir)
	if expect(t, page, "data:image/png", "10,000</b> ranks", "30 rarer causes"); len(page) > 2<<20 {
		t.Errorf("the page has %d bytes", len(page))
	}
}

func BenchmarkMillionTasks(b *testing.B) {
	dir := b.TempDir()
	writeLargeRun(dir, 1_000_000, 10_000)
	for b.Loop() {
		b.ReportMetric(float64(len(pageOf(dir)))/1e6, "MB")
	}
}

func TestInABrowser(t *testing.T) {
	chromium, dir := testenv.Need(t, "chromium"), t.TempDir()
	j := launchIn(dir, 2, 2)
	j.task(0, 0, 1, hostile)
	j.task(1, 1, 2, "")
	j.complete()
	writeFit(dir)
	path, shot := filepath.Join(dir, File), filepath.Join(dir, "shot.png")
	// Without the page's policy, so that escaping alone must keep the text inert.
	must(0, os.WriteFile(path, []byte(strings.Replace(pageOf(dir), "Content-Security-Policy", "none", 1)), 0o600))
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + t.TempDir(), "--window-size=1024,3200", "--screenshot=" + shot, "--dump-dom", "file://" + path}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom := string(must(exec.CommandContext(t.Context(), chromium, args...).Output()))
	// An attribute's value may be serialized with its angle brackets, so look for elements only outside quotes.
	var outside strings.Builder
	for i, part := range strings.Split(strings.ReplaceAll(dom, `document.title="owned"`, ""), `"`) {
		if i%2 == 0 {
			outside.WriteString(part)
		}
	}
	if text := outside.String(); strings.Contains(text, "<script") || strings.Contains(text, "<img") || !strings.Contains(text, "&lt;script&gt;") {
		t.Error("users' text did not stay text")
	}
	picture, blue := must(png.Decode(bytes.NewReader(must(os.ReadFile(shot))))), 0
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if r, g, b, _ := picture.At(x, y).RGBA(); r>>8 == 0x4a && g>>8 == 0x82 && b>>8 == 0xb8 {
				blue++
			}
		}
	}
	if blue < 25_000 { // the long task's box and the bar of time in tasks are about 17,000 each
		t.Errorf("only %d pixels have the tasks' colour", blue)
	}
}
