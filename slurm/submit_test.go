package slurm_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Each job has ten seconds for six ranks, so it finishes at most two rounds of these tasks.
func TestRepeatFinishesWorkThatNeedsThreeJobs(t *testing.T) {
	c := startCluster(t)
	c.run(`for i in $(seq 30); do echo "sleep 3.5; echo $i >> done"; done > tasks.txt`)
	c.run("taskfarm submit --nodes 2 --time 1 --stop-before 50s --repeat 8 --wait -- run --out r tasks.txt", "will continue the run")
	j := c.journal("r")
	c.eachDoneOnce(j, 30)
	if len(j.launches) < 3 {
		t.Errorf("took %d jobs", len(j.launches))
	}
	c.until(queueIsEmpty)
	c.prints("sort -nu done | wc -l", "30")
	for _, launch := range j.launches {
		c.run("scontrol show job "+launch.JobID, "JobState=COMPLETED")
	}
	if logs := c.logs(); strings.Contains(logs, "error") {
		t.Errorf("noise from a clean run:\n%s", logs)
	}
}

func TestRepeatStopsWithoutProgress(t *testing.T) {
	c := startCluster(t)
	c.exits(138, "taskfarm submit --time 1 --stop-before 56s --repeat 5 --wait -- run --out r -- sleep {} ::: 100", "no job follows")
	c.until(queueIsEmpty)
	c.prints("ls slurm-*.out | wc -l", "1")
}

func TestRepeatOutlivesAKilledJob(t *testing.T) {
	c := startCluster(t)
	c.run(`printf 'true\n[ -e killed ] || { touch ready; sleep 100; }\n' > tasks.txt`)
	id := c.run("taskfarm submit --hold --begin now+1hour --repeat 1 -- run --out r tasks.txt 2>/dev/null")
	c.run("scontrol update StartTime=now JobId=" + id + "; scontrol release " + id)
	c.until("[ -e ready ] && taskfarm results r | grep -q '^1,done'")
	c.run("touch killed; scancel --full --signal=KILL " + id)
	c.until(queueIsEmpty)
	if j := c.journal("r"); len(j.launches) != 2 || len(j.finishes) != 2 || !j.stops[len(j.stops)-1].Complete {
		t.Errorf("got %+v", j)
	}
}

func (c *cluster) requeue(id string) {
	c.run("scontrol requeue " + id)
	c.restart(id)
}

// restart does not wait out the delay that SLURM puts on a requeued job.
func (c *cluster) restart(id string) {
	c.until(fmt.Sprintf(`[ "$(squeue -h -j %s -o %%T)" = PENDING ]`, id))
	c.run("sleep 2; touch requeued; scontrol update StartTime=now JobId=" + id)
	c.until(queueIsEmpty)
	c.run("scontrol show job "+id, "JobState=COMPLETED", "Restarts=1")
}

func TestRequeueLosesNothing(t *testing.T) {
	interruptRun(t, (*cluster).requeue)
}

func TestPreemptionLosesNothing(t *testing.T) {
	interruptRun(t, func(c *cluster, id string) {
		c.run("srun --partition urgent --nodes 2 --exclusive true")
		c.run("taskfarm status r", "job "+id+" is pending")
		c.restart(id)
	})
}

func interruptRun(t *testing.T, interrupt func(c *cluster, id string)) {
	c := startCluster(t)
	// SLURM may kill the sleep before its shell, which then exits with 0 and the work undone.
	c.run(`for i in $(seq 12); do echo "sleep 0.2; echo $i >> done"; done > tasks.txt
		for i in $(seq 13 24); do echo "[ -e requeued ] || { touch held.$i; sleep 100; exit 0; }; echo $i >> done"; done >> tasks.txt`)
	id := c.run("taskfarm submit --nodes 2 --repeat 1 -- run --out r tasks.txt 2>/dev/null")
	c.until(`[ $(ls | grep -c held) = 6 ]`)
	interrupt(c, id)
	j := c.journal("r")
	c.eachDoneOnce(j, 24)
	c.prints(`sort -n done | xargs`, c.run("seq 24 | xargs"))
	if len(j.launches) != 2 || j.stops[0].Signal != syscall.SIGTERM {
		t.Errorf("launches %+v, stops %+v", j.launches, j.stops)
	}
}

