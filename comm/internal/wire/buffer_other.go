//go:build !linux

package wire

func preferHugePages([]byte) {}
