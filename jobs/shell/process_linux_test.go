package shell_test

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/internal/testenv"
)

// meet makes two tasks wait for each other, so that each rank runs one.
const meet = `touch here$TASKFARM_TASK_ID; until [[ -e here1 && -e here2 ]]; do sleep 0.01; done; `

func TestTasksGetTheUsersEnvironmentAndNotTheLaunchers(t *testing.T) {
	everyWay(t, func(u user) {
		u.write("task", meet+`module $MINE $OMPI_MCA_pml $SLURM_CONF $(ulimit -Sn) $(nproc) $(env | grep -cE '^(PMI|HYDI|MPI_LOCAL|OMPI_COMM|TASKFARM_OUT)')`)
		want := "loaded x ob1 /conf 200 " + strconv.Itoa(runtime.NumCPU()) + " 0"
		u.expect(`module() { echo loaded "$@"; }; export -f module; ulimit -Sn 200
			MINE=x SLURM_CONF=/conf TASKFARM_OUT=d $LAUNCH taskfarm run -j 2 -- source task ::: 1 2`, want+"\n"+want)
	})
}

func TestTasksKeepTheUsersTimerSlackAndShellName(t *testing.T) {
	newUser(t).expect(`echo 70000 > /proc/self/timerslack_ns; taskfarm run -- 'echo {} $0 $(< /proc/self/timerslack_ns)' ::: in`, "in bash 70000")
}

func TestALauncherOverridesJobs(t *testing.T) {
	underMPI(t, func(u user, _ testenv.Launcher) {
		u.expect(`$LAUNCH taskfarm run -j 8 -- echo ::: ran 2>&1 | grep -oE '^ran|idle ranks|on 2 ranks' | sort`, "on 2 ranks\nran")
	})
}

func TestNestedFarmsAndLaunchers(t *testing.T) {
	underMPI(t, func(u user, l testenv.Launcher) {
		u.write("tasks", "taskfarm run --out a -- echo ::: bare\n$LAUNCH taskfarm run --out b -- echo ::: launched\n")
		u.expect(`$LAUNCH taskfarm run -k - < tasks; grep -h '"ranks"' b/timing.json | tr -dc 0-9`, "bare\nlaunched\n2")
	})
}

func TestGroupsRunACommandOnceOrAcrossTheirRanks(t *testing.T) {
	underMPI(t, func(u user, l testenv.Launcher) {
		u.expect(`$LAUNCH taskfarm run -k --group-size 2 -- 'echo {} {np} $(wc -l < {hostfile}) $(($(nproc) == OMP_NUM_THREADS))' ::: a b`, "a 2 2 1\nb 2 2 1")
		u.expect(`$LAUNCH taskfarm run --group-size 2 --mpi --launcher `+l.Program+` -- 'taskfarm run --out {} -- echo ::: once > printed' ::: inner
			cat printed; grep '"ranks"' inner/timing.json | tr -dc 0-9`, "once\n2")
	})
}

func TestCoresAndGPUsAreDisjoint(t *testing.T) {
	if comm.Cores() < 2 {
		t.Skip("needs two cores")
	}
	everyWay(t, func(u user) {
		u.write("task", meet+`echo $CUDA_VISIBLE_DEVICES $OMP_NUM_THREADS $(env -u OMP_NUM_THREADS nproc); grep Cpus_allowed_list /proc/self/status >> masks`)
		u.expect(`CUDA_VISIBLE_DEVICES=3,5,6,7 $LAUNCH taskfarm run -j 2 --cpus-per-task 1 --gpus-per-task 2 -- source task ::: 1 2 | sort; sort -u masks | wc -l`,
			"3,5 1 1\n6,7 1 1\n2")
		// With one GPU, one rank stays idle; with none, nothing runs.
		u.expect(`CUDA_VISIBLE_DEVICES=4 $LAUNCH taskfarm run -j 2 --cpus-per-task 2 --gpus-per-task 1 -- 'mkdir lock && sleep 0.0{} && rmdir lock && nproc' ::: 1 2 3`, "2\n2\n2")
		u.expect(`CUDA_VISIBLE_DEVICES= $LAUNCH taskfarm run --gpus-per-task 1 -- echo ::: ran 2>&1 | grep -cE 'ran$|gpus-per-task 1: .* has 0'`, "1")
	})
}

func TestFewDescriptorsFailNoTask(t *testing.T) {
	newUser(t).expect(`ulimit -n 40; taskfarm run -j 60 --log 'logs/{}' --array 1-60 -- 'sleep 0.01; echo {}' | wc -l`, "60")
}

// The task's processes ignore SIGTERM, and one leaves its session. Its rank is its keeper's parent.
const stubborn = `[[ -e again ]] && echo resumed && exit
trap '' TERM; (setsid sleep 600 & echo $! >> pids); sleep 600 & echo $! $$ >> pids
echo $PPID > keeper; awk '{print $4}' /proc/$PPID/stat > rank; wait`

const (
	begin    = `$LAUNCH taskfarm run --out d -- source task ::: 1 >&2 & await '[[ -s rank ]]'; `
	allEnded = `await '! grep -qs "(\(sleep\|bash\)) [^Z]" $(printf "/proc/%s/stat " $(<pids))'; `
)

func TestNoProcessOutlivesItsRunAndItsTaskStaysPending(t *testing.T) {
	for name, end := range map[string]string{
		"interrupt": "kill -INT $(<rank)",
		"kill":      "kill -9 $(<rank)",
		// SLURM signals every process of the job, in no set order.
		"wall time": "kill -TERM $(<keeper); kill -9 $(<pids); sleep 0.1; kill -TERM $(<rank)",
	} {
		t.Run(name, func(t *testing.T) {
			everyWay(t, func(u user) {
				u.write("task", stubborn)
				u.expect("set -m; "+begin+end+"; wait; "+allEnded+`touch again; taskfarm run --out d --resume; await '! ls -d farm-* &>/dev/null'`+" # no scratch is left", "resumed")
			})
		})
	}
}

// SLURM warns with SIGCONT, and its SIGTERM reaches a script's command well before it reaches the rank.
func TestATaskCutShortIsNotDone(t *testing.T) {
	u := newUser(t)
	u.write("task", `[[ -e again ]] && echo resumed && exit
		exec 2>/dev/null; sleep 600 & echo $! $$ $PPID $(awk '{print $4}' /proc/$PPID/stat) > rank; wait; touch ended`)
	u.expect(begin+`read sleep bash keeper rank < rank; kill -CONT $(<rank); sleep 0.3; kill $sleep; await '[[ -e ended ]]'; sleep 0.3; kill $rank; wait
		touch again; taskfarm run --out d --resume`, "resumed")
}

func TestInterruptGivesItsStatus(t *testing.T) {
	u := newUser(t)
	u.write("task", stubborn)
	u.expect("set -m; "+begin+"kill -INT -- -$!; wait $!; echo $?; taskfarm status d | head -1", "130\nd: stopped (stopped by SIGINT)")
}

func TestATaskThatCrashesTheJobIsSetAside(t *testing.T) {
	u := newUser(t)
	u.write("tasks", "echo >> crashes; kill -9 $(awk '{print $4}' /proc/$PPID/stat); sleep 600\nsleep 0.2; echo fine\n")
	u.expect(`for i in {1..6}; do taskfarm run -j 2 --out d --resume tasks; done >/dev/null; wc -l < crashes; taskfarm results d | cut -d, -f2`,
		"4\nstatus\nset aside\ndone")
}
