package template

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

var one = Inputs{Names: []string{"1"}}

func fill(text string, in Inputs, values ...string) (string, error) {
	t, err := Command(text, in)
	if err != nil {
		return "", err
	}
	return t.Fill(7, values)
}

var awkward = []string{
	"plain", "two  words", "", "it's", `"q"`, "$(echo run)", "`echo run`", "$HOME", "a\nb", "-n", `back\`, `\$x`, "*", "~",
	"; echo run", "'; echo run; '", `"; echo run; "`, "x\nEND\necho run", "END", "{}", "{a,b}", "}", ")", "#c", "é\xff", "!!", "&", "2", "a/b", "''", "if",
}

// Each command must print its value between brackets, and nothing else.
func TestValuesStayTextEverywhere(t *testing.T) {
	for _, command := range []string{
		`printf '[%s]' {}`, `printf '[%s]' "{}"`, `printf '[%s]' '{}'`, `printf '[%s]' $'{}'`, `printf %s "[{}]"`,
		`printf %s "$(printf '[%s]' {})"`, `printf %s "$(printf '[%s]' "{}")"`, `cat <(printf '[%s]' {})`,
		"x=`printf '[%s]' {}`; printf %s \"$x\"", "printf %s \"`printf '[%s]' '{}'`\"", "x=`printf '[%s]' \"{}\"`; printf %s \"$x\"",
		`printf '[%s]' "${none:-{}}"`, `printf '[%s]' ${none:-{}}`, `x=a; printf '[%s]' "${x/a/{}}"`, `x={}b; printf '[%s]' "${x%b}"`,
		`x={}; printf '[%s]' "$x${x#{}}"`, `printf '[%s]' "$none{}"`, `printf '[%s]' $none{}`, `printf '[%s]' {}>&1`,
		"head -c -1 <<END\n[{}]\nEND", "printf [; head -c -1 <<END\n{}\nEND\nprintf ]", "head -c -1 <<END\n[$none{}]\nEND",
		"head -c -1 <<END\n$(printf '[%s]' {})\nEND", "head -c -1 <<'STOP'\n[{}]\nSTOP", `head -c -1 <<< [{}]`,
		`printf '[%s]' {} # {}`, `a=({}); printf '[%s]' "${a[@]}"`, `export a={}; printf '[%s]' "$a"`,
		`case {} in {}) printf '[%s]' {};; esac`, `[[ {} == {} && {} =~ ^{}$ ]] && printf '[%s]' {}`, `for a in {}; do printf '[%s]' "$a"; done`,
		`bash -c 'printf "[%s]" {}'`, `sh -ec "printf '[%s]' '{}'"`, `env bash -c 'printf "[%s]" "{}"'`, `bash -c 'printf "[%s]" "$1"' _ {}`,
		`eval printf "'[%s]'" {}`, `eval "printf '[%s]' {}"`, `bash -c "sh -c 'printf [%s] {}'"`, `$BASH -c 'printf "[%s]" {}'`,
		`bash -c -o pipefail 'printf "[%s]" {}'`, `command eval "printf '[%s]' {}"`, `builtin eval "printf '[%s]' {}"`,
		`printf '[%s]' {} | bash -c cat`, `x={}; : $((${#x} + 1)); printf '[%s]' "$x"`,
	} {
		var script, want strings.Builder
		for _, v := range awkward {
			filled, err := fill(command, one, v)
			if err != nil {
				t.Fatalf("%s with %q: %v", command, v, err)
			}
			fmt.Fprintf(&script, "%s\n", filled)
			fmt.Fprintf(&want, "[%s]", v)
		}
		bash := exec.Command("bash", "-c", script.String())
		bash.Dir = t.TempDir()
		if got, err := bash.CombinedOutput(); err != nil || string(got) != want.String() {
			t.Errorf("%s: %v\n got %q\nwant %q", command, err, got, &want)
		}
	}
}

func TestSitesThatCannotBeQuotedRefuseCode(t *testing.T) {
	for _, command := range []string{
		`echo $(( {} + 1 ))`, `(( x = {} ))`, `let x={}`, `echo $[{}]`, `for ((i=0; i<{}; i++)); do :; done`, `[[ {} -gt 1 ]]`, `echo ${a[{}]}`,
		`a[{}]=1`, `a=([{}]=1)`, `echo ${a:{}}`, `echo ${a:1:{}}`, `declare -i x={}`, `declare {}`, `declare -a x={}`, `[[ -v {} ]]`, `test -v {}`, `printf -v {} x`,
		`read {}`, `echo >&{}`, `ssh host ls {}`, `trap 'rm {}' EXIT`, "bash <<END\necho {}\nEND", `sh <<< {}`, `bash -c 'echo $(({}))'`, "cat <<END\n$(({}))\nEND",
		`/usr/bin/ssh host ls {}`, `command read {}`, `echo "ls {}" | bash`, `printf 'ls %s' {} | tee log | env sh -e`, "cat <<END | sbatch\nls {}\nEND",
		"bash -s a <<END\necho {}\nEND", "srun bash -o pipefail <<END\necho {}\nEND", `source <(echo ls {})`, `eval "$(echo ls {})"`,
		`x={}; echo $((x + 1))`, `export x={}; (( $x ))`, `n={}; for ((i = 0; i < n; i++)); do :; done`,
	} {
		if _, err := fill(command, one, "12"); err != nil {
			t.Errorf("%s refuses a number: %v", command, err)
		}
		if got, err := fill(command, one, "a[$(echo run)]"); err == nil {
			t.Errorf("%s became %s", command, got)
		}
	}
	for command, value := range map[string]string{
		"cat <<'END'\n{}\nEND": "x\nEND\necho run", "cat <<'END'\nE{}\nEND": "ND", "cat <<{}\nx\n{}": "a", `echo "${}"`: "HOME", `echo "{}`: "a", `echo {= s/a/b/ =}`: "a", `echo {2}`: "a",
	} {
		if got, err := fill(command, one, value); err == nil {
			t.Errorf("%s became %s", command, got)
		}
	}
}

