//go:build !linux

package identity

const populate = 0
