package bash

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"
)

func TestDirectOnlyWhenBashWouldDoTheSame(t *testing.T) {
	s := New([]string{"PATH=/usr/bin:/bin", "BASH_FUNC_ls%%=() { :; }"})
	for _, line := range []string{`cat 'a b' "c'd" --x=1`, `./sim ''`, `true`, `echo a b`} {
		if _, _, ok := s.Direct(line); !ok {
			t.Errorf("%s needs no shell", line)
		}
	}
	for _, line := range []string{`cat *`, `cat ~`, `cat {1..3}`, `cat "$a"`, `A=1 cat`, `cat a # b`, "cat\ncat", `cat &`, `cat 'a`, `ls`, `echo -e a`, `no-such-program`, ``} {
		if _, _, ok := s.Direct(line); ok {
			t.Errorf("%s needs bash", line)
		}
	}
	if _, _, ok := New([]string{"PATH=/bin", "BASH_ENV=/etc/modules.sh"}).Direct("cat"); ok {
		t.Error("BASH_ENV was ignored")
	}
}

func TestKnowsEveryBuiltinAndKeyword(t *testing.T) {
	names, err := exec.Command("bash", "-c", "compgen -b -k").Output()
	if err != nil {
		t.Fatal(err)
	}
	s := New([]string{"PATH=/usr/bin:/bin"})
	for name := range strings.FieldsSeq(string(names)) {
		if _, _, ok := s.Direct(name + " -x"); ok {
			t.Errorf("%s would skip bash", name)
		}
	}
}

func TestLaunched(t *testing.T) {
	for line, want := range map[string]string{
		`A=1 ./sim x > out | wc`: `A=1 L ./sim x > out | wc`,
		`cd 'a' && ./sim`:        `L bash -c 'cd '\''a'\'' && ./sim'`,
	} {
		if got := Launched("L", line); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzWords(f *testing.F) {
	f.Add(`a 'b c'd "e'f" ''`)
	f.Fuzz(func(t *testing.T, line string) {
		got := Words(line)
		want, err := shell.Fields(line, nil)
		if got != nil && err == nil && !strings.ContainsAny(line, "\x00\r") && !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	})
}