func TestProgramsThatStartAShell(t *testing.T) {
	for command, want := range map[string]string{
		`flock -w 5 lock -c "ls {}"`: `flock -w 5 lock -c "ls 'a;b'"`,
		`flock lock grep -c {} f`:    `flock lock grep -c 'a;b' f`,
		`sbatch --wrap "ls {}"`:      `sbatch --wrap "ls 'a;b'"`,
		`sbatch --wrap="ls {}"`:      `sbatch --wrap="ls 'a;b'"`,
		`cat {} | bash`:              `cat 'a;b' | bash`,
		`echo {} | bash script.sh`:   `echo 'a;b' | bash script.sh`,
		`source {}`:                  `source 'a;b'`,
		`bash "$(dirname {})/run"`:   `bash "$(dirname 'a;b')/run"`,
	} {
		if got, err := fill(command, one, "a;b"); got != want || err != nil {
			t.Errorf("%s became %s, %v; want %s", command, got, err, want)
		}
	}
}

func TestPaddedNumbersAreNotReadAsOctal(t *testing.T) {
	for command, refused := range map[string]bool{`echo $(({} + 1))`: true, `x={}; echo $((x))`: true, `echo $((10#{} + 1))`: false, `echo {}`: false} {
		if got, err := fill(command, one, "010"); (err != nil) != refused {
			t.Errorf("%s became %s, %v", command, got, err)
		}
	}
}

func TestFields(t *testing.T) {
	in := Inputs{Names: []string{"file", "step size"}, Table: true}
	for command, want := range map[string]string{
		`x {} {#}`:                       `x d/e.tar.gz 007 7`,
		`x {1.} {1/} {1//} {1/.} {-1}`:   `x d/e.tar e.tar.gz d e.tar 007`,
		`x {File/.} {step size}`:         `x e.tar 007`,
		`x ${file} {1..3} {a,b} \{}`:     `x ${file} {1..3} {a,b} \{}`,
		`awk '{print}' '[0-9]{4}' {2}`:   `awk '{print}' '[0-9]{4}' 007`,
		`x {%} $(({%} - 1)) {np} "\{2}"`: `x 3 $((3 - 1)) {np} "\\007"`,
		`x $(( $(wc -l < {1}) + {2} ))`:  `x $(( $(wc -l < d/e.tar.gz) + 007 ))`,
	} {
		got, err := fill(command, in, "d/e.tar.gz", "007")
		if got = (Late{Slot: "3"}).Fill(got); got != want || err != nil {
			t.Errorf("%s became %s, %v; want %s", command, got, err, want)
		}
	}
	if _, err := Command("x {fiel}", in); err == nil || !strings.Contains(err.Error(), "file, step size") {
		t.Errorf("a misspelt column gave %v", err)
	}
}

func TestJoin(t *testing.T) {
	for want, words := range map[string][]string{
		`echo {} | wc`:                   {"echo", "{}", "|", "wc"},
		`sh -c 'exit {}'`:                {"sh", "-c", "exit {}"},
		`sh -c "exit {}"`:                {"sh", "-c", `"exit {}"`},
		`bash -l -o pipefail -c 'a | b'`: {"bash", "-l", "-o", "pipefail", "-c", "a | b"},
		`python3 -u -c 'a; b' {}`:        {"python3", "-u", "-c", "a; b", "{}"},
		`python3 x.py -c a; b`:           {"python3", "x.py", "-c", "a; b"},
		`grep -c a b '' {}`:              {"grep", "-c", "a b", "", "{}"},
	} {
		if got := Join(words, false); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := Join([]string{"grep", "a b", "{}"}, true); got != `grep 'a b' '{}'` {
		t.Errorf("got %s", got)
	}
}

func FuzzCommand(f *testing.F) {
	f.Add(`echo "{}" '{.}' $(({#})) ${a:-{}}`, "it's")
	f.Add("bash -c 'cat <<E\n{}\nE'", "E")
	f.Fuzz(func(t *testing.T, command, value string) {
		got, err := fill(command, one, value)
		if err == nil && !strings.Contains(command, "{") && got != command {
			t.Errorf("%q has no fields and became %q", command, got)
		}
	})
}
