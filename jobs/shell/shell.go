// Package shell farms bash commands.
//
// A job is a list of tasks and how to run them. A task is one command, numbered from 1 by its place
// in the list but known to the journal by its text, so an edited list resumes correctly. The list is
// checked and stored in the run folder before anything runs. That costs a pass over it, and lets
// other processes report on the run, add to it and cancel parts of it through files alone.
package shell

import "io"

// A Job is a list and how to run it.
type Job struct {
	List

	CPUs, GPUs int // that each task has to itself
	Memory     Size
	Timeout    Span
	Retries    int    // attempts after the first
	MPI        bool   // start each command on all the ranks of its group
	Launcher   string // for MPI; mpirun if empty
	Halt       string // a rule of GNU parallel's
	Trial      int    // run only so many, and estimate the rest

	KeepOrder bool
	Tag       bool
	TagString string // a template to use in place of the task's values
	Log       string // a template for the name of each task's own log
	JobLog    string

	Flags          []string // as typed, for the commands that we suggest
	Stdout, Stderr io.Writer
}
