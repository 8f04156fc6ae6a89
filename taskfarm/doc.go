// Package taskfarm runs a Go function on many inputs, across the ranks of an
// MPI job or the cores of one machine.
//
// Every rank runs the same program. [Define] names a function; [Main] starts
// the farm and gives rank 0 a [Farm] to submit to. The ranks are divided into
// groups. A task is one call of a function on one input, and every member of
// one group runs it together: the first member, the leader, gives the result.
// A batch is the tasks of one [Func.Map] or [Func.Stream].
//
// Inputs and results are always encoded, in one process too, so a program that
// works on a laptop works under MPI. With a run folder, a task runs at least
// once and a recorded one never again: after a crash, the same program picks
// up where it was.
package taskfarm
