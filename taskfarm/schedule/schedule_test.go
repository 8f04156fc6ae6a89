package schedule

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func always(int) bool { return true }

func upTo(from, to int) Span[int] { return Span[int]{From: from, To: to} }

func numbers(spans ...Span[int]) (tasks []int) {
	for _, span := range spans {
		for i := span.From; i < span.To; i++ {
			tasks = append(tasks, i)
		}
	}
	return tasks
}

// expect asserts the exact orders of one Plan.
func expect(t *testing.T, s *Scheduler[int], want string) {
	t.Helper()
	var got []string
	for _, o := range s.Plan() {
		switch {
		case o.Recall:
			got = append(got, fmt.Sprintf("recall %d", o.Group))
		case o.StolenFrom != AnyGroup:
			got = append(got, fmt.Sprintf("%d steals %v from %d", o.Group, numbers(o.Spans...), o.StolenFrom))
		default:
			got = append(got, fmt.Sprintf("%d gets %v", o.Group, numbers(o.Spans...)))
		}
	}
	if strings.Join(got, "; ") != want {
		t.Fatalf("orders: %s\n  want: %s", strings.Join(got, "; "), want)
	}
}

func TestTasksAreDealtRoundRobin(t *testing.T) {
	s := New(always)
	b := s.Open(Layout{Groups: 3}, 0, false)
	for i := range 7 {
		s.Add(b, upTo(i, i+1), AnyGroup)
	}
	expect(t, s, "0 gets [0]; 1 gets [1]; 2 gets [2]")
	s.Finished(1, 1, time.Minute)
	expect(t, s, "1 gets [4]")
}

func TestIdleGroupStealsFromTheLongestQueue(t *testing.T) {
	s := New(always)
	b := s.Open(Layout{Groups: 3}, time.Minute, false)
	s.Add(b, upTo(0, 2), 0)
	s.Add(b, upTo(10, 15), 2)
	expect(t, s, "0 gets [0]; 2 gets [10]; 1 steals [11] from 2")
}

func TestLeasesFollowMeasuredTimeAndAreFetchedAhead(t *testing.T) {
	s := New(always)
	s.Add(s.Open(Layout{Groups: 1}, 0, false), upTo(0, 20), AnyGroup)
	expect(t, s, "0 gets [0]")
	s.Finished(0, 1, minLeaseTime/4)
	expect(t, s, "0 gets [1 2 3 4]; 0 gets [5 6 7 8]")
	for range 3 {
		s.Finished(0, 1, minLeaseTime/4)
		expect(t, s, "")
	}
	s.Finished(0, 1, minLeaseTime/4)
	expect(t, s, "0 gets [9 10 11 12]")
}

func TestBacklogIsRecalledForAnIdleGroup(t *testing.T) {
	s := New(always)
	s.Add(s.Open(Layout{Groups: 2}, time.Millisecond, false), upTo(0, 8), AnyGroup)
	expect(t, s, "0 gets [0 1 2 3]; 1 gets [4 5 6 7]")
	for range 4 {
		s.Finished(1, 1, time.Millisecond)
	}
	expect(t, s, "recall 0")
	expect(t, s, "")
	s.Returned(0, 3)
	expect(t, s, "1 steals [1 2] from 0; 0 gets [3]")
}

func TestPinnedTasksStay(t *testing.T) {
	s := New(always)
	s.Add(s.Open(Layout{Groups: 2}, minLeaseTime/2, true), upTo(0, 6), 1)
	expect(t, s, "1 gets [0 1]; 1 gets [2 3]")
}

func TestRemovedTasksAreNotLeased(t *testing.T) {
	s := New(always)
	s.Add(s.Open(Layout{Groups: 1}, time.Millisecond, false), upTo(0, 7), AnyGroup)
	s.Remove(func(_, task int) bool { return task%3 == 0 })
	expect(t, s, "0 gets [1 2 4 5]")
}

func TestBatchesShareTimeNotTasks(t *testing.T) {
	s := New(always)
	lengths := []time.Duration{2 * time.Second, 8 * time.Second}
	for i, length := range lengths {
		s.Add(s.Open(Layout{Groups: 1}, length, false), upTo(1000*i, 1000*i+500), AnyGroup)
	}
	var spent [2]time.Duration
	for range 100 {
		batch := s.Plan()[0].Spans[0].From / 1000
		s.Finished(0, 1, lengths[batch])
		spent[batch] += lengths[batch]
	}
	if (spent[0] - spent[1]).Abs() > 8*time.Second {
		t.Fatalf("time spent on each batch: %v", spent)
	}
}

func TestLayoutsTakeTurns(t *testing.T) {
	s := New(always)
	for size := 1; size <= 2; size++ {
		s.Add(s.Open(Layout{GroupSize: size, Groups: 1}, time.Second, false), upTo(0, 20), AnyGroup)
	}
	var sizes []int
	for range 24 {
		s.Plan()
		sizes = append(sizes, s.Layout().GroupSize)
		s.Finished(0, 1, time.Second)
	}
	want := slices.Concat(slices.Repeat([]int{1}, 8), slices.Repeat([]int{2}, 8), slices.Repeat([]int{1}, 8))
	if !slices.Equal(sizes, want) {
		t.Fatalf("group size of each task: %v", sizes)
	}
}

func TestTaskThatCannotFinishIsNotStarted(t *testing.T) {
	s := New(always)
	s.TimeLeft(90 * time.Minute)
	s.Add(s.Open(Layout{Groups: 1}, 0, false), upTo(0, 3), AnyGroup)
	expect(t, s, "0 gets [0]")
	s.Finished(0, 1, time.Hour)
	s.TimeLeft(30 * time.Minute)
	expect(t, s, "")
	if !s.OutOfTime() {
		t.Fatal("the run should be out of time")
	}
}

// The time for each task should not grow with the queue that it returns to.
func BenchmarkReturnToALongQueue(b *testing.B) {
	s := New(func(int) bool { return true })
	batch := s.Open(Layout{GroupSize: 1, Groups: 1}, time.Microsecond, false)
	for i := range 100_000 {
		s.Add(batch, Span[int]{i, 0, 1}, AnyGroup)
	}
	for b.Loop() {
		for _, order := range s.Plan() {
			s.Returned(0, order.Tasks)
		}
	}
}
