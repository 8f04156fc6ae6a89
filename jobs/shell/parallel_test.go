package shell_test

import (
	"testing"

	"github.com/taskfarm-hpc/farm/internal/testenv"
)

func TestAgreesWithGNUParallel(t *testing.T) {
	testenv.Need(t, "parallel")
	cases := []struct{ flags, command, after string }{
		{"--dry-run -k", `echo {} {.} {/} {//} {/.} {#} ::: a=b/c.d.e .x / a/ '' é a.b/c a//b ./a/../b a. "it's" '$(x) *'`, ""},
		{"--dry-run -k", `echo {2} {-1.} {1/} {} ::: a/b c :::+ 1.x 2.y :::: <(seq 2)`, ""},
		{"--dry-run --tag -k", `gzip -9 ::: 'a b' c`, ""},
		{"-k -j 3", `'sleep 0.{}; echo {}' ::: 2 0 1`, ""},
		{"-k --tag", `'printf "a\n\nb"; echo e >&2; :' ::: 'x y' ::: "it's" z`, ""},
		{"-k --tagstring '{#}:{/}'", `echo ::: a/b c`, ""},
		{"-k -q", `printf '%s|\n' 'a b' {} ::: 'c d'`, ""},
		{"-j 1", `::: 'echo a; exit 1' 'exit 2' 'echo b'`, ""},
		{"-j 1 --joblog log", `'echo {%}; eval exit {}' ::: 0 3`, "cut -f 1,2,5- log; awk 'NR > 1 { print ($3 > 1e9), ($4 < 1000) }' log"},
		{"-j 1 --joblog log", `'kill -{} $$' ::: 9`, "cut -f 7,8 log"},
		{"-j 2 --halt now,fail=1", `::: 'sleep 0.1; exit 4' 'sleep 60; touch ended' 'touch third'`, "ls ended third"},
		{"-j 2 --halt soon,fail=1 --joblog log", `::: 'until test -e began; do sleep 0.01; done; exit 4' \
			'touch began; until grep -q ^1 log; do sleep 0.01; done; sleep 0.5; touch ended' 'touch third'`, "ls ended third"},
	}
	for _, rule := range []string{"now,fail=1", "soon,fail=2", "now,fail=9", "soon,fail=30%", "now,success=1", "soon,success=2", "now,done=2", "now,done=50%", "1"} {
		cases = append(cases, struct{ flags, command, after string }{"-j 1 --halt " + rule, `'echo {}; exit {}' ::: 0 3 5 0 7 0`, ""})
	}
	for _, c := range cases {
		t.Run(c.flags, func(t *testing.T) {
			ours, theirs := newUser(t), user{T: t, dir: t.TempDir()}
			rest := c.command + "; echo status $?; " + c.after
			got, complaints, _ := ours.try("taskfarm run " + c.flags + " -- " + rest)
			if want, _, _ := theirs.try("parallel --will-cite " + c.flags + " " + rest); got != want {
				t.Errorf("%s\nwe print:\n%s\nGNU parallel prints:\n%s\n%s", c.command, got, want, complaints)
			}
		})
	}
}
