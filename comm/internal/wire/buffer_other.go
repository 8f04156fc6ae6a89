//go:build !linux

package wire

func preparePages([]byte) {}
