//go:build !linux

package cpus

func allowed(int) []int { return nil }