func TestRequeuedSampleKeepsItsChains(t *testing.T) {
	c := startCluster(t)
	const sample = "sample --chains 12 --group-size 1 --seed 5 --draws 1500 e/model.toml"
	c.run("taskfarm example e --model stretched --rows 20000")
	id := c.run("taskfarm submit --nodes 2 --out r -- " + sample + " 2>/dev/null")
	chains := func() map[rundir.ID]int {
		records := map[rundir.ID]int{}
		for _, f := range c.journal("r").finishes {
			if strings.Contains(f.Function, "chain") {
				records[f.ID]++
			}
		}
		return records
	}
	c.until(`grep -q "" r/journal 2>/dev/null`)
	for deadline := time.Now().Add(3 * time.Minute); len(chains()) == 0 && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	c.requeue(id)
	j := c.journal("r")
	if len(j.launches) != 2 || j.stops[0].Signal != syscall.SIGTERM {
		t.Fatalf("the run was not interrupted: %+v", j.stops)
	}
	if records := slices.Collect(maps.Values(chains())); len(records) != 12 || slices.Max(records) != 1 {
		t.Errorf("records for each chain: %v", records)
	}
	c.run("taskfarm " + sample + " --out whole; cmp r/summary.csv whole/summary.csv")
}

func TestGoProgramContinuesUnaided(t *testing.T) {
	c := startCluster(t)
	c.run("taskfarm submit --nodes 2 --time 1 --stop-before 54s --repeat 8 --out r --wait -- squares -n 24 -delay 1600ms",
		"will continue the run", "sum 4900 on 6 ranks")
	c.eachDoneOnce(c.journal("r"), 24)
}

func TestBenchCanBeSubmitted(t *testing.T) {
	c := startCluster(t)
	c.exits(255, "taskfarm submit -- bench --tasks 0", "--tasks from 1")
	c.run("taskfarm submit --nodes 2 --repeat 1 --out r --wait -- bench --tasks 1 --task-time 1ms", "6 ranks")
	c.until(queueIsEmpty)
	c.run("cat r/slurm/*.json", `"outcome": "finished"`)
	c.prints("ls slurm-*.out | wc -l", "1")
}

func TestUSR1StopsAJobCleanly(t *testing.T) {
	c := startCluster(t)
	for i, how := range []struct{ submit, scancel string }{
		{"", ""}, {"", "--batch"}, {"", "--full"},
		{"--launcher mpirun.openmpi", "--batch"}, {"--launcher mpirun.mpich", "--batch"},
	} {
		id := c.run(fmt.Sprintf("taskfarm submit --nodes 2 %s -- run --out r%d --array 1-6 -- 'touch held%[2]d.{}; sleep 100' 2>/dev/null", how.submit, i))
		c.until(fmt.Sprintf(`[ $(ls | grep -c held%d) = 6 ]`, i))
		c.run("scancel --signal=USR1 " + how.scancel + " " + id)
		c.until(queueIsEmpty)
		if j := c.journal(fmt.Sprint("r", i)); len(j.finishes) != 0 || len(j.stops) != 1 || !strings.Contains(j.stops[0].Reason, "SIGUSR1") {
			t.Errorf("%+v: got %+v", how, j)
		}
	}
}

func TestStatusAndCancel(t *testing.T) {
	c := startCluster(t)
	c.run("taskfarm submit --hold --out held -- run -- echo {} ::: 1")
	c.run("taskfarm status held", "pending (JobHeld")
	c.run("taskfarm status held --json", `"state": "PENDING"`, `"reason": "JobHeld`)
	c.exits(255, "taskfarm submit --out held -- run -- echo {} ::: 1", "already has job")
	c.run("taskfarm cancel held")

	c.run("taskfarm submit --repeat 3 --out r -- run -- 'touch ready; sleep {}' ::: 0 100")
	c.until("[ -e ready ]")
	c.run("taskfarm status r", "running on n", "pending")
	c.run("taskfarm cancel r")
	c.until(queueIsEmpty)
	c.prints("ls slurm-*.out | wc -l", "1")
}

