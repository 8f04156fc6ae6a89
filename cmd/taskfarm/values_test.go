package main

import "testing"

func TestRanksCountFromTheCores(t *testing.T) {
	for text, want := range map[string]int{
		"0": 0, "3": 3, "010": 10, "50%": 4, "12.5%": 1, "200%": 14, "0%": 1, "+2": 9, "+0": 7, "-1": 6, "-9": 1,
	} {
		if got, err := countRanks(text, 7); got != want || err != nil {
			t.Errorf("-j %s on 7 cores: got %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "%", "2.5", "-50%", "all", "99999999999999999999"} {
		if got, err := countRanks(text, 7); err == nil {
			t.Errorf("-j %s: got %d", text, got)
		}
	}
}
