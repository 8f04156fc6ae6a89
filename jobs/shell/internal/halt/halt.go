// Package halt decides when --halt ends a run, and with which exit status, as GNU parallel does.
package halt

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
)

// A Rule counts the tasks that end. The zero Rule never halts.
type Rule struct {
	Now     bool // kill the running tasks; otherwise wait for them
	event   string
	amount  float64
	percent bool

	failed, succeeded int
	met               bool
	decisive          int // the exit status of the task that met the rule
}

var grammar = regexp.MustCompile(`^(now|soon),(fail|success|done)=([0-9]+(?:\.[0-9]+)?)(%?)$`)

// Parse reads a rule such as soon,fail=1 or now,done=30%.
func Parse(text string) (Rule, error) {
	switch text {
	case "", "never", "0":
		return Rule{}, nil
	case "1":
		text = "soon,fail=1"
	case "2":
		text = "now,fail=1"
	}
	m := grammar.FindStringSubmatch(text)
	if m == nil {
		return Rule{}, fmt.Errorf("--halt %s: write now or soon, a comma, and fail=, success= or done= with a number or percentage, as in soon,fail=1", text)
	}
	amount, err := strconv.ParseFloat(m[3], 64)
	return Rule{Now: m[1] == "now", event: m[2], amount: amount, percent: m[4] == "%"}, err
}

// Active reports whether the rule can ever halt.
func (r *Rule) Active() bool { return r.event != "" }

// Met reports whether it has.
func (r *Rule) Met() bool { return r.met }

// Count notes the exit status of one of total tasks, and reports whether this one halts the run.
func (r *Rule) Count(exit, total int) bool {
	if exit == 0 {
		r.succeeded++
	} else {
		r.failed++
	}
	count := r.failed + r.succeeded
	switch r.event {
	case "fail":
		count = r.failed
	case "success":
		count = r.succeeded
	}
	needed := r.amount
	if r.percent {
		needed *= float64(total) / 100
	}
	if !r.Active() || r.met || count == 0 || float64(count) < needed {
		return false
	}
	r.met, r.decisive = true, exit
	return true
}

// Status is the exit status of a run that has halted.
func (r *Rule) Status(total int) int {
	switch {
	case r.event == "success":
		return 0
	case r.percent:
		return int(math.Ceil(100 * float64(r.failed) / float64(total)))
	case r.amount == 1:
		return r.decisive
	}
	return min(r.failed, 101)
}