func TestRefusalsLeaveNothingBehind(t *testing.T) {
	c := startCluster(t)
	c.run(`echo true > tasks.txt; printf '[parameters]\nmu = "gauss(0, 1)"\n[likelihood]\ny = "normal(mu, 1)"\n' > model.toml`)
	for arguments, want := range map[string]string{
		"--partition nowhere -- run tasks.txt":          "invalid partition specified: nowhere",
		"--no-such-option -- run tasks.txt":             "unrecognized option",
		"--nodes 3 -- run tasks.txt":                    "no partition will take this job",
		"--time 8-0 -- run tasks.txt":                   "week: it allows at most 7-00:00:00",
		"-p short -t 11 -- run tasks.txt":               "would never start",
		"--time 8h -- run tasks.txt":                    "not a SLURM time limit",
		"--time 1 -- run --stop-before 2m tasks.txt":    "leaves no time",
		"--array 1-3 -- run tasks.txt":                  "several jobs on one run folder",
		"-- run missing.txt":                            "missing.txt",
		"-- run --no-such-flag tasks.txt":               "no-such-flag",
		"-- run <(echo true)":                           "will be gone",
		"-- sample model.toml":                          "gauss",
		"-- ./missing":                                  "neither run, sample nor a program",
		"--repeat -- run tasks.txt":                     "--repeat needs a value",
		"--launcher nowhere --nodes 2 -- run tasks.txt": "nowhere",
	} {
		c.exits(255, "taskfarm submit --out deep/r "+arguments, want)
		c.prints("ls | xargs; squeue -h", "model.toml tasks.txt")
	}
}

func TestPartitionIsChosenToFit(t *testing.T) {
	c := startCluster(t)
	for limit, want := range map[string]string{"10": "short", "11": "day", "2-0": "week"} {
		c.run("taskfarm submit --print --time "+limit+" -- squares", "#SBATCH --partition="+want+"\n")
	}
	c.prints("ls", "")
}

func TestAPlugInThatIsListedButCannotLoadIsPassedOver(t *testing.T) {
	c := startCluster(t)
	c.env = append(c.env, "TASKFARM_MPI_LIB=libmpi.so.40")
	c.run("taskfarm submit --print --nodes 2 -- squares", "--launcher 'srun --mpi=pmix'")

	c.env = append(c.env, "LD_PRELOAD="+c.compilePreload("nopmix"))
	c.run("srun --mpi=list", "pmix")
	c.run("! srun --mpi=pmix true", "can not load PMIx library")
	c.run("taskfarm submit --nodes 2 --wait --out submitted -- run --array 1-12 -- " + meet(6))
	c.eachDoneOnce(c.journal("submitted"), 12)
	c.run("rm met.*")
	c.run(inJob("taskfarm run --out bare --array 1-12 -- " + meet(6)))
	c.eachDoneOnce(c.journal("bare"), 12)
}

func TestUsersTextStaysText(t *testing.T) {
	c := startCluster(t)
	const text = `it's "$(touch oops)" #1 \ 100%j`
	c.env = append(c.env, "TEXT="+text)
	c.run(`mkdir "$TEXT"; cd "$TEXT"; taskfarm submit --wait --comment "$TEXT" --out "$TEXT" -- run -- printf '%s.' {} ::: "$TEXT"`, text+".")
	c.run("scontrol show job", "Comment="+text)
	c.prints("find . -name oops", "")
}

func TestWaitGivesTheRunsOutputAndStatus(t *testing.T) {
	c := startCluster(t)
	c.exits(2, `printf 'echo piped\nfalse\nfalse\n' | taskfarm submit --nodes 2 --repeat 2 --wait --out r -- run -`, "piped")
	c.exits(255, "echo true | taskfarm submit --out r -- run -", "already holds a run")
	c.until(queueIsEmpty)
	c.prints("ls slurm-*.out | wc -l", "1")
}

func TestSubmitFromInsideAJob(t *testing.T) {
	c := startCluster(t)
	c.run("srun --ntasks 1 --cpus-per-task 3 --mem 100 taskfarm submit --nodes 2 -- squares")
	c.until(queueIsEmpty)
	c.run("cat slurm-*.out", "sum 650 on 6 ranks")
}

func TestManual(t *testing.T) {
	c := startCluster(t)
	page, err := os.ReadFile("../docs/slurm.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no scripts")
	}
	for _, block := range blocks {
		c.run(string(block[1]))
	}
	c.until(queueIsEmpty)
	c.prints("scontrol show job | grep -o 'JobState=[A-Z]*' | sort -u | grep -v CANCELLED", "JobState=COMPLETED")
}
