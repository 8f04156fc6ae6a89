package identity

import "syscall"

// Every page is about to be written, and one call is cheaper than a fault each.
const populate = syscall.MAP_POPULATE
