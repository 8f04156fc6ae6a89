//go:build !linux

package identity

func preferHugePages([]byte) {}
