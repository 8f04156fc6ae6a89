//go:build !linux

package doctor

func affinity() []int { return nil }
