package place

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// bound is four ranks on node a and two on node b, each tied to one of its node's cores.
func bound() (offers []Offer) {
	for rank, host := range "aaaabb" {
		offers = append(offers, Offer{Host: string(host), Own: []int{rank % 4}, Free: []int{0, 1, 2, 3}, GPUs: []string{"5", "7"}})
	}
	return offers
}

func TestAssign(t *testing.T) {
	single, pairs := [][]int{{0}, {1}, {2}, {3}, {4}, {5}}, [][]int{{0, 1}, {2, 3}, {4, 5}}
	for _, c := range []struct {
		groups [][]int
		needs  Needs
		want   string
	}{
		{single[:2], Needs{}, "&{[0 1 2 3] 0 []} &{[0 1 2 3] 0 []} <nil>"},
		{single, Needs{CPUs: 2}, "&{[0 1] 2 []} &{[2 3] 2 []} <nil> <nil> &{[0 1] 2 []} &{[2 3] 2 []}"},
		{single, Needs{CPUs: 1, GPUs: 1}, "&{[0] 1 [5]} &{[1] 1 [7]} <nil> <nil> &{[0] 1 [5]} &{[1] 1 [7]}"},
		{pairs, Needs{}, "&{[0 1] 2 []} &{[0 1] 2 []} &{[2 3] 2 []} &{[2 3] 2 []} &{[0 1 2 3] 4 []}"},
		{pairs, Needs{GPUs: 2}, "&{[0 1] 2 [5 7]} &{[0 1] 2 [5 7]} <nil> <nil> &{[0 1 2 3] 4 [5 7]}"},
		{single, Needs{CPUs: 5}, "--cpus-per-task 5: a has 4"},
		{single, Needs{GPUs: 3}, "--gpus-per-task 3: a has 2"},
	} {
		seats, err := Assign(bound(), c.groups, c.needs)
		got := fmt.Sprint(err)
		for _, s := range seats {
			got += fmt.Sprint(" ", s)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%v, %+v:\n got %s\nwant %s", c.groups, c.needs, got, c.want)
		}
	}
}

func TestOtherNodesGetTheUsersEnvironment(t *testing.T) {
	got := Environ(
		[]string{"PATH=/bin", "TMPDIR=/b", "SITE=1"},
		[]string{"PATH=/apps", "TMPDIR=/a", "CUDA_VISIBLE_DEVICES=3", "BASH_FUNC_f%%=() { :; }"})
	if want := []string{"PATH=/apps", "BASH_FUNC_f%%=() { :; }", "TMPDIR=/b", "SITE=1"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
